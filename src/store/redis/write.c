/* Putting records and pruning them, through lua/records.lua. */
#include "base/clock.h"
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"

#include <string.h>

enum { RECORDS_PER_CALL = 100, SHARDS_PER_PRUNE = 8 };

/* Lua's JSON keeps 14 digits, which reach the year 5138. */
#define LAST_MS INT64_C(99999999999999)

static const char *const MODES[] = {
    [BZ_PUT_RAISE] = "raise",   [BZ_PUT_ADOPT] = "adopt",   [BZ_PUT_RECOVER] = "recover",
    [BZ_PUT_IF_NEW] = "if-new", [BZ_PUT_EXPIRY] = "expiry", [BZ_PUT_VOID] = "void"};

static json_t *record_to_json(const bz_record *record, int64_t now_ms)
{
    bool blocks = record->block_end > 0;
    return json_pack(
        "{si ss ss si so so* so* so* sI si sI sI so ss* ss*}", "kind", record->kind, "name",
        record->name, "groups", record->groups ? record->groups : "", "period",
        record->period, "next", bz_script_serial(record->next), "ledger_first",
        record->gapless ? bz_script_serial(record->ledger_first) : NULL, "block_first",
        blocks ? bz_script_serial(record->block_first) : NULL, "block_end",
        blocks ? bz_script_serial(record->block_end) : NULL, "ends_ms",
        (json_int_t)MIN(record->ends_at_ms, LAST_MS), "keep", (int)record->keep_days, "now_ms",
        (json_int_t)(record->used_at_ms ? record->used_at_ms : now_ms), "created_ms",
        (json_int_t)record->created_at_ms, "created_next", bz_script_serial(record->created_next),
        "note", record->details, "void_note", record->void_details);
}

/* The further key of its shard that a record goes to. */
static const char *suffix_of(const bz_record *record)
{
    if (record->kind == BZ_RECORD_KEY) {
        return record->ends_at_ms ? ":keys" : ":ledger";
    }
    return record->kind == BZ_RECORD_ENTRY ? ":ledger" : "";
}

typedef struct putting {
    bz_redis *redis;
    bz_put_mode mode;
    const bz_record *records;
    bool *found;
    bz_ticket tickets[BZ_SHARDS];
} putting;

static bizid_status put_some(putting *self, const size_t *indexes, size_t count, bizid_error *error)
{
    const bz_record *first = &self->records[indexes[0]];
    json_t *records = json_array();
    for (size_t index = 0; index < count; index++) {
        json_array_append_new(records, record_to_json(&self->records[indexes[index]],
                                                      bz_now_ms(&self->redis->store.options)));
    }
    bool halted = (self->mode == BZ_PUT_RAISE || self->mode == BZ_PUT_RECOVER) &&
                  self->redis->halted >> first->shard & 1;
    const bz_operation put = {.name = halted ? "put_halted" : "put",
                              .ask = json_pack("{ss so sb}", "mode", MODES[self->mode], "records",
                                               records, "ledger",
                                               g_str_equal(suffix_of(first), ":ledger")),
                              .also = suffix_of(first),
                              .when_stopped = halted};
    json_auto_t *result = NULL;
    bz_ticket ticket = {0};
    BZ_TRY(bz_operate(self->redis, put, first->shard, &result, &ticket, error));
    if (*bz_member_text(result, "hole")) {
        return bz_fail_hole(error);
    }
    for (size_t index = 0; self->found && index < count; index++) {
        self->found[indexes[index]] =
            json_is_true(json_array_get(json_object_get(result, "found"), index));
    }
    /* Resuming a halted shard confirms what was put. A later ticket covers an earlier one only
     * under the same replication id. */
    bz_ticket *kept = &self->tickets[first->shard];
    if (!halted && bz_member_flag(result, "vital") &&
        (kept->count == 0 || kept->repl_id == ticket.repl_id)) {
        *kept = ticket;
    }
    return BIZID_OK;
}

static bizid_status put_shard(putting *self, unsigned shard, size_t count, bizid_error *error)
{
    size_t indexes[RECORDS_PER_CALL];
    size_t gathered = 0;
    for (size_t index = 0; index < count; index++) {
        if (self->records[index].shard != shard) {
            continue;
        }
        if (gathered == RECORDS_PER_CALL ||
            (gathered > 0 && !g_str_equal(suffix_of(&self->records[index]),
                                          suffix_of(&self->records[indexes[0]])))) {
            BZ_TRY(put_some(self, indexes, gathered, error));
            gathered = 0;
        }
        indexes[gathered++] = index;
    }
    return gathered > 0 ? put_some(self, indexes, gathered, error) : BIZID_OK;
}

bizid_status bz_redis_put(bz_store *store, bz_put_mode mode, const bz_record *records, size_t count,
                          bool *found, bizid_error *error)
{
    putting self = {.redis = bz_redis_of(store), .mode = mode, .records = records};
    self.found = found;
    for (unsigned shard = 0; shard < BZ_SHARDS; shard++) {
        BZ_TRY(put_shard(&self, shard, count, error));
    }
    return bz_confirm(self.redis, self.tickets, 0, BZ_SHARDS, error);
}

bizid_status bz_redis_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    /* Each host begins elsewhere, so that short-lived ones get round to every shard. */
    unsigned offset = (unsigned)bz_parse_repl_id(redis->host);
    *more = true;
    for (int step = 0; *more && step < SHARDS_PER_PRUNE; step++) {
        const bz_operation prune = {.name = "prune",
                                    .ask = json_pack("{sI}", "now_ms", (json_int_t)now_ms),
                                    .also = ":keys"};
        json_auto_t *result = NULL;
        BZ_TRY(
            bz_operate(redis, prune, (offset + redis->sweeps) % BZ_SHARDS, &result, NULL, error));
        *more = bz_member_flag(result, "more") || ++redis->sweeps % BZ_SHARDS != 0;
    }
    return BIZID_OK;
}
