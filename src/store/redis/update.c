/* Changing records other than by reserving. A counter is read, put through its rule here, and
 * written back only if what the rule relied on is still so; otherwise it is read again. */
#include "base/clock.h"
#include "base/error.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"
#include "store/redis/record_json.h"

enum { RECORDS_PER_CALL = 100 };

/* Writes to many shards, which are confirmed together at the end. */
typedef struct writer {
    bz_redis *redis;
    bz_ticket tickets[BZ_SHARDS];
} writer;

static bool is_halted_here(const bz_redis *redis, unsigned shard)
{
    return redis->halted >> shard & 1;
}

/* With `vital`, all that the shard holds by the time of the reply is to be confirmed. */
static bizid_status run_on_shard(writer *self, bz_operation operation, unsigned shard, bool vital,
                                 json_t **result, bizid_error *error)
{
    operation.when_stopped = is_halted_here(self->redis, shard);
    self->redis->store.writes = true;
    json_object_set_new(operation.ask, "vital", json_boolean(vital));
    bz_ticket ticket = {0};
    BZ_TRY(bz_operate(self->redis, operation, shard, result, &ticket, error));
    if (!*result) {
        return bz_fail(error, BIZID_STOPPED, "Redis at %s lost data meanwhile; run this again",
                       self->redis->store.address);
    }
    /* Resuming a halted shard confirms what was written. A later ticket covers an earlier one only
     * under the same replication id. */
    bz_ticket *kept = &self->tickets[shard];
    if (vital && !bz_member_flag(*result, "stopped") &&
        (kept->count == 0 || kept->lineage == ticket.lineage)) {
        *kept = ticket;
    }
    return BIZID_OK;
}

/* ---- Counters ---- */

typedef struct update {
    writer writer;
    bz_counter_rule *rule;
    const bz_counter *given;
    bool *existed;
} update;

/* A rule asks whether the counter is new and, of a ledger, whether it has entries. Nothing else
 * that it reads can be changed by a reservation in a way that would alter its ruling. */
static json_t *describe_change(const bz_counter *loaded, const bz_counter *changed)
{
    json_auto_t *before = bz_counter_to_json(loaded);
    json_t *set = bz_counter_to_json(changed);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (before, name, value) {
        if (json_equal(value, json_object_get(set, name))) {
            json_object_del(set, name);
        }
    }
    bool ledger_moves =
        changed->gapless && (json_object_get(set, "next") || json_object_get(set, "ledger_first"));
    json_t *change = bz_counter_address(loaded);
    json_object_set_new(change, "set", set);
    json_object_set_new(change, "expect",
                        json_pack("{sb sO sO*}", "is_new", loaded->is_new, "ledger_first",
                                  json_object_get(before, "ledger_first"), "next",
                                  ledger_moves ? json_object_get(before, "next") : NULL));
    return change;
}

/* One attempt on counters of one shard. Leaves in `indexes` those that must be tried again. */
static bizid_status try_update(update *self, unsigned shard, GArray *indexes, bizid_error *error)
{
    json_t *addresses = json_array();
    for (guint i = 0; i < indexes->len; i++) {
        json_array_append_new(addresses,
                              bz_counter_address(&self->given[g_array_index(indexes, size_t, i)]));
    }
    json_auto_t *read = NULL;
    const bz_operation get = {.name = "get", .ask = json_pack("{so}", "counters", addresses)};
    BZ_TRY(run_on_shard(&self->writer, get, shard, false, &read, error));

    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    json_auto_t *changes = json_array();
    int64_t now_ms = bz_now_ms(&self->writer.redis->store.options);
    size_t changed[RECORDS_PER_CALL];
    bool vital = false;
    for (guint i = 0; i < indexes->len; i++) {
        size_t index = g_array_index(indexes, size_t, i);
        const json_t *found = json_array_get(json_object_get(read, "records"), i);
        bool pruned = !json_is_object(found);
        const bz_counter loaded = bz_counter_from_json(found, strings);
        bz_counter counter = loaded;
        bz_ruling ruling =
            pruned ? BZ_LEAVE : self->rule(&counter, &self->given[index], now_ms, strings);
        if (ruling == BZ_REFUSE_HOLE) {
            return bz_fail_hole(error);
        }
        if (self->existed) {
            self->existed[index] = !pruned && !loaded.is_new;
        }
        if (ruling != BZ_LEAVE) {
            changed[json_array_size(changes)] = index;
            json_array_append_new(changes, describe_change(&loaded, &counter));
            vital = vital || ruling == BZ_SAVE;
        }
    }
    g_array_set_size(indexes, 0);
    if (json_array_size(changes) == 0) {
        return BIZID_OK;
    }

    json_auto_t *written = NULL;
    const bz_operation change = {.name = "change", .ask = json_pack("{sO}", "changes", changes)};
    BZ_TRY(run_on_shard(&self->writer, change, shard, vital, &written, error));
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (!json_is_true(json_array_get(json_object_get(written, "made"), i))) {
            g_array_append_val(indexes, changed[i]);
        }
    }
    return BIZID_OK;
}

static bizid_status update_some(update *self, unsigned shard, GArray *indexes, bizid_error *error)
{
    int64_t deadline = bz_store_deadline(&self->writer.redis->store);
    while (indexes->len > 0) {
        if (g_get_monotonic_time() > deadline) {
            return bz_fail(error, BIZID_UNAVAILABLE,
                           "other hosts kept changing a counter; try again");
        }
        BZ_TRY(try_update(self, shard, indexes, error));
    }
    return BIZID_OK;
}

bizid_status bz_redis_update_counters(bz_store *store, bz_counter_rule *rule,
                                      const bz_counter *given, size_t count, bool *existed,
                                      bizid_error *error)
{
    update self = {.writer.redis = bz_redis_of(store), .rule = rule, .given = given};
    self.existed = existed;
    g_autoptr(GByteArray) shards = g_byte_array_new();
    g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < count; i++) {
        g_byte_array_append(shards, &(uint8_t){(uint8_t)bz_placement(given[i].name)}, 1);
    }
    for (unsigned shard = 0; shard < BZ_SHARDS; shard++) {
        for (size_t i = 0; i < count; i++) {
            if (shards->data[i] == shard &&
                g_array_append_val(indexes, i)->len == RECORDS_PER_CALL) {
                BZ_TRY(update_some(&self, shard, indexes, error));
            }
        }
        BZ_TRY(update_some(&self, shard, indexes, error));
    }
    return bz_confirm(self.writer.redis, self.writer.tickets, 0, BZ_SHARDS, error);
}

/* ---- The rest ---- */

/* A group's counters may be on any shard, so each gets its floor and mark: during a recovery, each
 * that is halted. */
static bizid_status raise_groups(writer *self, json_t *groups, bool vital, bizid_error *error)
{
    for (unsigned shard = 0; shard < BZ_SHARDS; shard++) {
        json_auto_t *result = NULL;
        if (!self->redis->halted || is_halted_here(self->redis, shard)) {
            const bz_operation raise = {.name = "raise_groups",
                                        .ask = json_pack("{sO}", "groups", groups)};
            BZ_TRY(run_on_shard(self, raise, shard, vital, &result, error));
        }
    }
    return BIZID_OK;
}

bizid_status bz_redis_spread_marks(bz_redis *redis, json_t *groups, bizid_error *error)
{
    return raise_groups(&(writer){.redis = redis}, groups, false, error);
}

static bizid_status add_groups(writer *self, const bz_record *records, size_t count,
                               bizid_error *error)
{
    for (size_t first = 0; first < count; first += RECORDS_PER_CALL) {
        json_auto_t *groups = json_array();
        for (size_t i = first; i < MIN(count, first + RECORDS_PER_CALL); i++) {
            json_array_append_new(groups, bz_group_to_json(&records[i].group));
        }
        BZ_TRY(raise_groups(self, groups, true, error));
    }
    return BIZID_OK;
}

static void append_fields(json_t *fields, const bz_record *record)
{
    if (record->kind == BZ_RECORD_REQUEST) {
        const bz_request_record *request = &record->request;
        json_array_append_new(fields, json_pack("{ss+ so sI ss}", "field", "k", request->key,
                                                "first", bz_script_serial(request->first),
                                                "ends_ms", (json_int_t)request->expires_at_ms,
                                                "details", request->details));
        return;
    }
    const bz_ledger_entry *entry = &record->entry;
    g_autofree char *name = g_strdup_printf(BZ_SERIAL_FORMAT "%s", entry->serial, entry->counter);
    json_array_append_new(fields,
                          json_pack("{ss+ ss}", "field", "e", name, "details", entry->details));
    if (entry->void_details) {
        json_array_append_new(
            fields, json_pack("{ss+ ss}", "field", "v", name, "details", entry->void_details));
    }
}

static bizid_status send_fields(writer *self, unsigned shard, bool in_ledger, json_t *fields,
                                bizid_error *error)
{
    const char *suffix = in_ledger ? ":ledger" : ":keys";
    json_auto_t *result = NULL;
    if (json_array_size(fields) > 0) {
        json_t *ask =
            json_pack("{ss sb sO}", "suffix", suffix, "ledger", in_ledger, "records", fields);
        BZ_TRY(run_on_shard(self, (bz_operation){.name = "add", .ask = ask, .also = suffix}, shard,
                            true, &result, error));
    }
    json_array_clear(fields);
    return BIZID_OK;
}

/* Gathers the records by the hash that they go to, and sends each hash's as they fill a call. */
static bizid_status add_fields(writer *self, const bz_record *records, size_t count,
                               bizid_error *error)
{
    json_auto_t *by_hash = json_array(); /* for each shard, its request keys and then its ledger */
    for (unsigned hash = 0; hash < 2 * BZ_SHARDS; hash++) {
        json_array_append_new(by_hash, json_array());
    }
    for (const bz_record *record = records; record < records + count; record++) {
        bool is_entry = record->kind == BZ_RECORD_ENTRY;
        bool in_ledger = is_entry || record->request.expires_at_ms == 0;
        unsigned shard = is_entry ? bz_placement(record->entry.counter) : record->request.placement;
        json_t *fields = json_array_get(by_hash, 2 * shard + in_ledger);
        append_fields(fields, record);
        if (json_array_size(fields) >= RECORDS_PER_CALL) {
            BZ_TRY(send_fields(self, shard, in_ledger, fields, error));
        }
    }
    for (unsigned hash = 0; hash < 2 * BZ_SHARDS; hash++) {
        BZ_TRY(send_fields(self, hash / 2, hash % 2, json_array_get(by_hash, hash), error));
    }
    return BIZID_OK;
}

bizid_status bz_redis_add_records(bz_store *store, const bz_record *records, size_t count,
                                  bizid_error *error)
{
    writer self = {.redis = bz_redis_of(store)};
    BZ_TRY(count > 0 && records->kind == BZ_RECORD_GROUP
               ? add_groups(&self, records, count, error)
               : add_fields(&self, records, count, error));
    return bz_confirm(self.redis, self.tickets, 0, BZ_SHARDS, error);
}
