/* Before a host goes, it confirms the ceilings that it began to raise, so that the next caller
 * need not wait; and the last running host ends the replica set's lease. All of it may fail
 * harmlessly. */
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"

/* With no running host, commands keep the replica set up to date, at most this often. */
enum { CHECK_AFTER_MS = 250 };

static bool is_worth_confirming(const bz_shard *shard)
{
    return shard->urgency != BZ_UNHURRIED && shard->trouble.status == BIZID_OK &&
           !shard->replica_missing &&
           (shard->delay.status == BIZID_OK || shard->delay.status == BIZID_NOT_READY);
}

void bz_redis_finish_confirming(bz_redis *redis)
{
    int64_t deadline = bz_store_deadline(&redis->store);
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (is_worth_confirming(&redis->shards[shard])) {
            bz_shard_want_confirming(redis, shard, &redis->memory.shards[shard], 0, BZ_NOW);
        }
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        while (is_worth_confirming(&redis->shards[shard]) &&
               bz_cond_wait_until(&redis->changed, &redis->lock, deadline)) {
        }
    }
    pthread_mutex_unlock(&redis->lock);
}

static bool run(bz_redis *redis, bz_operation operation, bz_round *round)
{
    return bz_operate_round(redis, operation, round, bz_network_deadline(&redis->network), NULL) ==
           BIZID_OK;
}

/* Where a replica is missing the lease stays, or nothing but the operator could drop it. */
static bool find_releasable(bz_redis *redis, bz_round *round)
{
    bool any = false;
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const bz_shard *state = &redis->shards[shard];
        round->shards[shard] =
            state->leased && !state->replica_missing && state->trouble.status == BIZID_OK;
        any = any || round->shards[shard];
    }
    pthread_mutex_unlock(&redis->lock);
    return any;
}

static void end_lease(bz_redis *redis)
{
    g_auto(bz_round) round = {0};
    g_auto(bz_round) hosts = bz_round_of(0, true);
    if (!find_releasable(redis, &round) ||
        !run(redis,
             (bz_operation){
                 .name = "attend", .ask = json_pack("{sb}", "leaving", true), .also = ":hosts"},
             &hosts) ||
        bz_member_number(hosts.results[BZ_CATALOG], "hosts") > 0) {
        return;
    }
    if (bz_redis_check_all(redis, NULL) == BIZID_OK && find_releasable(redis, &round) &&
        run(redis, (bz_operation){.name = "release"}, &round) &&
        bz_confirm_round(redis, &round, BZ_NOW, NULL) == BIZID_OK) {
        run(redis, (bz_operation){.name = "release", .ask = json_pack("{sb}", "confirmed", true)},
            &round);
    }
}

void bz_redis_leave(bz_redis *redis)
{
    redis->leaving = true;
    pthread_mutex_lock(&redis->lock);
    bool overdue = redis->heard && !redis->has_monitor &&
                   ABS(g_get_real_time() / 1000 - redis->memory.looked_ms) > CHECK_AFTER_MS;
    pthread_mutex_unlock(&redis->lock);
    if (overdue) {
        bz_redis_check_all(redis, NULL);
    }
    bz_redis_finish_confirming(redis);
    end_lease(redis);
}
