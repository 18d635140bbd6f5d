#include "store/redis/safety/shard_report.h"

#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/safety/stop.h"

/* What the listener and the log are to be told, once the lock is released. */
typedef struct news {
    bool revoked;
    bool catalog_replaced;
    bizid_log_level level;
    bizid_error notice;
} news;

static void tell(bz_redis *redis, const news *told)
{
    const bz_listener *listener = &redis->store.listener;
    if (told->revoked) {
        listener->revoked(listener->context);
    }
    if (told->catalog_replaced) {
        listener->catalog_replaced(listener->context);
    }
    /* A short-lived caller hears of trouble from its own call. */
    if (*told->notice.message && !redis->store.options.one_shot) {
        bz_store_log(&redis->store, told->level, "%s", told->notice.message);
    }
}

static void revoke_shard(news *told, unsigned shard)
{
    told->revoked |= shard != BZ_CATALOG;
}

static void set_trouble(bz_redis *redis, unsigned shard, const bizid_error *error, news *told)
{
    bz_shard *state = &redis->shards[shard];
    if (state->logged != error->status) {
        state->logged = error->status;
        told->notice = *error;
        told->level = error->status == BIZID_UNAVAILABLE ? BIZID_LOG_WARNING : BIZID_LOG_ERROR;
        if (error->status == BIZID_STOPPED) {
            revoke_shard(told, shard);
        }
    }
    bz_notice_set(&state->trouble, error);
}

void bz_note_failure(bz_redis *redis, const bz_endpoint *primary, int64_t since,
                     const bizid_error *error)
{
    news told = {0};
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; !redis->network.closing && shard < BZ_REDIS_SHARDS; shard++) {
        if (!primary || bz_shard_primary(redis, shard) == primary) {
            set_trouble(redis, shard, error, &told);
            redis->shards[shard].checked_at = since;
            redis->shards[shard].importer = NULL;
        }
    }
    pthread_mutex_unlock(&redis->lock);
    tell(redis, &told);
}

bizid_status bz_identify(bz_redis *redis, bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(0, true);
    BZ_TRY(bz_operate_round(redis, (bz_operation){.name = "identify"}, &round,
                            bz_network_deadline(&redis->network), error));
    const json_t *identity = json_object_get(round.results[BZ_CATALOG], "identity");
    if (identity && bz_member_number(identity, "format") != BZ_FORMAT_VERSION) {
        return bz_fail(error, BIZID_FAILED,
                       "the store at %s has format version %d, and this bizid reads version %d; "
                       "upgrade bizid",
                       redis->store.address, (int)bz_member_number(identity, "format"),
                       BZ_FORMAT_VERSION);
    }
    uint64_t meant = redis->network.address.id;
    pthread_mutex_lock(&redis->lock);
    const bz_identity known = redis->memory.identity;
    if (meant && known.id == 0 && bz_identity_from_json(identity).id != meant) {
        for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
            g_strlcpy(redis->shards[shard].stop_kind, identity ? "other" : "missing",
                      sizeof redis->shards[shard].stop_kind);
        }
        pthread_mutex_unlock(&redis->lock);
        return bz_explain_stop(redis, &(bz_stop){.kind = identity ? "other" : "missing"}, error);
    }
    /* Only an operator makes a fresh store, and means it to replace any older one. */
    bool succeeds = !meant && known.id != 0 && bz_member_flag(identity, "fresh") &&
                    bz_member_number(identity, "created_ms") > known.created_ms;
    if (identity && (known.id == 0 || succeeds)) {
        bz_redis_take_identity(redis, identity);
    }
    pthread_mutex_unlock(&redis->lock);
    if (succeeds) {
        tell(redis, &(news){.revoked = true, .catalog_replaced = true});
    }
    if (!identity && known.id == 0) {
        return bz_fail(error, BIZID_UNINITIALISED,
                       "Redis at %s has no bizid store. If it never had one, run \"bizid init\"; "
                       "if it lost one, run \"bizid recover\" on a host that has used it",
                       redis->store.address);
    }
    return bz_redis_save_memory(redis, error);
}

static void take_stop(bz_redis *redis, unsigned shard, const json_t *result, news *told)
{
    const json_t *stop = json_object_get(result, "stop");
    const char *kind = stop ? bz_member_text(stop, "kind") : "missing";
    bizid_error error;
    bool lost = bz_member_flag(stop, "lost");
    bz_explain_stop(redis, &(bz_stop){kind, bz_member_text(stop, "detail"), lost}, &error);
    redis->shards[shard].lost_writes = lost;
    g_strlcpy(redis->shards[shard].stop_kind, kind, sizeof redis->shards[shard].stop_kind);
    if (g_str_equal(kind, "retired") && !redis->shards[shard].successor) {
        redis->shards[shard].successor = g_strdup(bz_member_text(stop, "detail"));
    }
    set_trouble(redis, shard, &error, told);
}

static void take_repl_id(bz_redis *redis, unsigned shard, uint64_t repl_id, const json_t *result,
                         news *told)
{
    bz_seen *seen = &redis->memory.shards[shard];
    uint64_t recovered = (uint64_t)bz_member_number(result, "recovered");
    if (recovered != seen->recovered && seen->recovered != 0) {
        revoke_shard(told, shard);
        told->catalog_replaced = told->catalog_replaced || shard == BZ_CATALOG;
        redis->recoveries_heard++;
        *seen = (bz_seen){0};
    }
    if (repl_id != seen->repl_id) {
        seen->repl_id = repl_id;
        seen->count = seen->visited = redis->shards[shard].wanted_count = 0;
        redis->shards[shard].sign_at = 0;
    }
    seen->recovered = recovered;
    seen->generation = (uint64_t)bz_member_number(result, "generation");
    bz_shard_spell_version(redis, shard);
    bz_shard_note_counts(redis, shard, seen, (uint64_t)bz_member_number(result, "count"),
                         (uint64_t)bz_member_number(result, "confirmed"));
    redis->memory.looked_ms = g_get_real_time() / 1000;
}

/* Whoever wrote will confirm, so a write is taken up only if it is still waiting a check later. */
static void take_need(bz_redis *redis, bz_primary *primary, unsigned shard, const json_t *result,
                      bool idle_check)
{
    bz_shard *state = &redis->shards[shard];
    uint64_t dirty = (uint64_t)bz_member_number(result, "dirty");
    uint64_t confirmed = (uint64_t)bz_member_number(result, "confirmed");
    if (dirty > confirmed) {
        bool pressing = confirmed == 0 || bz_member_flag(result, "unsettled");
        bool forsaken = primary->dirty_before[shard] > confirmed;
        bz_shard_want_confirming(redis, shard, &redis->memory.shards[shard], dirty,
                                 pressing   ? BZ_NOW
                                 : forsaken ? BZ_SOON
                                            : BZ_UNHURRIED);
    } else if (state->wanted_count <= (uint64_t)bz_member_number(result, "count")) {
        state->urgency = BZ_UNHURRIED;
        bz_notice_set(&state->delay, NULL);
    }
    primary->dirty_before[shard] = idle_check ? dirty : 0;
}

static void take_running(bz_redis *redis, unsigned shard, const json_t *result, news *told)
{
    bz_shard *state = &redis->shards[shard];
    const char *cause = bz_member_text(result, "cause");
    if (*cause && !g_str_equal(cause, "unbroken")) {
        told->level = BIZID_LOG_WARNING;
        bz_error_set(&told->notice, BIZID_OK,
                     "after a %s of Redis at %s, counters skip past their ceilings", cause,
                     redis->store.address);
    } else if (state->logged != BIZID_OK && !*told->notice.message) {
        bz_error_set(&told->notice, BIZID_OK, "the store at %s is issuing again",
                     redis->store.address);
    }
    state->logged = BIZID_OK;
    state->stop_kind[0] = '\0';
    g_clear_pointer(&state->successor, g_free);
    bz_notice_set(&state->trouble, NULL);
}

/* No caller may reserve from a recovered shard while it still trusts what it held before. */
static void revoke_if_recovered(bz_redis *redis, const bz_round *round)
{
    news told = {0};
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        uint64_t known = round->asked_as[shard].recovered;
        if (known && (uint64_t)bz_member_number(round->results[shard], "recovered") > known) {
            revoke_shard(&told, shard);
        }
    }
    tell(redis, &told);
}

void bz_take_shard_reports(bz_redis *redis, bz_primary *primary, const bz_round *round,
                           const bizid_error *doubt, int64_t since, bool whole)
{
    news told = {0};
    bz_primary_state *state_then = &primary->last;
    bool in_order = state_then->at_ms != 0;
    revoke_if_recovered(redis, round);
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const json_t *result = round->results[shard];
        bool doubted = bz_member_flag(result, "doubt");
        if (!result || (doubted && !doubt)) {
            continue;
        }
        state_then->running[shard] = bz_member_flag(result, "running");
        if (state_then->running[shard]) {
            take_repl_id(redis, shard, state_then->repl_id, result, &told);
            take_need(redis, primary, shard, result, whole);
            state_then->unconfirmed[shard] =
                bz_member_number(result, "dirty") > bz_member_number(result, "confirmed");
            state_then->counts[shard] = (uint64_t)bz_member_number(result, "count");
            state_then->recovered[shard] = redis->memory.shards[shard].recovered;
            redis->shards[shard].leased = json_object_size(json_object_get(result, "leases")) > 0;
            redis->shards[shard].forks = bz_disk_forks(state_then->disk);
        }
        if (doubted) {
            set_trouble(redis, shard, doubt, &told);
        } else if (!state_then->running[shard] || json_object_get(result, "stop")) {
            take_stop(redis, shard, result, &told);
        } else {
            take_running(redis, shard, result, &told);
        }
        if (!state_then->running[shard]) {
            redis->shards[shard].urgency = BZ_UNHURRIED;
            in_order = false;
        }
        redis->shards[shard].checked_at = since;
    }
    redis->memory.checked_ms = in_order ? state_then->at_ms : redis->memory.checked_ms;
    pthread_mutex_unlock(&redis->lock);
    tell(redis, &told);
}
