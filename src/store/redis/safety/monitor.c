#include "store/redis/safety/monitor.h"

#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/safety/confirmation.h"
#include "store/redis/safety/shard_report.h"

enum {
    TICK_US = 2000000,
    TICKS_PER_LEASE = 12,
    WATCHFUL_TICK_US = 250000, /* while something waits, or is stopped */
    PROBE_US = 100000,         /* while a primary is away */
    BREATH_US = 10000,         /* between checks that callers ask for */
    RUNNING_AFTER_US = 1000000 /* a host that is gone sooner takes no lease */
};

typedef struct watch {
    bz_primary primary;
    bz_confirmations confirmations;
    int64_t checked_at;
    int64_t tick_at;
    bool deferred; /* a fork that can wait, until the next tick */
} watch;

typedef struct bz_monitor {
    bz_redis *redis;
    bool identified;
    int64_t started_at;
    int64_t attended_at;
    int64_t saved_at;
    GHashTable *watches; /* by endpoint */
} bz_monitor;

/* What callers want of one primary. */
typedef struct demand {
    bool checking;
    bool away;
    bool troubled;
    bz_urgency urgency;
} demand;

static demand demand_on(bz_redis *redis, const bz_endpoint *primary)
{
    demand sum = {0};
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const bz_shard *state = &redis->shards[shard];
        if (bz_shard_primary(redis, shard) == primary) {
            sum.checking = sum.checking || state->check_asked_at > state->checked_at;
            sum.away = sum.away || state->trouble.status == BIZID_UNAVAILABLE;
            sum.troubled = sum.troubled || state->trouble.status != BIZID_OK;
            sum.urgency = MAX(sum.urgency, state->urgency);
        }
    }
    pthread_mutex_unlock(&redis->lock);
    return sum;
}

static void free_watch(void *item)
{
    watch *freed = item;
    json_decref(freed->primary.replica_set);
    json_decref(freed->primary.absences);
    bz_confirmations_clear(&freed->confirmations);
    g_free(freed);
}

/* One for each server that holds a shard. While none is known, there is one with no endpoint. */
static GPtrArray *current_watches(bz_monitor *monitor)
{
    GPtrArray *watches = g_ptr_array_new();
    pthread_mutex_lock(&monitor->redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_endpoint *endpoint = bz_shard_primary(monitor->redis, shard);
        watch *found = g_hash_table_lookup(monitor->watches, endpoint);
        if (!found) {
            found = g_new0(watch, 1);
            found->primary.endpoint = endpoint;
            found->primary.replica_set = json_object();
            found->primary.absences = json_object();
            g_hash_table_insert(monitor->watches, endpoint, found);
        }
        if (!g_ptr_array_find(watches, found, NULL)) {
            g_ptr_array_add(watches, found);
        }
    }
    pthread_mutex_unlock(&monitor->redis->lock);
    return watches;
}

static int64_t next_whole_check(const watch *each, demand wanted)
{
    int64_t pause = wanted.checking                                       ? BREATH_US
                    : wanted.away                                         ? PROBE_US
                    : wanted.troubled || each->confirmations.pending.head ? WATCHFUL_TICK_US
                                                                          : TICK_US;
    return MIN(each->tick_at, each->checked_at + pause);
}

/* When a confirmation should begin. */
static int64_t next_confirming(bz_redis *redis, const watch *each, demand wanted)
{
    return !wanted.away && wanted.urgency > (each->deferred ? BZ_SOON : BZ_UNHURRIED)
               ? bz_confirmations_next_begin(redis, &each->primary, &each->confirmations)
               : INT64_MAX;
}

/* One turn of the loop. The others are polled at most once in it, and only if a check needs it. */
typedef struct turn {
    bz_monitor *monitor;
    bz_topology topology;
    bool polled;
    bool running; /* the host has lasted, and is not leaving */
    bool leasing;
} turn;

static bizid_status poll_others(turn *now, bizid_error *error)
{
    bz_redis *redis = now->monitor->redis;
    bz_topology_clear(&now->topology);
    bizid_status status = bz_topology_discover(&redis->network, true, &now->topology, error);
    now->polled = true;
    if (status == BIZID_OK) {
        bz_redis_follow(redis, &now->topology);
    } else {
        now->topology.doubt = *error;
    }
    return status;
}

static bizid_status check_watched(turn *now, watch *each, demand wanted, bool only_wanted)
{
    bz_monitor *monitor = now->monitor;
    bz_redis *redis = monitor->redis;
    bz_primary *primary = &each->primary;
    int64_t since = g_get_monotonic_time();
    if (!only_wanted) {
        each->checked_at = since;
        each->deferred = false;
        each->tick_at = now->running || redis->leaving || redis->store.options.one_shot
                            ? since + CLAMP(primary->lease_ms * 1000 / TICKS_PER_LEASE,
                                            WATCHFUL_TICK_US, TICK_US)
                            : monitor->started_at + RUNNING_AFTER_US;
    }
    bizid_error error;
    bizid_status status = BIZID_OK;
    bz_deployment deployment = redis->network.address.deployment;
    bool doubtful = !primary->calm || wanted.checking || wanted.away || deployment == BZ_SENTINEL ||
                    (deployment == BZ_CLUSTER && !only_wanted);
    if (doubtful && !now->polled) {
        status = poll_others(now, &error);
    }
    if (!primary->endpoint) {
        if (status != BIZID_OK) {
            bz_note_failure(redis, NULL, since, &error);
        }
        return BIZID_UNAVAILABLE;
    }
    if (!monitor->identified) {
        monitor->identified = bz_identify(redis, &error) == BIZID_OK;
        if (!monitor->identified) {
            bz_note_failure(redis, NULL, since, &error);
            return error.status;
        }
    }
    return bz_check_primary(redis, primary, doubtful ? &now->topology : NULL, now->leasing,
                            only_wanted, &error);
}

/* Under Sentinel the primary may have been replaced and brought back while a replica was awaited.
 * Only the epoch shows that, so a confirmation ends with another check. */
static void finish_confirming(turn *now, watch *each, demand wanted)
{
    bz_redis *redis = now->monitor->redis;
    bz_confirmations *all = &each->confirmations;
    if (redis->network.address.deployment == BZ_SENTINEL) {
        now->polled = false;
        bool checked = check_watched(now, each, wanted, true) == BIZID_OK;
        if (!checked || !each->primary.last.named) {
            all->rest_at = g_get_monotonic_time() + PROBE_US;
            bizid_error cause;
            bz_error_set(&cause, BIZID_NOT_READY, "Sentinel does not vouch for the primary: %s",
                         now->topology.doubt.message);
            bz_confirmations_delay(redis, &each->primary, all, &cause);
            return;
        }
    }
    bz_confirmations_mark(redis, &each->primary, all);
}

/* After a check. */
static void begin_confirming(bz_redis *redis, watch *each, demand wanted)
{
    bz_confirmations *all = &each->confirmations;
    bz_confirmations_drop_stale(all, &each->primary);
    if (wanted.urgency == BZ_UNHURRIED) {
        bz_confirmations_clear(all);
        all->rest_at = 0;
    } else if (g_get_monotonic_time() >= bz_confirmations_next_begin(redis, &each->primary, all)) {
        each->deferred = !bz_confirmations_begin(all, &each->primary, wanted.urgency);
    }
}

/* Returns whether a waiting caller may now get further. */
static bool watch_primary(turn *now, watch *each)
{
    bz_redis *redis = now->monitor->redis;
    bz_confirmations *all = &each->confirmations;
    demand wanted = demand_on(redis, each->primary.endpoint);
    bool whole = g_get_monotonic_time() >= next_whole_check(each, wanted);
    bool begins = g_get_monotonic_time() >= next_confirming(redis, each, wanted);
    bool was_away = wanted.away;
    if (whole || begins) {
        bool checked = check_watched(now, each, wanted, !whole) == BIZID_OK;
        wanted = demand_on(redis, each->primary.endpoint);
        if (checked) {
            begin_confirming(redis, each, wanted);
        } else {
            all->rest_at = g_get_monotonic_time() + PROBE_US;
        }
    }
    guint pending = all->pending.length;
    if (bz_confirmations_advance(redis, &each->primary, all)) {
        finish_confirming(now, each, wanted);
    }
    return ((whole || begins) && !(was_away && wanted.away)) || pending != all->pending.length;
}

/* So that the last host to leave knows that it is the last. */
static void attend(bz_monitor *monitor, const GPtrArray *watches)
{
    for (guint index = 0; index < watches->len; index++) {
        const bz_primary *primary = &((const watch *)watches->pdata[index])->primary;
        int64_t now = g_get_monotonic_time();
        if (json_object_size(primary->replica_set) > 0 && primary->calm &&
            now - monitor->attended_at > primary->lease_ms * 1000 / TICKS_PER_LEASE) {
            monitor->attended_at = now;
            g_auto(bz_round) round = bz_round_of(0, true);
            bz_operate_round(monitor->redis, (bz_operation){.name = "attend", .also = ":hosts"},
                             &round, bz_network_deadline(&monitor->redis->network), NULL);
        }
    }
}

static void save_memory(bz_monitor *monitor)
{
    bizid_error error;
    int64_t now = g_get_monotonic_time();
    if (now - monitor->saved_at >= PROBE_US) {
        monitor->saved_at = now;
        bool saved = bz_redis_save_memory(monitor->redis, &error) == BIZID_OK;
        if (!saved) {
            bz_store_log(&monitor->redis->store, BIZID_LOG_WARNING, "%s", error.message);
            monitor->saved_at += INT64_C(60) * G_USEC_PER_SEC;
        }
    }
}

/* Returns when the next is due. */
static int64_t take_turn(bz_monitor *monitor)
{
    bz_redis *redis = monitor->redis;
    turn now = {.monitor = monitor,
                .running = !redis->store.options.one_shot && !redis->leaving &&
                           g_get_monotonic_time() - monitor->started_at >= RUNNING_AFTER_US};
    /* With no majority to say who is the primary, a missing replica may have taken over. */
    now.leasing = now.running && redis->network.address.deployment != BZ_STANDALONE;
    g_autoptr(GPtrArray) watches = current_watches(monitor);
    for (guint index = 0; index < watches->len; index++) {
        bool progressed = watch_primary(&now, watches->pdata[index]);
        pthread_mutex_lock(&redis->lock);
        pthread_cond_broadcast(&redis->changed);
        pthread_mutex_unlock(&redis->lock);
        if (progressed) {
            redis->store.listener.progress(redis->store.listener.context);
        }
    }
    bz_topology_clear(&now.topology);
    if (now.leasing) {
        attend(monitor, watches);
    }
    save_memory(monitor);

    g_autoptr(GPtrArray) after = current_watches(monitor);
    int64_t due = INT64_MAX;
    for (guint index = 0; index < after->len; index++) {
        const watch *each = after->pdata[index];
        demand wanted = demand_on(redis, each->primary.endpoint);
        int64_t begin_at = next_confirming(redis, each, wanted);
        int64_t look_at = bz_confirmations_next_look(&each->confirmations);
        due = MIN(MIN(due, next_whole_check(each, wanted)), MIN(begin_at, look_at));
    }
    return due;
}

void *bz_monitor_run(void *context)
{
    bz_redis *redis = context;
    g_autoptr(GHashTable) watches = g_hash_table_new_full(NULL, NULL, NULL, free_watch);
    bz_monitor monitor = {.redis = redis, .started_at = g_get_monotonic_time(), .watches = watches};
    while (!redis->network.closing) {
        int64_t due = take_turn(&monitor);
        pthread_mutex_lock(&redis->lock);
        while (!redis->is_woken && bz_cond_wait_until(&redis->woken, &redis->lock, due)) {
        }
        redis->is_woken = false;
        pthread_mutex_unlock(&redis->lock);
    }
    return NULL;
}

void bz_monitor_stop(bz_redis *redis)
{
    if (!redis->has_monitor) {
        return;
    }
    bz_network_abandon(&redis->network);
    pthread_mutex_lock(&redis->lock);
    bz_monitor_wake(redis);
    pthread_mutex_unlock(&redis->lock);
    pthread_join(redis->monitor, NULL);
}
