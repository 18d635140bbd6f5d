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
    BREATH_US = 10000,         /* between visits that callers ask for */
    RUNNING_AFTER_US = 1000000 /* a host that is gone sooner takes no lease */
};

typedef struct ward {
    bz_primary primary;
    bz_confirmation confirmation;
    int64_t visited_at;
    int64_t tick_at;
    bool deferred; /* a fork that can wait, until the next tick */
} ward;

typedef struct bz_steward {
    bz_redis *redis;
    pthread_t thread;
    pthread_cond_t woken;
    bool is_woken;
    bool identified;
    int64_t started_at;
    int64_t attended_at;
    int64_t saved_at;
    GHashTable *wards; /* by endpoint */
} bz_steward;

/* What callers want of one primary. */
typedef struct demand {
    bool tending;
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
            sum.tending = sum.tending || state->tend_asked_at > state->tended_at;
            sum.away = sum.away || state->trouble.status == BIZID_UNAVAILABLE;
            sum.troubled = sum.troubled || state->trouble.status != BIZID_OK;
            sum.urgency = MAX(sum.urgency, state->urgency);
        }
    }
    pthread_mutex_unlock(&redis->lock);
    return sum;
}

static void free_ward(void *item)
{
    json_decref(((ward *)item)->primary.roll);
    g_free(item);
}

/* One for each server that holds a shard. While none is known, there is one with no endpoint. */
static GPtrArray *current_wards(bz_steward *steward)
{
    GPtrArray *wards = g_ptr_array_new();
    pthread_mutex_lock(&steward->redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_endpoint *endpoint = bz_shard_primary(steward->redis, shard);
        ward *found = g_hash_table_lookup(steward->wards, endpoint);
        if (!found) {
            found = g_new0(ward, 1);
            found->primary.endpoint = endpoint;
            found->primary.roll = json_object();
            g_hash_table_insert(steward->wards, endpoint, found);
        }
        if (!g_ptr_array_find(wards, found, NULL)) {
            g_ptr_array_add(wards, found);
        }
    }
    pthread_mutex_unlock(&steward->redis->lock);
    return wards;
}

static int64_t next_whole_visit(const ward *each, demand wanted)
{
    int64_t pause = wanted.tending                                 ? BREATH_US
                    : wanted.away                                  ? PROBE_US
                    : wanted.troubled || each->confirmation.active ? WATCHFUL_TICK_US
                                                                   : TICK_US;
    return MIN(each->tick_at, each->visited_at + pause);
}

/* When a confirmation next needs attention, or should begin. */
static int64_t next_confirming(const ward *each, demand wanted)
{
    bool begins = !wanted.away && wanted.urgency > (each->deferred ? BZ_SOON : BZ_UNHURRIED);
    return each->confirmation.active || begins ? each->confirmation.look_at : INT64_MAX;
}

/* One turn of the loop. The others are polled at most once in it, and only if a visit needs it. */
typedef struct turn {
    bz_steward *steward;
    bz_topology topology;
    bool polled;
    bool leasing;
} turn;

static bizid_status poll_others(turn *now, bizid_error *error)
{
    bz_redis *redis = now->steward->redis;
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

static bizid_status visit(turn *now, ward *each, demand wanted, bool only_wanted)
{
    bz_steward *steward = now->steward;
    bz_redis *redis = steward->redis;
    bz_primary *primary = &each->primary;
    int64_t since = g_get_monotonic_time();
    if (!only_wanted) {
        each->visited_at = since;
        each->deferred = false;
        each->tick_at = now->leasing || redis->store.options.one_shot
                            ? since + CLAMP(primary->lease_ms * 1000 / TICKS_PER_LEASE,
                                            WATCHFUL_TICK_US, TICK_US)
                            : steward->started_at + RUNNING_AFTER_US;
    }
    bizid_error error;
    bizid_status status = BIZID_OK;
    bz_layout layout = redis->network.address.layout;
    bool doubtful = !primary->calm || wanted.tending || wanted.away || layout == BZ_SENTINEL ||
                    (layout == BZ_CLUSTER && !only_wanted);
    if (doubtful && !now->polled) {
        status = poll_others(now, &error);
    }
    if (!primary->endpoint) {
        if (status != BIZID_OK) {
            bz_note_failure(redis, NULL, since, &error);
        }
        return BIZID_UNAVAILABLE;
    }
    if (!steward->identified) {
        steward->identified = bz_identify(redis, &error) == BIZID_OK;
        if (!steward->identified) {
            bz_note_failure(redis, NULL, since, &error);
            return error.status;
        }
    }
    return bz_tend(redis, primary, doubtful ? &now->topology : NULL, now->leasing, only_wanted,
                   &error);
}

/* Under Sentinel the primary may have been replaced and brought back while a replica was awaited.
 * Only the epoch shows that, so a confirmation ends with another visit. */
static void finish_confirming(turn *now, ward *each, demand wanted)
{
    bz_redis *redis = now->steward->redis;
    bz_confirmation *confirmation = &each->confirmation;
    if (redis->network.address.layout == BZ_SENTINEL) {
        now->polled = false;
        bool visited = visit(now, each, wanted, true) == BIZID_OK;
        if (!visited || !each->primary.last.named) {
            confirmation->look_at = g_get_monotonic_time() + PROBE_US;
            bizid_error cause;
            bz_error_set(&cause, BIZID_NOT_READY, "Sentinel does not vouch for the primary: %s",
                         now->topology.doubt.message);
            bz_confirmation_delay(redis, &each->primary, confirmation, &cause);
            return;
        }
    }
    bz_confirmation_mark(redis, &each->primary, confirmation);
}

/* Returns whether a waiting caller may now get further. */
static bool look_after(turn *now, ward *each)
{
    bz_redis *redis = now->steward->redis;
    bz_confirmation *confirmation = &each->confirmation;
    demand wanted = demand_on(redis, each->primary.endpoint);
    bool whole = g_get_monotonic_time() >= next_whole_visit(each, wanted);
    bool begins = !confirmation->active && g_get_monotonic_time() >= next_confirming(each, wanted);
    bool was_away = wanted.away;
    bool was_active = confirmation->active;
    if (whole || begins) {
        bool visited = visit(now, each, wanted, !whole) == BIZID_OK;
        wanted = demand_on(redis, each->primary.endpoint);
        bool restamped = each->primary.last.stamp != confirmation->of.stamp;
        if (visited && (restamped || wanted.urgency == BZ_UNHURRIED)) {
            confirmation->active = false;
            confirmation->look_at = 0;
        }
        if (!visited && !confirmation->active) {
            confirmation->look_at = g_get_monotonic_time() + PROBE_US;
        }
        if (visited && !confirmation->active && wanted.urgency != BZ_UNHURRIED &&
            g_get_monotonic_time() >= confirmation->look_at) {
            bz_confirmation_begin(confirmation, &each->primary, wanted.urgency);
            each->deferred = !confirmation->active;
        }
    }
    if (confirmation->active && g_get_monotonic_time() >= confirmation->look_at &&
        bz_confirmation_is_held(redis, &each->primary, confirmation)) {
        finish_confirming(now, each, wanted);
    }
    return ((whole || begins) && !(was_away && wanted.away)) || was_active != confirmation->active;
}

/* So that the last host to leave knows that it is the last. */
static void attend(bz_steward *steward, const GPtrArray *wards)
{
    for (guint index = 0; index < wards->len; index++) {
        const bz_primary *primary = &((const ward *)wards->pdata[index])->primary;
        int64_t now = g_get_monotonic_time();
        if (json_object_size(primary->roll) > 0 && primary->calm &&
            now - steward->attended_at > primary->lease_ms * 1000 / TICKS_PER_LEASE) {
            steward->attended_at = now;
            g_auto(bz_round) round = bz_round_of(0, true);
            bz_operate_round(steward->redis, (bz_operation){.name = "attend", .also = ":hosts"},
                             &round, bz_network_deadline(&steward->redis->network), NULL);
        }
    }
}

static void save_memory(bz_steward *steward)
{
    bizid_error error;
    int64_t now = g_get_monotonic_time();
    if (now - steward->saved_at >= PROBE_US) {
        steward->saved_at = now;
        bool saved = bz_redis_save_memory(steward->redis, &error) == BIZID_OK;
        if (!saved) {
            bz_store_log(&steward->redis->store, BIZID_LOG_WARNING, "%s", error.message);
            steward->saved_at += INT64_C(60) * G_USEC_PER_SEC;
        }
    }
}

/* Returns when the next is due. */
static int64_t take_turn(bz_steward *steward)
{
    bz_redis *redis = steward->redis;
    turn now = {.steward = steward,
                .leasing = !redis->store.options.one_shot && !redis->leaving &&
                           g_get_monotonic_time() - steward->started_at >= RUNNING_AFTER_US};
    g_autoptr(GPtrArray) wards = current_wards(steward);
    for (guint index = 0; index < wards->len; index++) {
        bool progressed = look_after(&now, wards->pdata[index]);
        pthread_mutex_lock(&redis->lock);
        pthread_cond_broadcast(&redis->changed);
        pthread_mutex_unlock(&redis->lock);
        if (progressed) {
            redis->store.listener.progress(redis->store.listener.context);
        }
    }
    bz_topology_clear(&now.topology);
    if (now.leasing) {
        attend(steward, wards);
    }
    save_memory(steward);

    g_autoptr(GPtrArray) after = current_wards(steward);
    int64_t due = INT64_MAX;
    for (guint index = 0; index < after->len; index++) {
        const ward *each = after->pdata[index];
        demand wanted = demand_on(redis, each->primary.endpoint);
        due = MIN(due, MIN(next_whole_visit(each, wanted), next_confirming(each, wanted)));
    }
    return due;
}

static void *serve(void *context)
{
    bz_steward *steward = context;
    bz_redis *redis = steward->redis;
    while (!redis->network.closing) {
        int64_t due = take_turn(steward);
        pthread_mutex_lock(&redis->lock);
        while (!steward->is_woken && bz_cond_wait_until(&steward->woken, &redis->lock, due)) {
        }
        steward->is_woken = false;
        pthread_mutex_unlock(&redis->lock);
    }
    return NULL;
}

static void free_steward(bz_steward *steward)
{
    g_hash_table_unref(steward->wards);
    pthread_cond_destroy(&steward->woken);
    g_free(steward);
}

static void start(bz_redis *redis)
{
    bz_steward *steward = g_new(bz_steward, 1);
    *steward = (bz_steward){.redis = redis,
                            .started_at = g_get_monotonic_time(),
                            .wards = g_hash_table_new_full(NULL, NULL, NULL, free_ward)};
    bz_cond_init(&steward->woken);
    if (bz_thread_start(&steward->thread, serve, steward)) {
        redis->steward = steward;
    } else {
        free_steward(steward);
    }
}

void bz_steward_start_if_running(bz_redis *redis)
{
    if (!redis->steward && !redis->store.options.one_shot) {
        start(redis);
    }
}

void bz_steward_wake(bz_redis *redis)
{
    if (!redis->steward) {
        start(redis);
    }
    if (redis->steward) {
        redis->steward->is_woken = true;
        pthread_cond_signal(&redis->steward->woken);
    }
}

void bz_steward_stop(bz_redis *redis)
{
    if (!redis->steward) {
        return;
    }
    bz_network_abandon(&redis->network);
    pthread_mutex_lock(&redis->lock);
    bz_steward_wake(redis);
    pthread_mutex_unlock(&redis->lock);
    pthread_join(redis->steward->thread, NULL);
    free_steward(g_steal_pointer(&redis->steward));
}
