/* Reading one counter, and changing records other than by reserving. */
#include "base/clock.h"
#include "base/error.h"
#include "store/sql/burst.h"
#include "store/sql/operations.h"
#include "store/sql/tables.h"

#include <assert.h>

static bizid_status read_counter(bz_sql_store *store, void *context, bizid_error *error)
{
    bz_counter *counter = context;
    const bz_counter wanted = *counter;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    BZ_TRY(bz_sql_check_running(store, error));
    bool pruned = !bz_sql_load_counter(store->sql, &wanted, counter, strings);
    counter->name = wanted.name;
    counter->groups = wanted.groups;
    counter->skips = NULL;
    return pruned ? bz_fail_pruned(error) : BIZID_OK;
}

bizid_status bz_sql_get_counter(bz_store *store, const bz_counter_spec *spec, bz_counter *counter,
                                bizid_error *error)
{
    *counter = (bz_counter){spec->name, spec->groups, spec->period, .is_new = true};
    return bz_sql_transact(store, BZ_SKIP_WORK, read_counter, counter, error);
}

typedef struct update {
    bz_counter_rule *rule;
    const bz_counter *given;
    size_t count;
    bool *existed;
    int64_t now_ms;
} update;

static bizid_status apply_rule(bz_sql_store *store, void *context, bizid_error *error)
{
    const update *asked = context;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    BZ_TRY(bz_sql_check_writable(store, error));
    for (size_t i = 0; i < asked->count; i++) {
        bz_counter loaded;
        bool pruned = !bz_sql_load_counter(store->sql, &asked->given[i], &loaded, strings);
        bz_counter counter = loaded;
        bz_ruling ruling =
            pruned ? BZ_LEAVE : asked->rule(&counter, &asked->given[i], asked->now_ms, strings);
        if (ruling == BZ_REFUSE_HOLE) {
            return bz_fail_hole(error);
        }
        if (ruling != BZ_LEAVE) {
            bz_sql_save_counter(store->sql, &counter, &loaded);
        }
        if (asked->existed) {
            asked->existed[i] = !loaded.is_new;
        }
    }
    return BIZID_OK;
}

bizid_status bz_sql_update_counters(bz_store *store, bz_counter_rule *rule, const bz_counter *given,
                                    size_t count, bool *existed, bizid_error *error)
{
    update asked = {rule, given, count, existed, bz_now_ms(&store->options)};
    return bz_sql_transact(store, BZ_CREATE, apply_rule, &asked, error);
}

static void add_entry(bz_sql *sql, const bz_ledger_entry *entry)
{
    int64_t serial = (int64_t)entry->serial;
    if (!bz_sql_run(sql, "SELECT 1 FROM bizid_entries WHERE counter = ? AND serial = ?", "sl",
                    entry->counter, serial)) {
        bz_sql_insert_entry(sql, entry);
    } else if (entry->void_details) {
        bz_sql_run(sql,
                   "UPDATE bizid_entries SET void_details = ?"
                   " WHERE counter = ? AND serial = ? AND void_details IS NULL",
                   "ssl", entry->void_details, entry->counter, serial);
    }
}

typedef struct addition {
    const bz_record *records;
    size_t count;
} addition;

static bizid_status add_all(bz_sql_store *store, void *context, bizid_error *error)
{
    const addition *asked = context;
    BZ_TRY(bz_sql_check_writable(store, error));
    for (const bz_record *record = asked->records; record < asked->records + asked->count;
         record++) {
        bz_request_record stored;
        assert(record->kind != BZ_RECORD_COUNTER);
        if (record->kind == BZ_RECORD_GROUP) {
            bz_sql_raise_group(store->sql, &record->group);
        } else if (record->kind == BZ_RECORD_ENTRY) {
            add_entry(store->sql, &record->entry);
        } else if (!bz_sql_find_request(store->sql, record->request.key, &stored)) {
            bz_sql_insert_request(store->sql, &record->request);
        }
    }
    return BIZID_OK;
}

bizid_status bz_sql_add_records(bz_store *store, const bz_record *records, size_t count,
                                bizid_error *error)
{
    return bz_sql_transact(store, BZ_CREATE, add_all, &(addition){records, count}, error);
}
