#include "store/sql/burst.h"
#include "store/sql/operations.h"
#include "store/sql/tables.h"

/* More than a round trip can add, so that pruning outruns issuing when they take turns. */
enum { PRUNED_AT_ONCE = 1000 };

static guint delete_counters(bz_sql *sql, int64_t before_ms)
{
    g_autoptr(GArray) due = g_array_new(false, false, sizeof(bz_record));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    for (bool row = bz_sql_run(sql,
                               "SELECT * FROM bizid_counters WHERE prune_at_ms > 0"
                               " AND prune_at_ms < ? LIMIT ?",
                               "li", before_ms, PRUNED_AT_ONCE);
         row; row = bz_sql_next_row(sql)) {
        bz_record record = bz_sql_read_record(sql, BZ_RECORD_COUNTER);
        record = bz_record_copy(&record, strings);
        g_array_append_val(due, record);
    }
    for (guint i = 0; i < due->len; i++) {
        const bz_counter *counter = &g_array_index(due, bz_record, i).counter;
        g_auto(GStrv) names = g_strsplit(counter->groups, ",", -1);
        for (char **name = names; *name; name++) {
            bz_sql_raise_group(sql, &(bz_group){*name, .pruned_through = counter->period});
        }
        bz_sql_run(sql, "DELETE FROM bizid_counters WHERE name = ?", "s", counter->name);
    }
    return due->len;
}

static guint delete_requests(bz_sql *sql, int64_t before_ms)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func(g_free);
    for (bool row = bz_sql_run(sql,
                               "SELECT digest FROM bizid_requests WHERE expires_at_ms > 0"
                               " AND expires_at_ms < ? LIMIT ?",
                               "li", before_ms, PRUNED_AT_ONCE);
         row; row = bz_sql_next_row(sql)) {
        g_ptr_array_add(due, g_strdup(bz_sql_text(sql)));
    }
    for (guint i = 0; i < due->len; i++) {
        bz_sql_delete_request(sql, due->pdata[i]);
    }
    return due->len;
}

typedef struct step {
    int64_t now_ms;
    bool more;
} step;

static bizid_status prune_some(bz_sql_store *store, void *context, G_GNUC_UNUSED bizid_error *error)
{
    step *asked = context;
    bz_sql *sql = store->sql;
    /* A recovery or a copy may be reading a store that is stopped. */
    if (bz_sql_check_running(store, NULL) != BIZID_OK ||
        !bz_sql_run(sql, "SELECT prune_wall_ms, prune_seen_ms, sweeping FROM bizid_store", "")) {
        return BIZID_OK;
    }
    bz_prune_clock clock;
    clock.wall_ms = bz_sql_integer(sql);
    clock.seen_ms = bz_sql_integer(sql);
    clock.sweeping = bz_sql_integer(sql) != 0;
    bz_prune_clock_advance(&clock, asked->now_ms);
    if (clock.sweeping) {
        guint counters = delete_counters(sql, bz_prune_counters_before(&clock));
        guint requests = delete_requests(sql, bz_prune_requests_before(&clock));
        asked->more = MAX(counters, requests) == PRUNED_AT_ONCE;
        bz_sql_run(sql, "UPDATE bizid_store SET prune_wall_ms = ?, prune_seen_ms = ?, sweeping = ?",
                   "lli", clock.wall_ms, clock.seen_ms, (int)asked->more);
    }
    return BIZID_OK;
}

bizid_status bz_sql_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error)
{
    step asked = {now_ms, false};
    bizid_status status = bz_sql_transact(store, BZ_SKIP_WORK, prune_some, &asked, error);
    *more = status == BIZID_OK && asked.more;
    return status;
}
