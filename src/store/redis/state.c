#include "store/redis/state.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

#include <string.h>

static void start_monitor(bz_redis *redis)
{
    if (!redis->has_monitor) {
        redis->has_monitor = bz_thread_start(&redis->monitor, redis->run_monitor, redis);
    }
}

void bz_monitor_start_if_running(bz_redis *redis)
{
    if (!redis->store.options.one_shot) {
        start_monitor(redis);
    }
}

void bz_monitor_wake(bz_redis *redis)
{
    start_monitor(redis);
    redis->is_woken = true;
    pthread_cond_signal(&redis->woken);
}

void bz_notice_set(bz_notice *notice, const bizid_error *error)
{
    g_free(notice->message);
    *notice = error ? (bz_notice){error->status, g_strdup(error->message)} : (bz_notice){0};
}

static bizid_status report(const bz_notice *notice, bizid_error *error)
{
    return bz_fail(error, notice->status, "%s", notice->message);
}

/* Counts mean something only under one replication id, and between two recoveries. A ticket whose
 * lineage is 0 waits for the shard to be checked instead, and its count is the time of asking. */
static uint64_t lineage(uint64_t repl_id, uint64_t recovered)
{
    return (repl_id ^ recovered) | UINT64_C(1) << 63;
}

bz_ticket bz_shard_want_checking(bz_redis *redis, unsigned shard)
{
    redis->shards[shard].check_asked_at = g_get_monotonic_time();
    bz_monitor_wake(redis);
    return (bz_ticket){.count = (uint64_t)redis->shards[shard].check_asked_at};
}

static bool is_current(const bz_redis *redis, unsigned shard, const bz_seen *asked_as)
{
    const bz_seen *seen = &redis->memory.shards[shard];
    return seen->repl_id == asked_as->repl_id && seen->recovered == asked_as->recovered;
}

bz_ticket bz_shard_want_confirming(bz_redis *redis, unsigned shard, const bz_seen *asked_as,
                                   uint64_t count, bz_urgency urgency)
{
    bz_shard *state = &redis->shards[shard];
    if (urgency != BZ_UNHURRIED && is_current(redis, shard, asked_as)) {
        state->wanted_count = MAX(state->wanted_count, count);
        if (urgency > state->urgency) {
            state->urgency = urgency;
            bz_monitor_wake(redis);
        }
    }
    return (bz_ticket){.lineage = lineage(asked_as->repl_id, asked_as->recovered), .count = count};
}

bool bz_shard_is_confirmed(const bz_redis *redis, unsigned shard, const bz_ticket *ticket)
{
    const bz_seen *seen = &redis->memory.shards[shard];
    return ticket->lineage == lineage(seen->confirmed_repl_id, seen->recovered) &&
           ticket->count <= seen->confirmed_count;
}

bizid_status bz_shard_admit(bz_redis *redis, unsigned shard, bz_ticket *ticket, bizid_error *error)
{
    const bz_shard *state = &redis->shards[shard];
    const bz_seen *seen = &redis->memory.shards[shard];
    if (state->trouble.status == BIZID_UNAVAILABLE) {
        return report(&state->trouble, error);
    }
    /* Any other trouble is told only when it is fresh: the operator may just have mended it.
     * A retired shard still confirms what it has written. */
    bool for_checking = ticket->lineage == 0 && ticket->count != 0;
    bool troubled =
        state->trouble.status != BIZID_OK && !(state->successor && ticket->lineage != 0);
    if (!for_checking && (troubled || seen->repl_id == 0)) {
        *ticket = bz_shard_want_checking(redis, shard);
        for_checking = true;
    }
    if (for_checking && (int64_t)ticket->count > state->checked_at) {
        return bz_fail(error, BIZID_NOT_READY, "Redis at %s did not answer in time",
                       redis->store.address);
    }
    if (troubled) {
        return report(&state->trouble, error);
    }
    if (bz_shard_is_confirmed(redis, shard, ticket)) {
        return BIZID_OK;
    }
    if (ticket->lineage != lineage(seen->repl_id, seen->recovered)) {
        *ticket = (bz_ticket){0};
        return BIZID_OK;
    }
    return state->delay.message
               ? report(&state->delay, error)
               : bz_fail(error, BIZID_NOT_READY, "Redis at %s has not yet confirmed a write",
                         redis->store.address);
}

void bz_shard_note_counts(bz_redis *redis, unsigned shard, const bz_seen *asked_as, uint64_t count,
                          uint64_t confirmed)
{
    bz_seen *seen = &redis->memory.shards[shard];
    if (!is_current(redis, shard, asked_as)) {
        return;
    }
    redis->heard = true;
    seen->count = MAX(seen->count, count);
    if (confirmed > seen->confirmed_count) {
        seen->confirmed_repl_id = seen->repl_id;
        seen->confirmed_count = confirmed;
    }
}

void bz_shard_note_visit(bz_redis *redis, unsigned shard, const bz_seen *asked_as, uint64_t count)
{
    bz_seen *seen = &redis->memory.shards[shard];
    if (is_current(redis, shard, asked_as)) {
        seen->visited = MAX(seen->visited, count);
    }
}

void bz_shard_spell_version(bz_redis *redis, unsigned shard)
{
    const bz_seen *seen = &redis->memory.shards[shard];
    g_snprintf(redis->shards[shard].version, sizeof redis->shards[shard].version,
               BZ_REPL_ID_FORMAT ":%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT ":" BZ_REPL_ID_FORMAT,
               seen->repl_id, seen->generation, seen->recovered, redis->memory.identity.id);
}

bz_endpoint *bz_shard_primary(const bz_redis *redis, unsigned shard)
{
    const bz_shard *state = &redis->shards[shard];
    return state->importer ? state->importer : state->owner;
}

bz_identity bz_identity_from_json(const json_t *identity)
{
    bz_identity read = {.id = bz_parse_repl_id(bz_member_text(identity, "id")),
                        .created_ms = bz_member_number(identity, "created_ms")};
    gsize size = 0;
    g_autofree guchar *secret = g_base64_decode(bz_member_text(identity, "secret"), &size);
    memcpy(read.secret, secret, MIN(size, sizeof read.secret));
    return read;
}

void bz_redis_take_identity(bz_redis *redis, const json_t *identity)
{
    bz_identity taken = bz_identity_from_json(identity);
    if (taken.id == redis->memory.identity.id) {
        return;
    }
    redis->memory.identity = taken;
    redis->memory.catalog_length = 0;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        redis->memory.shards[shard] = (bz_seen){0};
        bz_shard_spell_version(redis, shard);
    }
}

bizid_status bz_shard_await(bz_redis *redis, unsigned shard, bz_ticket *ticket, int64_t deadline,
                            bizid_error *error)
{
    bizid_error cause;
    bizid_status status = BIZID_OK;
    pthread_mutex_lock(&redis->lock);
    bz_monitor_start_if_running(redis);
    do {
        status = bz_shard_admit(redis, shard, ticket, &cause);
    } while (status == BIZID_NOT_READY &&
             bz_cond_wait_until(&redis->changed, &redis->lock, deadline));
    pthread_mutex_unlock(&redis->lock);
    status = status == BIZID_NOT_READY ? BIZID_UNAVAILABLE : status;
    return status == BIZID_OK ? BIZID_OK : bz_fail(error, status, "%s", cause.message);
}

bizid_status bz_redis_check_all(bz_redis *redis, bizid_error *error)
{
    int64_t deadline = bz_store_deadline(&redis->store);
    int64_t asked_at = g_get_monotonic_time();
    bool in_time = true;
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_shard_want_checking(redis, shard);
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        while (in_time && redis->shards[shard].checked_at < asked_at) {
            in_time = bz_cond_wait_until(&redis->changed, &redis->lock, deadline);
        }
    }
    pthread_mutex_unlock(&redis->lock);
    return in_time ? BIZID_OK
                   : bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s did not answer in time",
                             redis->store.address);
}

void bz_redis_follow(bz_redis *redis, const bz_topology *topology)
{
    g_autoptr(GPtrArray) primaries = bz_topology_primaries(topology);
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_shard *state = &redis->shards[shard];
        if (state->owner == topology->primaries[shard]) {
            continue;
        }
        /* Nobody should go on waiting for a primary that has been replaced. */
        if (state->owner && !g_ptr_array_find(primaries, state->owner, NULL)) {
            bz_endpoint_disconnect(state->owner);
        }
        state->owner = topology->primaries[shard];
        state->importer = NULL;
    }
    pthread_mutex_unlock(&redis->lock);
}

bizid_status bz_redis_save_memory(bz_redis *redis, bizid_error *error)
{
    pthread_mutex_lock(&redis->lock);
    bz_memory memory = redis->memory;
    bz_memory before = redis->saved;
    pthread_mutex_unlock(&redis->lock);
    if (memory.identity.id == 0 ||
        (memory.checked_ms == before.checked_ms && memory.identity.id == before.identity.id &&
         !memcmp(memory.shards, before.shards, sizeof memory.shards))) {
        return BIZID_OK;
    }
    BZ_TRY(bz_memory_save(redis->directory, &memory, &before, error));
    pthread_mutex_lock(&redis->lock);
    redis->saved = memory;
    pthread_mutex_unlock(&redis->lock);
    return BIZID_OK;
}
