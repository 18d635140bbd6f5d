/* Reading records, through lua/records.lua. */
#include "base/error.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"
#include "store/redis/record_json.h"

enum { ENTRIES_PER_CALL = 200 };

bizid_status bz_redis_get_counter(bz_store *store, const bz_counter_spec *spec, bz_counter *counter,
                                  bizid_error *error)
{
    bz_counter wanted = bz_counter_at(spec, 0);
    const bz_operation get = {.name = "get",
                              .ask = json_pack("{s[o]}", "counters", bz_counter_address(&wanted))};
    json_auto_t *result = NULL;
    BZ_TRY(bz_operate(bz_redis_of(store), get, bz_placement(spec->name), &result, NULL, error));
    const json_t *found = json_array_get(json_object_get(result, "records"), 0);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    *counter = bz_counter_from_json(found, strings);
    counter->name = spec->name;
    counter->groups = spec->groups;
    counter->skips = NULL;
    return json_is_object(found) ? BIZID_OK : bz_fail_pruned(error);
}

/* HSCAN may give a field twice, and so may a scan that goes on after a failure. A counter with no
 * group is one that format 1 made only to hold request keys. */
static bool is_wanted(bz_scan *scan, const bz_record *record)
{
    const bz_counter *counter = &record->counter;
    return record->kind != BZ_RECORD_COUNTER ||
           (*counter->groups && (!scan->groups || bz_groups_meet(counter->groups, scan->groups)) &&
            g_hash_table_add(scan->visited, g_strdup(counter->name)));
}

/* False once the visitor has had enough. */
static bool visit_records(bz_scan *scan, const json_t *result, unsigned shard)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    size_t index = 0;
    json_t *json = NULL;
    json_array_foreach (json_object_get(result, "records"), index, json) {
        bz_record record = bz_record_from_json(json, shard, strings);
        if (is_wanted(scan, &record) && !scan->visit(scan->context, &record)) {
            return false;
        }
    }
    return true;
}

static bizid_status scan_ledger(bz_redis *redis, bz_scan *scan, bizid_error *error)
{
    unsigned shard = bz_placement(scan->counter);
    for (bool wanted = true; wanted && scan->first < scan->end; scan->first += ENTRIES_PER_CALL) {
        const bz_operation entries = {
            .name = "entries",
            .ask = json_pack("{ss so si sb}", "name", scan->counter, "first",
                             bz_script_serial(scan->first), "amount",
                             (int)MIN(scan->end - scan->first, ENTRIES_PER_CALL), "ledger", true),
            .also = ":ledger",
            .when_stopped = true};
        json_auto_t *result = NULL;
        BZ_TRY(bz_operate(redis, entries, shard, &result, NULL, error));
        wanted = visit_records(scan, result, shard);
    }
    return BIZID_OK;
}

/* Where each kind of record is: the suffix of a shard's key, and the first letters of its fields.
 */
static const struct source {
    bz_record_kind kind;
    const char *suffix;
    const char *letters;
} SOURCES[] = {{BZ_RECORD_COUNTER, "", "c"},
               {BZ_RECORD_GROUP, "", "hfp"},
               {BZ_RECORD_REQUEST, ":keys", "k"},
               {BZ_RECORD_REQUEST, ":ledger", "k"},
               {BZ_RECORD_ENTRY, ":ledger", "e"}};

static bizid_status scan_hash(bz_redis *redis, bz_scan *scan, unsigned shard,
                              const struct source *source, bool *wanted, bizid_error *error)
{
    char cursor[24] = "0";
    do {
        const bz_operation page = {.name = "scan",
                                   .ask = json_pack("{ss ss ss ss*}", "suffix", source->suffix,
                                                    "letters", source->letters, "cursor", cursor,
                                                    "groups", scan->groups),
                                   .also = source->suffix,
                                   .when_stopped = true};
        json_auto_t *result = NULL;
        BZ_TRY(bz_operate(redis, page, shard, &result, NULL, error));
        *wanted = visit_records(scan, result, shard);
        g_strlcpy(cursor, bz_member_text(result, "cursor"), sizeof cursor);
    } while (*wanted && bz_parse_serial(cursor) != 0);
    return BIZID_OK;
}

/* Counters should be shown as a restart or failover has left them, but a report scans many times.
 */
static bool was_checked_lately(bz_redis *redis)
{
    pthread_mutex_lock(&redis->lock);
    int64_t checked_at = redis->shards[BZ_CATALOG].checked_at;
    pthread_mutex_unlock(&redis->lock);
    return checked_at != 0 && g_get_monotonic_time() - checked_at < G_USEC_PER_SEC;
}

bizid_status bz_redis_scan(bz_store *store, bz_scan *scan, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    if (scan->counter) {
        return scan_ledger(redis, scan, error);
    }
    BZ_TRY(was_checked_lately(redis) ? BIZID_OK : bz_redis_check_all(redis, error));
    if (!scan->visited) {
        scan->visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    for (bool wanted = true; wanted && scan->part < BZ_SHARDS; scan->part++) {
        for (size_t i = 0; wanted && i < G_N_ELEMENTS(SOURCES); i++) {
            if (SOURCES[i].kind == scan->kind) {
                BZ_TRY(scan_hash(redis, scan, scan->part, &SOURCES[i], &wanted, error));
            }
        }
        g_hash_table_remove_all(scan->visited);
    }
    return BIZID_OK;
}
