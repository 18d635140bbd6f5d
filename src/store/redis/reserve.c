/* Reservations: one call of the reserving script for all of them, or on a Cluster one a shard. */
#include "base/clock.h"
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"
#include "store/redis/packing.h"
#include "store/redis/safety/disk.h"

#include <string.h>

enum {
    LAST_DAY = 999999,
    SIGN_EVERY_US = 10000000,
    CALL_WEIGHT = 64,
    ENTRIES_IN_A_WEIGHT = 8,
    FURTHER_CALLS = 32,
    CALLS_MAX = BZ_SHARDS + FURTHER_CALLS
};

typedef struct item {
    bz_reservation *reservation;
    bz_seen seen; /* its shard, when it was packed */
    bool signs;
    bz_script_call *call;
    bz_answer got;
} item;

/* Buffers that are kept from call to call. */
typedef struct bz_reserver {
    pthread_mutex_t lock;
    item *items;
    size_t item_count;
    size_t item_room;
    bool was_lone;

    size_t call_count;
    size_t weights[CALLS_MAX];
    size_t read[CALLS_MAX]; /* bytes of each reply */
    bz_script_call calls[CALLS_MAX];
} bz_reserver;

bz_reserver *bz_reserver_new(void)
{
    bz_reserver *reserver = g_new0(bz_reserver, 1);
    pthread_mutex_init(&reserver->lock, NULL);
    return reserver;
}

void bz_reserver_free(bz_reserver *reserver)
{
    for (size_t index = 0; index < CALLS_MAX; index++) {
        bz_script_call_clear(&reserver->calls[index]);
    }
    g_free(reserver->items);
    g_free(reserver);
}

/* A long trip is split into several calls, so that no script holds Redis for long. There is always
 * room left for one call a shard. */
static bz_script_call *call_for(bz_redis *redis, unsigned shard)
{
    bz_reserver *reserver = redis->reserver;
    for (size_t index = reserver->call_count; index-- > 0;) {
        if (redis->network.address.deployment != BZ_CLUSTER ||
            reserver->calls[index].shard == shard) {
            if (reserver->weights[index] < CALL_WEIGHT || reserver->call_count >= FURTHER_CALLS) {
                return &reserver->calls[index];
            }
            break;
        }
    }
    reserver->weights[reserver->call_count] = reserver->read[reserver->call_count] = 0;
    bz_script_call_reset(&reserver->calls[reserver->call_count], shard);
    return &reserver->calls[reserver->call_count++];
}

/* By the longest that it may take. Gapless ones share their counter's work, and splitting them
 * would cost another sync. */
static size_t weight_of(const bz_reservation *reservation)
{
    return reservation->purpose == BZ_FOR_LEDGER ? 1 + reservation->count / ENTRIES_IN_A_WEIGHT : 2;
}

static void wait_with(bz_redis *redis, bz_reservation *reservation, bz_ticket ticket)
{
    reservation->ticket = ticket;
    reservation->status = bz_fail(reservation->error, BIZID_NOT_READY,
                                  "Redis at %s did not confirm in time", redis->store.address);
}

/* Whether the reservation has to go to the server. If not, it has its status. */
static bool must_send(bz_redis *redis, bz_reservation *reservation)
{
    reservation->part = bz_placement(reservation->counter.name);
    const bz_shard *shard = &redis->shards[reservation->part];
    if (reservation->ticket.count == 0) {
        reservation->earlier_details = NULL;
    }
    reservation->status =
        reservation->purpose == BZ_FOR_LEDGER && shard->forks
            ? bz_refuse_gapless(redis->store.address, reservation->error)
            : bz_shard_admit(redis, reservation->part, &reservation->ticket, reservation->error);
    if (reservation->status == BIZID_NOT_READY) {
        return false;
    }
    bool held = reservation->status == BIZID_OK && reservation->ticket.holds_numbers;
    if (reservation->status == BIZID_OK && !held &&
        redis->recoveries_compared != redis->recoveries_heard) {
        wait_with(redis, reservation, bz_shard_want_checking(redis, reservation->part));
        return false;
    }
    reservation->ticket = (bz_ticket){0};
    if (!held) {
        g_clear_pointer(&reservation->earlier_details, g_free);
    }
    return !held && reservation->status == BIZID_OK;
}

static void plan_calls(bz_redis *redis, bz_reservation *const *reservations, size_t count,
                       int64_t now_ms)
{
    bz_reserver *reserver = redis->reserver;
    if (count > reserver->item_room) {
        reserver->item_room = count;
        reserver->items = g_renew(item, reserver->items, count);
    }
    item *items = reserver->items;
    reserver->call_count = reserver->item_count = 0;
    int64_t now = g_get_monotonic_time();
    pthread_mutex_lock(&redis->lock);
    bz_monitor_start_if_running(redis);
    for (size_t index = 0; index < count; index++) {
        if (must_send(redis, reservations[index])) {
            unsigned shard = reservations[index]->part;
            item *each = &items[reserver->item_count++];
            each->reservation = reservations[index];
            each->seen = redis->memory.shards[shard];
            each->signs = now >= redis->shards[shard].sign_at;
            each->call = call_for(redis, shard);
            reserver->weights[each->call - reserver->calls] += weight_of(reservations[index]);
            bz_ask_pack(each->call, &redis->shards[shard], &each->seen,
                        each->signs ? redis->machine : "", each->reservation, now_ms);
        }
    }
    pthread_mutex_unlock(&redis->lock);
    for (const item *each = items; each < items + reserver->item_count; each++) {
        const bz_reservation *reservation = each->reservation;
        if (reservation->purpose == BZ_FOR_LEDGER || reservation->key) {
            bz_script_call_add_key(each->call, redis->shards[reservation->part].key,
                                   reservation->purpose == BZ_FOR_LEDGER ? ":ledger" : ":keys");
        }
    }
}

static void take_answer(bz_redis *redis, const item *each)
{
    bz_reservation *reservation = each->reservation;
    const bz_answer *got = &each->got;
    unsigned shard = reservation->part;
    bz_shard_note_counts(redis, shard, &each->seen, got->count, got->confirmed);
    if (each->signs && got->outcome) {
        bz_shard_note_visit(redis, shard, &each->seen, got->count);
        redis->shards[shard].sign_at = g_get_monotonic_time() + SIGN_EVERY_US;
    }
    reservation->first = got->first;
    reservation->granted = got->granted;
    switch (got->outcome) {
    case BZ_ANSWER_ISSUED:
    case BZ_ANSWER_REPLAYED:
    case BZ_ANSWER_WAIT:
        break;
    case BZ_ANSWER_EXHAUSTED:
        reservation->status = BIZID_EXHAUSTED;
        return;
    case BZ_ANSWER_PRUNED:
        reservation->status = bz_fail_pruned(reservation->error);
        return;
    case BZ_ANSWER_GAPLESS:
        reservation->status = bz_fail_gapless(reservation->error);
        return;
    default:
        wait_with(redis, reservation, bz_shard_want_checking(redis, shard));
        return;
    }
    reservation->earlier_details =
        got->outcome == BZ_ANSWER_REPLAYED ? g_strdup(got->details) : NULL;
    if (got->wait_for > got->confirmed) {
        bz_ticket ticket =
            bz_shard_want_confirming(redis, shard, &each->seen, got->wait_for, BZ_NOW);
        ticket.holds_numbers = got->outcome != BZ_ANSWER_WAIT;
        wait_with(redis, reservation, ticket);
    } else if (got->wishes & (BZ_WISH_CONFIRM_NOW | BZ_WISH_CONFIRM_SOON)) {
        bz_shard_want_confirming(redis, shard, &each->seen, got->count,
                                 got->wishes & BZ_WISH_CONFIRM_NOW ? BZ_NOW : BZ_SOON);
    }
}

static bizid_status write_head_starts(bz_redis *redis, const bz_counter_spec *counter,
                                      int64_t now_ms, int64_t deadline, bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(
        counter->many_stems ? BZ_ALL_SHARDS : UINT64_C(1) << bz_placement(counter->name), false);
    json_t *ask =
        json_pack("{ss si so sI sI si sI}", "groups", counter->groups, "period", counter->period,
                  "start", bz_script_serial(counter->start), "head_start",
                  (json_int_t)counter->head_start, "ends_ms", (json_int_t)counter->ends_at_ms,
                  "keep", (int)counter->keep_days, "now_ms", (json_int_t)now_ms);
    BZ_TRY(bz_operate_round(redis, (bz_operation){.name = "head_start", .ask = ask}, &round,
                            deadline, error));
    return bz_confirm_round(redis, &round, BZ_SOON, error);
}

bizid_status bz_redis_head_start(bz_store *store, const bz_counter_spec *counter,
                                 bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    int64_t deadline = bz_store_deadline(&redis->store);
    BZ_TRY(bz_shard_await(redis, bz_placement(counter->name), &(bz_ticket){0}, deadline, error));
    return write_head_starts(redis, counter, bz_now_ms(&store->options), deadline, error);
}

/* Where each write is synced before its reply and there is no replica, the reply is the
 * confirmation. Settings can change at any time, so they are checked after it. */
static void take_replies_as_confirmed(bz_redis *redis, item *items, const item *end)
{
    bz_endpoint *checked = NULL;
    bz_disk disk = BZ_DISK_NONE;
    for (item *each = items; each < end; each++) {
        if (!(each->got.wishes & BZ_WISH_IMMEDIATE)) {
            continue;
        }
        if (each->call->endpoint != checked) {
            checked = each->call->endpoint;
            disk = BZ_DISK_NONE;
            bz_disk_find(&redis->network, checked, &disk, NULL);
        }
        each->got.confirmed = disk == BZ_DISK_STRICT ? each->got.count : each->got.confirmed;
    }
}

static void make_trip(bz_redis *redis, bz_reservation *const *reservations, size_t count,
                      int64_t now_ms, int64_t deadline)
{
    bz_reserver *reserver = redis->reserver;
    /* In a crowd of callers, a lone trip comes between two full ones. */
    bool lone = count == 1 && reservations[0]->count == 1;
    bool watched = lone && reserver->was_lone;
    reserver->was_lone = lone;
    plan_calls(redis, reservations, count, now_ms);
    reserver->calls[0].lone = watched;
    bz_script_run(redis, BZ_RESERVE_SCRIPT, reserver->calls, reserver->call_count, deadline);
}

void bz_redis_reserve(bz_store *store, bz_reservation *const *reservations, size_t count,
                      int64_t now_ms, int64_t deadline)
{
    bz_redis *redis = bz_redis_of(store);
    bz_reserver *reserver = redis->reserver;
    store->writes = true;
    now_ms = CLAMP(now_ms, 0, LAST_DAY * BZ_DAY_MS);
    bizid_error cause;
    if (bz_redis_compare_after_recovery(redis, &cause) != BIZID_OK) {
        for (size_t index = 0; index < count; index++) {
            bz_reservation *reservation = reservations[index];
            reservation->status = bz_fail(reservation->error, cause.status, "%s", cause.message);
        }
        return;
    }
    pthread_mutex_lock(&reserver->lock);
    make_trip(redis, reservations, count, now_ms, deadline);

    item *items = reserver->items;
    const item *end = items + reserver->item_count;
    for (item *each = items; each < end; each++) {
        each->got =
            bz_answer_unpack(each->call->reply, &reserver->read[each->call - reserver->calls],
                             each->reservation->count);
        /* Before any confirmation is asked for, so that one serves for every shard. */
        if (each->got.wishes & BZ_WISH_HEAD_STARTS && each->reservation->counter.many_stems) {
            write_head_starts(redis, &each->reservation->counter, now_ms, deadline, NULL);
        }
    }
    take_replies_as_confirmed(redis, items, end);

    pthread_mutex_lock(&redis->lock);
    for (const item *each = items; each < end; each++) {
        const bizid_error *failure = &each->call->error;
        if (each->call->reply) {
            take_answer(redis, each);
        } else {
            each->reservation->status =
                bz_fail(each->reservation->error, failure->status, "%s", failure->message);
        }
    }
    pthread_mutex_unlock(&redis->lock);
    pthread_mutex_unlock(&reserver->lock);
}
