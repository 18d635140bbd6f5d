#include "store/sql/burst.h"

#include "base/error.h"
#include "base/process.h"
#include "base/thread.h"
#include "store/sql/tables.h"

#include <assert.h>

enum { SERIALS_AHEAD = 100, BURST_US = 5000, LAST_SERVING_US = 500, SLOTS = 16 };

/* A counter that was asked for lately. Its name's hash picks its slot. */
typedef struct slot {
    char *name;
    uint64_t next; /* the serials that are committed, and not yet issued */
    uint64_t end;
} slot;

typedef struct bz_burst {
    slot slots[SLOTS];
    int64_t yields_at; /* no commit begins in this burst after it */
    bool busy;         /* this round trip came sooner after the last than a commit takes */
    int64_t served_at;
    int64_t commit_began_at;
    int64_t commit_us;
    bool forbidden;

    /* A thread ends a burst whose caller has gone quiet. */
    bz_fork_lock lock; /* guards `ends_at` and `closing` */
    pthread_cond_t changed;
    _Atomic int64_t ends_at; /* 0 between bursts */
    bool closing;
    bool has_thread;
    pthread_t thread;
} bz_burst;

static bool is_under_way(const bz_burst *burst)
{
    return burst->ends_at != 0;
}

static slot *slot_of(bz_burst *burst, const char *name)
{
    return &burst->slots[g_str_hash(name) % SLOTS];
}

static bool is_plain(const bz_reservation *reservation)
{
    return reservation->purpose == BZ_FOR_NUMBERS && !reservation->key;
}

static bool holds_serials(const bz_burst *burst)
{
    for (size_t i = 0; i < SLOTS; i++) {
        if (burst->slots[i].next < burst->slots[i].end) {
            return true;
        }
    }
    return false;
}

/* ---- Ending ---- */

/* Whatever was not written back is skipped. */
static void let_go(bz_sql_store *store)
{
    bz_burst *burst = store->burst;
    for (size_t i = 0; i < SLOTS; i++) {
        burst->slots[i].end = burst->slots[i].next;
    }
    burst->ends_at = 0;
    store->sql->driver->keep_lock(store->sql, false);
}

/* This is the only place where a stored counter goes down, so it goes only from where this process
 * left it. */
static bizid_status write_back(bz_sql_store *store, G_GNUC_UNUSED void *context, bizid_error *error)
{
    BZ_TRY(bz_sql_check_running(store, error));
    for (const slot *held = store->burst->slots; held < store->burst->slots + SLOTS; held++) {
        if (held->next < held->end) {
            bz_sql_run(
                store->sql,
                "UPDATE bizid_counters SET last_serial = ? WHERE name = ? AND last_serial = ?",
                "nsn", held->next, held->name, held->end);
        }
    }
    return BIZID_OK;
}

static void end_burst(bz_sql_store *store, int64_t deadline)
{
    if (is_under_way(store->burst)) {
        if (holds_serials(store->burst)) {
            bz_sql_run_work(store, BZ_SKIP_WORK, write_back, NULL, deadline, NULL);
        }
        let_go(store);
    }
}

static bool is_overdue(const bz_burst *burst)
{
    return is_under_way(burst) && g_get_monotonic_time() >= burst->ends_at;
}

static void *end_quiet_bursts(void *context)
{
    bz_sql_store *store = context;
    bz_burst *burst = store->burst;
    bz_fork_lock_take(&burst->lock);
    while (!burst->closing) {
        int64_t ends_at = burst->ends_at;
        if (ends_at == 0) {
            pthread_cond_wait(&burst->changed, &burst->lock.mutex);
        } else if (!bz_cond_wait_until(&burst->changed, &burst->lock.mutex, ends_at)) {
            bz_fork_lock_release(&burst->lock);
            int64_t deadline = bz_store_deadline(&store->base);
            if (bz_sql_take_turn(store, deadline, NULL) == BIZID_OK) {
                if (is_overdue(burst)) {
                    end_burst(store, deadline);
                }
                bz_sql_leave_turn(store);
            }
            bz_fork_lock_take(&burst->lock);
        }
    }
    bz_fork_lock_release(&burst->lock);
    return NULL;
}

/* Also for a program that exits without closing its store, which must skip nothing either. */
static void end_last_burst(void *context)
{
    bz_sql_store *store = context;
    int64_t deadline = bz_store_deadline(&store->base);
    if (is_under_way(store->burst) && bz_sql_take_turn(store, deadline, NULL) == BIZID_OK) {
        store->burst->forbidden = true;
        end_burst(store, deadline);
        pthread_mutex_unlock(&store->turn); /* the listener has no more use for news */
    }
}

/* The serials stay the parent's, to issue or write back. */
static void leave_burst_to_parent(void *context)
{
    ((bz_sql_store *)context)->burst->ends_at = 0;
}

void bz_burst_open(bz_sql_store *store)
{
    bz_burst *burst = store->burst = g_new0(bz_burst, 1);
    burst->forbidden = store->base.options.one_shot || !store->sql->driver->keep_lock;
    burst->lock = (bz_fork_lock){
        .in_child = leave_burst_to_parent, .at_exit = end_last_burst, .context = store};
    bz_cond_init(&burst->changed);
    bz_fork_lock_init(&burst->lock);
}

void bz_burst_close(bz_sql_store *store)
{
    bz_burst *burst = store->burst;
    bz_fork_lock_take(&burst->lock);
    burst->closing = true;
    pthread_cond_signal(&burst->changed);
    bz_fork_lock_release(&burst->lock);
    if (burst->has_thread) {
        pthread_join(burst->thread, NULL);
    }
    end_last_burst(store);
    bz_fork_lock_destroy(&burst->lock);
    pthread_cond_destroy(&burst->changed);
    for (size_t i = 0; i < SLOTS; i++) {
        g_free(burst->slots[i].name);
    }
    g_free(burst);
}

bizid_status bz_sql_transact(bz_store *base, bz_if_absent if_absent, bz_sql_work *work,
                             void *context, bizid_error *error)
{
    bz_sql_store *store = bz_sql_store_of(base);
    int64_t deadline = bz_store_deadline(base);
    BZ_TRY(bz_sql_take_turn(store, deadline, error));
    end_burst(store, deadline);
    bizid_status status = bz_sql_run_work(store, if_absent, work, context, deadline, error);
    bz_sql_leave_turn(store);
    return status;
}

/* ---- Serving ---- */

bool bz_burst_serve(bz_sql_store *store, bz_reservation *reservation)
{
    bz_burst *burst = store->burst;
    if (!is_under_way(burst) || !is_plain(reservation)) {
        return false;
    }
    const bz_counter_spec *spec = &reservation->counter;
    slot *held = slot_of(burst, spec->name);
    int64_t now = g_get_monotonic_time();
    if (now >= burst->ends_at || held->next < spec->start ||
        held->next + reservation->count > MIN(held->end, spec->end) ||
        g_strcmp0(held->name, spec->name) != 0) {
        return false;
    }
    reservation->status = BIZID_OK;
    reservation->first = held->next;
    reservation->granted = reservation->count;
    held->next += reservation->count;
    burst->served_at = now;
    return true;
}

void bz_burst_before_commit(bz_sql_store *store, int64_t asked_at, int64_t deadline)
{
    bz_burst *burst = store->burst;
    if (g_get_monotonic_time() >= burst->yields_at) {
        end_burst(store, deadline);
    }
    burst->busy = !burst->forbidden && asked_at - burst->served_at < burst->commit_us;
    burst->commit_began_at = g_get_monotonic_time();
}

void bz_burst_take_back(bz_sql_store *store, bz_counter *counter)
{
    slot *held = slot_of(store->burst, counter->name);
    if (held->next < held->end && g_str_equal(held->name, counter->name)) {
        counter->next = counter->next == held->end ? held->next : counter->next;
        held->end = held->next;
    }
}

void bz_burst_take_ahead(bz_sql_store *store, bz_counter *counter, const bz_reservation *last)
{
    bz_burst *burst = store->burst;
    slot *held = slot_of(burst, counter->name);
    if (!burst->busy || !is_plain(last) || last->count > SERIALS_AHEAD || held->next < held->end) {
        return;
    }
    /* A counter that is asked for only once would gain nothing, and cost a write back. */
    if (g_strcmp0(held->name, counter->name) != 0) {
        g_free(held->name);
        held->name = g_strdup(counter->name);
        return;
    }
    if (!burst->has_thread) {
        burst->has_thread = bz_thread_start(&burst->thread, end_quiet_bursts, store);
    }
    if (burst->has_thread) {
        assert(counter->next <= last->counter.end);
        held->next = counter->next;
        held->end = counter->next = MIN(counter->next + SERIALS_AHEAD, last->counter.end);
        store->sql->driver->keep_lock(store->sql, true);
    }
}

void bz_burst_after_commit(bz_sql_store *store, bool committed)
{
    bz_burst *burst = store->burst;
    burst->served_at = g_get_monotonic_time();
    /* Time spent waiting for the lock does not make a quiet caller a busy one. */
    burst->commit_us = MIN(burst->served_at - burst->commit_began_at, BURST_US);
    if (!burst->has_thread) {
        return;
    }
    if (!committed || !holds_serials(burst)) {
        let_go(store);
        return;
    }
    burst->yields_at = is_under_way(burst) ? burst->yields_at : burst->served_at + BURST_US;
    /* The last commit's serials get a moment to be issued, which spares writing them back. */
    bz_fork_lock_take(&burst->lock);
    burst->ends_at = MAX(burst->yields_at, burst->served_at + LAST_SERVING_US);
    pthread_cond_signal(&burst->changed);
    bz_fork_lock_release(&burst->lock);
}
