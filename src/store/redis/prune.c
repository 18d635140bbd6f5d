/* A sweep goes through each shard's counters and then its request records, a page at a time. Its
 * place is kept in Redis, so that hosts share the work, however briefly each runs. */
#include "base/error.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"
#include "store/redis/record_json.h"

enum { PAGES_PER_STEP = 8, SWEEP_END = 2 * BZ_SHARDS };

typedef struct sweep {
    bz_prune_clock clock;
    unsigned hash; /* twice the shard, and one more for its request records */
    char cursor[24];
} sweep;

static void add_marks(json_t *marks, const bz_counter *counter)
{
    g_auto(GStrv) names = g_strsplit(counter->groups, ",", -1);
    for (char **name = names; *name; name++) {
        json_array_append_new(
            marks, bz_group_to_json(&(bz_group){*name, .pruned_through = counter->period}));
    }
}

static bizid_status delete_due_counters(bz_redis *redis, const sweep *at, const json_t *page,
                                        bizid_error *error)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    json_auto_t *due = json_array();
    json_auto_t *marks = json_array();
    size_t index = 0;
    json_t *stored = NULL;
    json_array_foreach (json_object_get(page, "records"), index, stored) {
        bz_counter counter = bz_counter_from_json(stored, strings);
        const char *field = bz_member_text(stored, "field");
        int64_t prune_at = bz_counter_prune_at(&counter);
        if (prune_at == 0 || prune_at >= bz_prune_counters_before(&at->clock)) {
            continue;
        }
        /* A head start that never jumped stands for no counter that was lost, and leaves no mark.
         */
        if (*field == 'c' || counter.next > 0) {
            add_marks(marks, &counter);
        }
        json_array_append_new(
            due, json_pack("{ss s{so si sI si}}", "field", field, "expect", "next",
                           bz_script_serial(counter.next), "day", counter.used_on_day, "ends_ms",
                           (json_int_t)counter.ends_at_ms, "keep", (int)counter.keep_days));
    }
    if (json_array_size(due) == 0) {
        return BIZID_OK;
    }
    json_auto_t *result = NULL;
    const bz_operation delete = {.name = "delete",
                                 .ask = json_pack("{sO sO}", "counters", due, "groups", marks)};
    BZ_TRY(bz_operate(redis, delete, at->hash / 2, &result, NULL, error));
    return bz_member_flag(result, "rose") ? bz_redis_spread_marks(redis, marks, error) : BIZID_OK;
}

static bizid_status prune_page(bz_redis *redis, sweep *at, bizid_error *error)
{
    bool of_requests = at->hash % 2;
    const bz_operation operation = {
        .name = of_requests ? "delete_requests" : "scan",
        .ask = json_pack("{ss ss ss sI}", "cursor", at->cursor, "suffix", "", "letters", "ch",
                         "before_ms", (json_int_t)bz_prune_requests_before(&at->clock)),
        .also = ":keys"};
    json_auto_t *page = NULL;
    BZ_TRY(bz_operate(redis, operation, at->hash / 2, &page, NULL, error));
    BZ_TRY(delete_due_counters(redis, at, page, error));
    g_strlcpy(at->cursor, bz_member_text(page, "cursor"), sizeof at->cursor);
    at->hash += g_str_equal(at->cursor, "0");
    return BIZID_OK;
}

bizid_status bz_redis_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    json_auto_t *read = NULL;
    *more = false;
    BZ_TRY(bz_operate(redis, (bz_operation){.name = "sweep"}, BZ_CATALOG, &read, NULL, error));
    const json_t *stored = json_object_get(read, "sweep");
    sweep at = {{bz_member_number(stored, "wall_ms"), bz_member_number(stored, "seen_ms"),
                 bz_member_flag(stored, "sweeping")},
                (unsigned)bz_member_number(stored, "hash") % SWEEP_END,
                "0"};
    if (at.clock.sweeping) {
        g_strlcpy(at.cursor, bz_member_text(stored, "cursor"), sizeof at.cursor);
    }
    bz_prune_clock_advance(&at.clock, now_ms);
    if (!at.clock.sweeping) {
        return BIZID_OK;
    }
    for (int page = 0; page < PAGES_PER_STEP && at.hash < SWEEP_END; page++) {
        BZ_TRY(prune_page(redis, &at, error));
    }
    json_auto_t *saved = NULL;
    json_t *ask = json_pack("{s{sI sI sb si ss}}", "sweep", "wall_ms", (json_int_t)at.clock.wall_ms,
                            "seen_ms", (json_int_t)at.clock.seen_ms, "sweeping",
                            at.hash < SWEEP_END, "hash", (int)at.hash, "cursor", at.cursor);
    BZ_TRY(bz_operate(redis, (bz_operation){.name = "sweep", .ask = ask}, BZ_CATALOG, &saved, NULL,
                      error));
    *more = at.hash < SWEEP_END;
    return BIZID_OK;
}
