/* Reading records, as lua/records.lua gives them. */
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"

#include <string.h>

enum { ENTRIES_PER_CALL = 200 };

typedef struct reader {
    bz_redis *redis;
    unsigned shard;
    bz_record_visitor *visit;
    void *context;
    bool stopped; /* by the visitor */
} reader;

static uint64_t serial_in(const json_t *object, const char *name)
{
    return bz_parse_serial(bz_member_text(object, name));
}

static char *skips_of(const json_t *stored)
{
    json_auto_t *skips = json_array();
    size_t index = 0;
    json_t *skip = NULL;
    json_array_foreach (json_object_get(stored, "skips"), index, skip) {
        json_array_append_new(
            skips,
            json_pack("{so so sO sO}", "first",
                      json_sprintf("%" G_GUINT64_FORMAT,
                                   bz_parse_serial(json_string_value(json_array_get(skip, 0)))),
                      "end",
                      json_sprintf("%" G_GUINT64_FORMAT,
                                   bz_parse_serial(json_string_value(json_array_get(skip, 1)))),
                      "cause", json_array_get(skip, 2), "at_ms", json_array_get(skip, 3)));
    }
    return json_array_size(skips) > 0 ? json_dumps(skips, JSON_COMPACT) : NULL;
}

static void visit_records(reader *self, const json_t *result)
{
    size_t index = 0;
    json_t *stored = NULL;
    json_array_foreach (json_object_get(result, "records"), index, stored) {
        g_autofree char *skips = skips_of(stored);
        const bz_record record = {
            .kind = (bz_record_kind)bz_member_number(stored, "kind"),
            .shard = self->shard,
            .name = bz_member_text(stored, "name"),
            .groups = bz_member_text(stored, "groups"),
            .period = (int32_t)bz_member_number(stored, "period"),
            .next = serial_in(stored, "next"),
            .ceiling = serial_in(stored, "ceiling"),
            .gapless = *bz_member_text(stored, "ledger_first") != '\0',
            .ledger_first = serial_in(stored, "ledger_first"),
            .block_first = serial_in(stored, "block_first"),
            .block_end = serial_in(stored, "block_end"),
            .ends_at_ms = bz_member_number(stored, "ends_ms"),
            .keep_days = (uint32_t)bz_member_number(stored, "keep"),
            .used_at_ms = bz_member_number(stored, "used_ms"),
            .created_at_ms = bz_member_number(stored, "created_ms"),
            .created_next = serial_in(stored, "created_next"),
            .skips = skips,
            .details = json_string_value(json_object_get(stored, "note")),
            .void_details = json_string_value(json_object_get(stored, "void_note")),
        };
        self->stopped = self->stopped || !self->visit(self->context, &record);
    }
}

bizid_status bz_redis_get(bz_store *store, const bz_counter *counter, bz_record_visitor *visit,
                          void *context, bizid_error *error)
{
    reader self = {bz_redis_of(store), counter->shard, visit, context, false};
    json_t *ask = json_pack("{ss ss si}", "name", counter->name, "groups", counter->groups,
                            "period", counter->period);
    json_auto_t *result = NULL;
    BZ_TRY(bz_operate(self.redis, (bz_operation){.name = "get", .ask = ask}, self.shard, &result,
                      NULL, error));
    visit_records(&self, result);
    return bz_member_flag(result, "pruned") ? bz_fail_pruned(error) : BIZID_OK;
}

static bizid_status scan_key(reader *self, const char *suffix, const char *letters,
                             bizid_error *error)
{
    char cursor[24] = "0";
    while (*letters && !self->stopped) {
        const bz_operation scan = {
            .name = "scan",
            .ask = json_pack("{ss ss ss}", "suffix", suffix, "letters", letters, "cursor", cursor),
            .also = suffix,
            .when_stopped = true};
        json_auto_t *result = NULL;
        BZ_TRY(bz_operate(self->redis, scan, self->shard, &result, NULL, error));
        visit_records(self, result);
        g_strlcpy(cursor, bz_member_text(result, "cursor"), sizeof cursor);
        if (bz_parse_serial(cursor) == 0) {
            break;
        }
    }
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

bizid_status bz_redis_scan(bz_store *store, bz_shards shards, unsigned kinds,
                           bz_record_visitor *visit, void *context, bizid_error *error)
{
    reader self = {bz_redis_of(store), 0, visit, context, false};
    const char *keys = kinds & BZ_RECORD_KEY ? "k" : "";
    g_autofree char *in_ledger = g_strconcat(keys, kinds & BZ_RECORD_ENTRY ? "e" : "", NULL);
    g_autofree char *in_shard =
        g_strconcat(kinds & BZ_RECORD_COUNTER ? "c" : "", kinds & BZ_RECORD_FLOOR ? "hf" : "",
                    kinds & BZ_RECORD_PRUNED ? "p" : "", NULL);
    if (!was_checked_lately(self.redis)) {
        BZ_TRY(bz_redis_check_all(self.redis, error));
    }
    for (; self.shard < BZ_SHARDS; self.shard++) {
        if (shards >> self.shard & 1) {
            BZ_TRY(scan_key(&self, "", in_shard, error));
            BZ_TRY(scan_key(&self, ":ledger", in_ledger, error));
            BZ_TRY(scan_key(&self, ":keys", keys, error));
        }
    }
    return BIZID_OK;
}

bizid_status bz_redis_entries(bz_store *store, unsigned shard, const char *counter, uint64_t first,
                              uint64_t end, bz_record_visitor *visit, void *context,
                              bizid_error *error)
{
    reader self = {bz_redis_of(store), shard, visit, context, false};
    for (; first < end && !self.stopped; first += ENTRIES_PER_CALL) {
        const bz_operation entries = {
            .name = "entries",
            .ask = json_pack("{ss so si sb}", "name", counter, "first", bz_script_serial(first),
                             "amount", (int)MIN(end - first, ENTRIES_PER_CALL), "ledger", true),
            .also = ":ledger",
            .when_stopped = true};
        json_auto_t *result = NULL;
        BZ_TRY(bz_operate(self.redis, entries, shard, &result, NULL, error));
        visit_records(&self, result);
    }
    return BIZID_OK;
}
