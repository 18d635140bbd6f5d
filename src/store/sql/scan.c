/* Records are read a page at a time and visited between transactions, so that neither a large store
 * nor a slow visitor, such as an audit piped to a pager, keeps anybody waiting. */
#include "base/error.h"
#include "store/sql/burst.h"
#include "store/sql/operations.h"
#include "store/sql/tables.h"

enum { PAGE_RECORDS = 500 };

typedef struct page {
    const bz_scan *scan;
    const char *group; /* whose counters are listed; NULL for all */
    GArray *records;
    GStringChunk *strings;
} page;

static bool select_page(bz_sql *sql, const page *at)
{
    const bz_scan *scan = at->scan;
    const char *after = scan->after ? scan->after : "";
    if (at->group) {
        return bz_sql_run(sql,
                          "SELECT * FROM bizid_counters WHERE listed_under = ? AND name > ?"
                          " ORDER BY name LIMIT ?",
                          "ssi", at->group, after, PAGE_RECORDS);
    }
    if (scan->counter) {
        return bz_sql_run(sql,
                          "SELECT * FROM bizid_entries WHERE counter = ? AND serial > ?"
                          " AND serial <= ? ORDER BY serial LIMIT ?",
                          "snni", scan->counter, scan->first, scan->end, PAGE_RECORDS);
    }
    if (scan->kind == BZ_RECORD_ENTRY) {
        return bz_sql_run(sql,
                          "SELECT * FROM bizid_entries WHERE (counter, serial) > (?, ?)"
                          " ORDER BY counter, serial LIMIT ?",
                          "sni", after, scan->first, PAGE_RECORDS);
    }
    if (scan->kind == BZ_RECORD_GROUP) {
        return bz_sql_run(sql,
                          "SELECT * FROM bizid_groups WHERE (name, floor_through) > (?, ?)"
                          " ORDER BY name, floor_through LIMIT ?",
                          "sni", after, scan->first, PAGE_RECORDS);
    }
    return bz_sql_run(sql,
                      scan->kind == BZ_RECORD_COUNTER
                          ? "SELECT * FROM bizid_counters WHERE name > ? ORDER BY name LIMIT ?"
                          : "SELECT * FROM bizid_requests WHERE digest > ? ORDER BY digest LIMIT ?",
                      "si", after, PAGE_RECORDS);
}

static bizid_status read_page(bz_sql_store *store, void *context, G_GNUC_UNUSED bizid_error *error)
{
    page *at = context;
    for (bool row = select_page(store->sql, at); row; row = bz_sql_next_row(store->sql)) {
        bz_record record = bz_sql_read_record(store->sql, at->scan->kind);
        record = bz_record_copy(&record, at->strings);
        g_array_append_val(at->records, record);
    }
    return BIZID_OK;
}

static void move_past(bz_scan *scan, const bz_record *last)
{
    const char *key = last->kind == BZ_RECORD_COUNTER ? last->counter.name
                      : last->kind == BZ_RECORD_GROUP ? last->group.name
                      : last->kind == BZ_RECORD_ENTRY ? last->entry.counter
                                                      : last->request.key;
    g_free(scan->after);
    scan->after = g_strdup(key);
    scan->first = last->kind == BZ_RECORD_ENTRY   ? last->entry.serial + 1
                  : last->kind == BZ_RECORD_GROUP ? (uint64_t)last->group.floor_through + 1
                                                  : 0;
}

bizid_status bz_sql_scan(bz_store *store, bz_scan *scan, bizid_error *error)
{
    /* The parts of a scan by groups are the list of each group, and then the list "". */
    g_autofree char *lists = g_strconcat(scan->groups ? scan->groups : "", ",", NULL);
    g_auto(GStrv) groups = g_strsplit(lists, ",", -1);
    unsigned parts = scan->groups && *scan->groups ? g_strv_length(groups) : 1;
    while (scan->part < parts) {
        g_autoptr(GArray) records = g_array_new(false, false, sizeof(bz_record));
        g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
        page at = {scan, scan->groups ? groups[scan->part] : NULL, records, strings};
        BZ_TRY(bz_sql_transact(store, BZ_SKIP_WORK, read_page, &at, error));
        for (guint i = 0; i < records->len; i++) {
            const bz_record *record = &g_array_index(records, bz_record, i);
            bool wanted =
                !at.group || *at.group || bz_groups_meet(record->counter.groups, scan->groups);
            if (wanted && !scan->visit(scan->context, record)) {
                return BIZID_OK;
            }
        }
        if (records->len == PAGE_RECORDS) {
            move_past(scan, &g_array_index(records, bz_record, records->len - 1));
        } else {
            g_clear_pointer(&scan->after, g_free);
            scan->part++;
        }
    }
    return BIZID_OK;
}
