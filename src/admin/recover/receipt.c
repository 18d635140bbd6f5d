#include "admin/recover/receipt.h"

#define RECEIPT_LIFE_MS (BZ_DAY_MS / 24)

static void add_item(GChecksum *sum, const char *name, uint64_t value)
{
    uint64_t bytes = GUINT64_TO_BE(value);
    g_checksum_update(sum, (const guchar *)name, (gssize)strlen(name) + 1);
    g_checksum_update(sum, (const guchar *)&bytes, sizeof bytes);
}

static void add_tally(GChecksum *sum, const bz_tally *tally)
{
    g_autoptr(GPtrArray) tallied = bz_tally_in_order(tally);
    add_item(sum, "tally", tallied->len);
    for (guint i = 0; i < tallied->len; i++) {
        const bz_tallied *each = tallied->pdata[i];
        bool scrambled = each->definition && each->definition->scrambler;
        add_item(sum, each->counter.name, scrambled ? 0 : each->counter.next);
    }
}

bz_receipt bz_receipt_of(const bz_recovery_request *request, const bz_evidence *evidence,
                         int64_t now_ms)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const bizid_recovery *basics = &request->basics;
    add_item(sum, basics->definitions ? basics->definitions : "", basics->skip);
    add_item(sum, evidence->given ? "list" : "", (uint64_t)evidence->latest_id_ms);
    add_item(sum, "scrambled", evidence->scrambled_digest);
    add_tally(sum, &evidence->counters);
    add_tally(sum, &evidence->untold);
    for (GTreeNode *node = g_tree_node_first(request->flags); node; node = g_tree_node_next(node)) {
        const bz_series_flag *flag = g_tree_node_value(node);
        add_item(sum, g_tree_node_key(node), flag->unused ? UINT64_MAX : flag->skip);
    }
    g_autofree char *first_bits = g_strndup(g_checksum_get_string(sum), 15);
    return (bz_receipt){g_ascii_strtoll(first_bits, NULL, 16), now_ms};
}

void bz_receipt_print(bz_receipt receipt, char text[BZ_RECEIPT_SIZE])
{
    g_snprintf(text, BZ_RECEIPT_SIZE, "%" G_GINT64_FORMAT "@%" G_GINT64_FORMAT, receipt.digest,
               receipt.at_ms);
}

bz_receipt bz_receipt_read(const char *text)
{
    char *end = NULL;
    int64_t digest = g_ascii_strtoll(text, &end, 10);
    return (bz_receipt){digest, *end == '@' ? g_ascii_strtoll(end + 1, NULL, 10) : 0};
}

bool bz_receipt_repeats(bz_receipt receipt, bz_receipt earlier)
{
    /* Another host's clock may be a little ahead. */
    return receipt.digest == earlier.digest && earlier.at_ms > receipt.at_ms - RECEIPT_LIFE_MS &&
           earlier.at_ms < receipt.at_ms + RECEIPT_LIFE_MS;
}
