/* Records are read a page at a time and visited between transactions, so that a slow visitor, such
 * as an audit piped to a pager, keeps nobody waiting. */
#include "base/error.h"
#include "store/embedded/counter.h"
#include "store/embedded/operations.h"

#include <string.h>

enum { PAGE_RECORDS = 500 };

typedef struct walk {
    bz_record_kind kind;
    bz_shards shards;
    bool one_counter; /* only the entries of the counter in `after`, below `end` */
    uint64_t end;
    struct {
        int shard;
        char *name;
        int64_t serial;
    } after;
    GArray *page;
    GStringChunk *strings;
} walk;

static bool start_page(bz_sql *sql, const walk *at)
{
    int shard = at->after.shard;
    const char *name = at->after.name;
    switch (at->kind) {
    case BZ_RECORD_COUNTER:
        return bz_sql_run(sql, "SELECT * FROM counters WHERE (shard, name) > (?, ?) ORDER BY 1, 2",
                          "is", shard, name);
    case BZ_RECORD_KEY:
        return bz_sql_run(sql, "SELECT * FROM keys WHERE (shard, name) > (?, ?) ORDER BY 1, 2",
                          "is", shard, name);
    case BZ_RECORD_ENTRY:
        return bz_sql_run(
            sql, "SELECT * FROM entries WHERE (shard, name, serial) > (?, ?, ?) ORDER BY 1, 2, 3",
            "isl", shard, name, at->after.serial);
    default:
        return bz_sql_run(sql,
                          "SELECT shard, name, next, period FROM marks"
                          " WHERE kind = ? AND (shard, name) > (?, ?) ORDER BY 1, 2",
                          "iis", (int)at->kind, shard, name);
    }
}

static bz_record read_record(bz_embedded *store, const walk *at)
{
    bz_sql *sql = &store->sql;
    bz_record record = {.kind = at->kind, .groups = "", .period = BZ_NO_PERIOD};
    if (at->kind == BZ_RECORD_COUNTER) {
        bz_counter_from_row(store, at->strings, &record);
        return record;
    }
    record.shard = (unsigned)bz_sql_integer(sql);
    record.name = bz_sql_copy(sql, at->strings);
    record.next = record.ceiling = bz_sql_unsigned(sql);
    if (at->kind == BZ_RECORD_KEY) {
        record.ends_at_ms = bz_sql_integer(sql);
        record.details = bz_sql_copy(sql, at->strings);
    } else if (at->kind == BZ_RECORD_ENTRY) {
        record.details = bz_sql_copy(sql, at->strings);
        record.void_details = bz_sql_copy(sql, at->strings);
    } else {
        record.period = (int32_t)bz_sql_integer(sql);
    }
    return record;
}

static bool is_past_the_end(const walk *at, const bz_record *record)
{
    return at->shards >> record->shard == 0 ||
           (at->one_counter &&
            (strcmp(record->name, at->after.name) != 0 || record->next >= at->end));
}

static bizid_status read_page(bz_embedded *store, void *context, G_GNUC_UNUSED bizid_error *error)
{
    walk *at = context;
    g_array_set_size(at->page, 0);
    g_string_chunk_clear(at->strings);
    for (bool row = start_page(&store->sql, at); row && at->page->len < PAGE_RECORDS;
         row = bz_sql_next_row(&store->sql)) {
        bz_record record = read_record(store, at);
        if (record.shard >= BZ_SHARDS || !record.name) {
            bz_sql_check(&store->sql, SQLITE_CORRUPT);
        } else if (is_past_the_end(at, &record)) {
            break;
        }
        g_array_append_val(at->page, record);
    }
    return BIZID_OK;
}

/* Gives false when there is no more to read, or the visitor has had enough. */
static bool visit_page(walk *at, bz_record_visitor *visit, void *context, bool *wanted)
{
    const bz_record *record = NULL;
    for (guint i = 0; *wanted && i < at->page->len; i++) {
        record = &g_array_index(at->page, bz_record, i);
        *wanted = !(at->shards >> record->shard & 1) || visit(context, record);
    }
    if (!*wanted || !record || at->page->len < PAGE_RECORDS) {
        return false;
    }
    bz_shards ahead = at->shards >> record->shard;
    bool in_wanted_shard = ahead & 1;
    g_free(at->after.name);
    at->after.shard = (int)record->shard + __builtin_ctzll(ahead);
    at->after.name = g_strdup(in_wanted_shard ? record->name : "");
    at->after.serial = (int64_t)record->next;
    return true;
}

/* Frees `at.after.name`. */
static bizid_status run_walk(bz_store *store, walk at, bz_record_visitor *visit, void *context,
                             bool *wanted, bizid_error *error)
{
    g_autoptr(GArray) page = g_array_new(false, false, sizeof(bz_record));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    at.page = page;
    at.strings = strings;
    bizid_status status = BIZID_OK;
    do {
        status = bz_transact(store, BZ_UNSYNCED, read_page, &at, error);
    } while (status == BIZID_OK && visit_page(&at, visit, context, wanted));
    g_free(at.after.name);
    return status;
}

bizid_status bz_embedded_scan(bz_store *store, bz_shards shards, unsigned kinds,
                              bz_record_visitor *visit, void *context, bizid_error *error)
{
    bool wanted = shards != 0;
    for (unsigned kind = BZ_RECORD_COUNTER; wanted && kind <= BZ_RECORD_ENTRY; kind <<= 1) {
        if (kinds & kind) {
            walk at = {.kind = (bz_record_kind)kind,
                       .shards = shards,
                       .after = {__builtin_ctzll(shards), g_strdup(""), -1}};
            BZ_TRY(run_walk(store, at, visit, context, &wanted, error));
        }
    }
    return BIZID_OK;
}

bizid_status bz_embedded_entries(bz_store *store, unsigned shard, const char *counter,
                                 uint64_t first, uint64_t end, bz_record_visitor *visit,
                                 void *context, bizid_error *error)
{
    bool wanted = true;
    walk at = {.kind = BZ_RECORD_ENTRY,
               .shards = UINT64_C(1) << shard,
               .one_counter = true,
               .end = end,
               .after = {(int)shard, g_strdup(counter), (int64_t)(first - 1)}};
    return run_walk(store, at, visit, context, &wanted, error);
}

typedef struct lookup {
    const bz_counter *asked;
    GStringChunk *strings;
    bz_record found;
} lookup;

static bizid_status look_up(bz_embedded *store, void *context, bizid_error *error)
{
    lookup *query = context;
    const bz_counter *asked = query->asked;
    BZ_TRY(bz_check_running(store, UINT64_C(1) << asked->shard, error));
    query->found = (bz_record){.shard = asked->shard,
                               .name = asked->name,
                               .groups = asked->groups,
                               .period = asked->period};
    bz_counter_presence presence = bz_counter_load(store, query->strings, &query->found);
    if (presence == BZ_COUNTER_UNSEEN) {
        query->found.kind = BZ_RECORD_FLOOR;
        query->found.ceiling = query->found.next;
    }
    return presence == BZ_COUNTER_PRUNED ? bz_fail_pruned(error) : BIZID_OK;
}

bizid_status bz_embedded_get(bz_store *store, const bz_counter *counter, bz_record_visitor *visit,
                             void *context, bizid_error *error)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    lookup query = {.asked = counter, .strings = strings};
    BZ_TRY(bz_transact(store, BZ_UNSYNCED, look_up, &query, error));
    if (query.found.kind == BZ_RECORD_COUNTER || query.found.next > 0) {
        visit(context, &query.found);
    }
    return BIZID_OK;
}
