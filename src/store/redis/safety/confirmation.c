#include "store/redis/safety/confirmation.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

enum {
    SECONDS_BETWEEN_FORKS = 60,
    REST_AFTER_FAILURE_US = 1000000,
    SHORTEST_PAUSE_US = 100,
    LONGEST_PAUSE_US = 50000
};

void bz_confirmation_begin(bz_confirmation *confirmation, const bz_primary *primary,
                           bz_urgency urgency)
{
    const bz_primary_state *state_then = &primary->last;
    int64_t now = g_get_monotonic_time();
    int64_t forked_at = confirmation->forked_at;
    if (bz_disk_forks(state_then->disk)) {
        int64_t rested = state_then->disk == BZ_DISK_SNAPSHOTS ? state_then->seconds_since_save
                         : forked_at                           ? (now - forked_at) / G_USEC_PER_SEC
                                                               : SECONDS_BETWEEN_FORKS;
        if (urgency == BZ_SOON && rested >= 0 && rested < SECONDS_BETWEEN_FORKS) {
            return;
        }
        forked_at = now;
    }
    *confirmation =
        (bz_confirmation){.active = true,
                          .of = *state_then,
                          .disk = bz_disk_wait_for(state_then->disk, state_then->former_disk),
                          .begun_at = now,
                          .forked_at = forked_at};
}

void bz_confirmation_delay(bz_redis *redis, const bz_primary *primary,
                           const bz_confirmation *confirmation, const bizid_error *cause)
{
    bizid_error delay = *cause;
    int64_t waited_ms = (g_get_monotonic_time() - confirmation->begun_at) / 1000;
    if (delay.status == BIZID_NOT_READY && waited_ms > redis->store.options.timeout_ms) {
        delay.status = BIZID_UNAVAILABLE;
    }
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_shard *state = &redis->shards[shard];
        if (bz_shard_primary(redis, shard) == primary->endpoint && state->urgency != BZ_UNHURRIED) {
            bz_notice_set(&state->delay, &delay);
        }
    }
    pthread_mutex_unlock(&redis->lock);
}

/* Each is asked itself: WAIT only counts, and would let a newcomer stand in for a missing one. */
static bizid_status ask_replicas(bz_redis *redis, const bz_primary *primary,
                                 const bz_primary_state *of, bizid_error *error)
{
    const char *run = NULL;
    json_t *replica = NULL;
    json_object_foreach (primary->replica_set, run, replica) {
        const char *place = bz_member_text(replica, "address");
        bz_probe probe;
        if (bz_probe_replica(&redis->network, place, &probe, NULL) != BIZID_OK ||
            !bz_probe_holds(&probe, run, of->repl_id, of->offset)) {
            return bz_fail(error, BIZID_NOT_READY,
                           "the replica at %s has not confirmed a write, and could still be "
                           "promoted. Running hosts drop it after %d seconds; if it is gone for "
                           "good, run \"bizid recover --forget-replica %s\"",
                           place, (int)(primary->lease_ms / 1000), place);
        }
    }
    return BIZID_OK;
}

bool bz_confirmation_is_held(bz_redis *redis, bz_primary *primary, bz_confirmation *confirmation)
{
    if (confirmation->held_at) {
        return true;
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        confirmation->of.unconfirmed[shard] &= primary->has_replica_set[shard];
    }
    bizid_error cause;
    bizid_status status =
        bz_disk_advance(&confirmation->disk, &redis->network, primary->endpoint, &cause);
    confirmation->look_at = confirmation->disk.look_at;
    if (status == BIZID_OK) {
        status = ask_replicas(redis, primary, &confirmation->of, &cause);
        int64_t now = g_get_monotonic_time();
        confirmation->look_at =
            now + CLAMP((now - confirmation->begun_at) / 4, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
    }
    if (status == BIZID_OK) {
        confirmation->held_at = g_get_monotonic_time();
        return true;
    }
    if (status != BIZID_NOT_READY) {
        confirmation->active = false;
        confirmation->look_at = g_get_monotonic_time() + REST_AFTER_FAILURE_US;
    }
    bz_confirmation_delay(redis, primary, confirmation, &cause);
    return false;
}

static void take_mark(bz_redis *redis, unsigned shard, const json_t *result)
{
    bz_shard *state = &redis->shards[shard];
    bz_notice_set(&state->delay, NULL);
    if (bz_member_flag(result, "check")) {
        bz_shard_want_checking(redis, shard);
    } else if (state->wanted_count <= redis->memory.shards[shard].confirmed_count) {
        state->urgency = BZ_UNHURRIED;
    }
}

void bz_confirmation_mark(bz_redis *redis, const bz_primary *primary, bz_confirmation *confirmation)
{
    const bz_primary_state *of = &confirmation->of;
    g_auto(bz_round) round = {.counts = of->counts};
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        round.shards[shard] = of->unconfirmed[shard] &&
                              of->recovered[shard] == redis->memory.shards[shard].recovered &&
                              bz_shard_primary(redis, shard) == primary->endpoint;
    }
    pthread_mutex_unlock(&redis->lock);

    bizid_error cause;
    json_t *ask = json_pack("{so}", "repl_id", bz_script_repl_id(of->repl_id));
    bizid_status status = bz_operate_round(redis, (bz_operation){.name = "confirm", .ask = ask},
                                           &round, bz_network_deadline(&redis->network), &cause);
    confirmation->active = false;
    confirmation->look_at = status == BIZID_OK ? 0 : g_get_monotonic_time() + REST_AFTER_FAILURE_US;
    if (status != BIZID_OK) {
        bz_confirmation_delay(redis, primary, confirmation, &cause);
    }
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (round.results[shard]) {
            take_mark(redis, shard, round.results[shard]);
        }
    }
    pthread_mutex_unlock(&redis->lock);
}
