#include "store/redis/safety/confirmation.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

enum {
    SECONDS_BETWEEN_FORKS = 60,
    OVERLAP_AFTER_US = 100000,
    OVERLAPPING_MAX = 16,
    REST_AFTER_FAILURE_US = 1000000,
    SHORTEST_PAUSE_US = 100,
    LONGEST_PAUSE_US = 50000
};

typedef enum stage { AWAITING_DISK, AWAITING_REPLICAS, HELD } stage;

typedef struct confirmation {
    stage stage;
    bz_primary_state of;
    bz_disk_wait disk;
    bool shared;               /* the store has been told how far it has got */
    GHashTable *replica_disks; /* a wait for each, by endpoint */
    int64_t begun_at;
    int64_t look_at;
} confirmation;

static void free_confirmation(void *item)
{
    g_hash_table_unref(((confirmation *)item)->replica_disks);
    g_free(item);
}

void bz_confirmations_clear(bz_confirmations *all)
{
    g_queue_clear_full(&all->pending, free_confirmation);
}

static const confirmation *newest_of(const bz_confirmations *all)
{
    return all->pending.tail ? all->pending.tail->data : NULL;
}

void bz_confirmations_drop_stale(bz_confirmations *all, const bz_primary *primary)
{
    if (newest_of(all) && newest_of(all)->of.repl_id != primary->last.repl_id) {
        bz_confirmations_clear(all);
        all->rest_at = 0;
    }
}

/* ---- Beginning ---- */

static bool has_unsaved_replica(const bz_primary *primary)
{
    const char *run = NULL;
    json_t *replica = NULL;
    json_object_foreach (primary->replica_set, run, replica) {
        if (!bz_member_flag(replica, "ready") && !bz_member_flag(replica, "saved")) {
            return true;
        }
    }
    return false;
}

/* Waits for a log that is synced each second cost nothing, so they overlap. Behind a missing
 * replica another is of use only to get a newcomer's enrolment onto the disk. */
static bool may_overlap(const bz_primary *primary, const bz_confirmations *all)
{
    const confirmation *oldest = all->pending.head->data;
    if (oldest->stage == AWAITING_DISK) {
        return oldest->disk.disk == BZ_DISK_EVERY_SECOND && all->pending.length < OVERLAPPING_MAX;
    }
    return newest_of(all)->stage != AWAITING_DISK && has_unsaved_replica(primary);
}

int64_t bz_confirmations_next_begin(bz_redis *redis, const bz_primary *primary,
                                    const bz_confirmations *all)
{
    const confirmation *newest = newest_of(all);
    if (!newest) {
        return all->rest_at;
    }
    bool uncovered = false;
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const bz_shard *state = &redis->shards[shard];
        uncovered = uncovered ||
                    (bz_shard_primary(redis, shard) == primary->endpoint &&
                     state->urgency == BZ_NOW && state->wanted_count > newest->of.counts[shard]);
    }
    pthread_mutex_unlock(&redis->lock);
    return uncovered && may_overlap(primary, all)
               ? MAX(all->rest_at, newest->begun_at + OVERLAP_AFTER_US)
               : INT64_MAX;
}

static bool has_forked_lately(const bz_confirmations *all, const bz_primary_state *state)
{
    int64_t rested = state->disk == BZ_DISK_SNAPSHOTS ? state->seconds_since_save
                     : all->forked_at ? (g_get_monotonic_time() - all->forked_at) / G_USEC_PER_SEC
                                      : SECONDS_BETWEEN_FORKS;
    return rested >= 0 && rested < SECONDS_BETWEEN_FORKS;
}

bool bz_confirmations_begin(bz_confirmations *all, const bz_primary *primary, bz_urgency urgency)
{
    const bz_primary_state *state = &primary->last;
    bool takes_up = primary->begun.begun && !newest_of(all) && !*state->former_disk &&
                    primary->begun.disk == state->disk;
    if (bz_disk_forks(state->disk) && !takes_up) {
        if (urgency == BZ_SOON && has_forked_lately(all, state)) {
            return false;
        }
        all->forked_at = g_get_monotonic_time();
    }
    confirmation *begun = g_new(confirmation, 1);
    *begun = (confirmation){.of = *state,
                            .disk = takes_up ? primary->begun
                                             : bz_disk_wait_for(state->disk, state->former_disk),
                            .shared = takes_up || *state->former_disk,
                            .replica_disks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            .begun_at = g_get_monotonic_time()};
    begun->disk.clock_peak_ms = primary->clock_peak_ms;
    for (unsigned shard = 0; takes_up && shard < BZ_REDIS_SHARDS; shard++) {
        begun->of.counts[shard] = primary->begun_counts[shard];
        begun->of.unconfirmed[shard] = primary->begun_counts[shard] > 0;
    }
    g_queue_push_tail(&all->pending, begun);
    return true;
}

/* ---- Waiting ---- */

void bz_confirmations_delay(bz_redis *redis, const bz_primary *primary, const bz_confirmations *all,
                            const bizid_error *cause)
{
    bizid_error delay = *cause;
    const confirmation *oldest = all->pending.head ? all->pending.head->data : NULL;
    if (delay.status == BIZID_NOT_READY && oldest &&
        (g_get_monotonic_time() - oldest->begun_at) / 1000 > redis->store.options.timeout_ms) {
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

/* Runs an operation of lua/confirmation.lua on the shards that this one covers. */
static bizid_status tell_shards(bz_redis *redis, const bz_primary *primary,
                                const confirmation *pending, bz_operation operation,
                                bz_round *round, bizid_error *error)
{
    const bz_primary_state *of = &pending->of;
    round->counts = of->counts;
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        round->shards[shard] =
            (of->unconfirmed[shard] || (pending->disk.clock_went_back && of->running[shard])) &&
            of->recovered[shard] == redis->memory.shards[shard].recovered &&
            bz_shard_primary(redis, shard) == primary->endpoint;
    }
    pthread_mutex_unlock(&redis->lock);
    json_object_set_new(operation.ask, "repl_id", bz_script_repl_id(of->repl_id));
    return bz_operate_round(redis, operation, round, bz_network_deadline(&redis->network), error);
}

/* A command may give up before a slow disk has the write. The next can then finish its wait. */
static bizid_status await_disk(bz_redis *redis, const bz_primary *primary, confirmation *pending,
                               bizid_error *error)
{
    bz_disk_wait *wait = &pending->disk;
    bizid_status status = bz_disk_advance(wait, &redis->network, primary->endpoint, error);
    pending->look_at = wait->look_at;
    if (status == BIZID_NOT_READY && wait->begun && !pending->shared &&
        redis->store.options.one_shot) {
        g_auto(bz_round) round = {0};
        json_t *ask = json_pack("{si sI}", "method", wait->disk, "mark", (json_int_t)wait->mark);
        tell_shards(redis, primary, pending, (bz_operation){.name = "begin_confirming", .ask = ask},
                    &round, NULL);
        pending->shared = true;
    }
    return status;
}

static bizid_status explain_absence(const bz_primary *primary, const json_t *replica,
                                    bizid_error *error)
{
    const char *place = bz_member_text(replica, "address");
    g_autofree char *lease = bz_member_flag(replica, "droppable")
                                 ? g_strdup_printf("Running hosts drop it after %d seconds",
                                                   (int)(primary->lease_ms / 1000))
                                 : g_strdup("Only you can tell that it will not take over");
    return bz_fail(error, BIZID_NOT_READY,
                   "the replica at %s has not confirmed a write, and could still be promoted. %s; "
                   "if it is gone for good, or is now a copy for other use, run \"bizid recover "
                   "--forget-replica %s\", or \"bizid recover --intact\" to forget all that are "
                   "missing",
                   place, lease, place);
}

/* A replica's file could be started in the primary's place, and outside a Cluster nothing in it
 * says whose it is. With no Sentinel, it need only know of the replica's enrolment, which then
 * makes the replica a witness. Sentinel is a witness instead, so there a snapshot must be as good
 * as the primary's. A log keeps up by itself. */
static bool needs_replica_disk(const bz_redis *redis, const confirmation *pending,
                               const json_t *replica)
{
    bz_deployment deployment = redis->network.address.deployment;
    return deployment == BZ_STANDALONE
               ? !bz_member_flag(replica, "ready")
               : deployment == BZ_SENTINEL && pending->of.disk == BZ_DISK_SNAPSHOTS;
}

/* One that keeps nothing still has the snapshot of its first sync, unless it cannot write at all.
 */
static bizid_status await_replica_disk(bz_redis *redis, confirmation *pending, const char *place,
                                       bizid_error *error)
{
    bz_network *network = &redis->network;
    bz_endpoint *replica = bz_network_endpoint(network, place, BZ_DATA);
    bz_disk_wait *wait = g_hash_table_lookup(pending->replica_disks, replica);
    if (!wait) {
        bz_disk disk = BZ_DISK_NONE;
        BZ_TRY(bz_disk_find(network, replica, &disk, error));
        wait = g_new0(bz_disk_wait, 1);
        wait->disk = disk == BZ_DISK_NONE ? BZ_DISK_SNAPSHOTS : disk;
        wait->may_fail = disk == BZ_DISK_NONE;
        g_hash_table_insert(pending->replica_disks, replica, wait);
    }
    return bz_disk_advance(wait, network, replica, error);
}

/* Each is asked itself: WAIT only counts, and would let a newcomer stand in for a missing one. */
static bizid_status await_replicas(bz_redis *redis, const bz_primary *primary,
                                   confirmation *pending, bizid_error *error)
{
    int64_t now = g_get_monotonic_time();
    pending->look_at =
        now + CLAMP((now - pending->begun_at) / 4, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
    const char *run = NULL;
    json_t *replica = NULL;
    json_object_foreach (primary->replica_set, run, replica) {
        const char *place = bz_member_text(replica, "address");
        bz_probe probe;
        if (bz_probe_replica(&redis->network, place, &probe, NULL) != BIZID_OK ||
            !bz_probe_holds(&probe, run, pending->of.repl_id, pending->of.offset)) {
            return explain_absence(primary, replica, error);
        }
        if (needs_replica_disk(redis, pending, replica)) {
            BZ_TRY(await_replica_disk(redis, pending, place, error));
        }
    }
    return BIZID_OK;
}

static bizid_status advance_one(bz_redis *redis, const bz_primary *primary, confirmation *pending,
                                bizid_error *error)
{
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        pending->of.unconfirmed[shard] &= primary->has_replica_set[shard];
    }
    bool just_saved = pending->stage == AWAITING_DISK;
    BZ_TRY(just_saved ? await_disk(redis, primary, pending, error) : BIZID_OK);
    bizid_status status = await_replicas(redis, primary, pending, error);
    pending->stage = status == BIZID_OK ? HELD : AWAITING_REPLICAS;
    if (just_saved && status != BIZID_OK && has_unsaved_replica(primary)) {
        g_auto(bz_round) round = {0};
        tell_shards(redis, primary, pending,
                    (bz_operation){.name = "note_saved", .ask = json_object()}, &round, NULL);
    }
    return status;
}

int64_t bz_confirmations_next_look(const bz_confirmations *all)
{
    int64_t at = INT64_MAX;
    for (const GList *link = all->pending.head; link; link = link->next) {
        const confirmation *pending = link->data;
        at = MIN(at, pending->stage == HELD ? all->rest_at : pending->look_at);
    }
    return at;
}

/* Of those that wait for a replica, the oldest is the first that one which lags will hold, and the
 * newest is the one that matters when it is back. */
static void drop_needless(bz_confirmations *all)
{
    while (all->pending.length > 2 &&
           ((confirmation *)g_queue_peek_nth(&all->pending, 2))->stage != AWAITING_DISK) {
        free_confirmation(g_queue_pop_nth(&all->pending, 1));
    }
}

bool bz_confirmations_advance(bz_redis *redis, bz_primary *primary, bz_confirmations *all)
{
    bool held = false;
    for (const GList *link = all->pending.head; link; link = link->next) {
        confirmation *pending = link->data;
        bizid_error cause;
        bool looks = pending->stage != HELD && g_get_monotonic_time() >= pending->look_at;
        bizid_status status = looks ? advance_one(redis, primary, pending, &cause) : BIZID_OK;
        bool failed = status != BIZID_OK && status != BIZID_NOT_READY;
        if (failed || (status == BIZID_NOT_READY && !link->prev)) {
            bz_confirmations_delay(redis, primary, all, &cause);
        }
        if (failed) {
            bz_confirmations_clear(all);
            all->rest_at = g_get_monotonic_time() + REST_AFTER_FAILURE_US;
            return false;
        }
        held = held || pending->stage == HELD;
    }
    drop_needless(all);
    return held && g_get_monotonic_time() >= all->rest_at;
}

/* ---- Marking ---- */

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

static void mark_one(bz_redis *redis, bz_primary *primary, bz_confirmations *all,
                     const confirmation *held)
{
    g_auto(bz_round) round = {0};
    bizid_error cause;
    json_t *ask = json_pack("{sb}", "log_rewritten", held->disk.clock_went_back);
    if (tell_shards(redis, primary, held, (bz_operation){.name = "confirm", .ask = ask}, &round,
                    &cause) != BIZID_OK) {
        all->rest_at = g_get_monotonic_time() + REST_AFTER_FAILURE_US;
        bz_confirmations_delay(redis, primary, all, &cause);
    }
    primary->clock_peak_ms = held->disk.clock_went_back ? 0 : primary->clock_peak_ms;
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (round.results[shard]) {
            take_mark(redis, shard, round.results[shard]);
        }
    }
    pthread_mutex_unlock(&redis->lock);
}

void bz_confirmations_mark(bz_redis *redis, bz_primary *primary, bz_confirmations *all)
{
    GList *link = all->pending.tail;
    while (link && ((confirmation *)link->data)->stage != HELD) {
        link = link->prev;
    }
    if (link) {
        mark_one(redis, primary, all, link->data);
        for (int ended = g_queue_link_index(&all->pending, link); ended >= 0; ended--) {
            free_confirmation(g_queue_pop_head(&all->pending));
        }
    }
}
