#include "issue/ids/snowflake_worker.h"

#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>
#include <sched.h>

enum {
    FIRST_SPAN_MS = 4000, /* so that a short-lived program soon frees its slot */
    LONGEST_SPAN_MS = 60000,
    LONGEST_WAIT_MS = 30000,
    IDLE_MS = 300000,
    RETRY_MS = 1000
};

static inline const bizid_options *options_of(const bz_worker *worker)
{
    return &worker->search.runtime->store->options;
}

/* The coarse clock lags by a few milliseconds, which a command that runs after another would show
 * as a lower id. */
static inline int64_t read_clock(const bz_worker *worker)
{
    const bizid_options *options = options_of(worker);
    if (G_UNLIKELY(options->clock || options->one_shot)) {
        return bz_now_ms(options);
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline int64_t ms_of(const bz_worker *worker, uint64_t tick)
{
    const bz_settings *settings = worker->search.settings;
    return settings->epoch_ms + (int64_t)(tick >> settings->bits.sequence);
}

static inline uint64_t tick_of(const bz_worker *worker, int64_t ms)
{
    const bz_settings *settings = worker->search.settings;
    int64_t since = CLAMP(ms - settings->epoch_ms, 0, INT64_C(1) << settings->bits.time);
    return (uint64_t)since << settings->bits.sequence;
}

static inline uint64_t id_of(const bz_worker *worker, uint64_t tick)
{
    const bz_id_bits *bits = &worker->search.settings->bits;
    return bz_id_of_tick(tick, worker->window.slot, bits->worker, bits->sequence);
}

/* From here to install_lease(), the lock is held. */

static void keep_pace_with(bz_worker *worker, int64_t ms)
{
    worker->pace_us = MAX(worker->pace_us, ms * 1000 - g_get_monotonic_time());
}

static inline void note_time(bz_worker *worker, int64_t now_ms)
{
    if (G_UNLIKELY(now_ms != worker->wall_ms)) {
        worker->wall_ms = now_ms;
        keep_pace_with(worker, now_ms);
    }
}

/* When a millisecond comes, by a clock that follows the wall clock forward but never back. */
static int64_t due_at(const bz_worker *worker, int64_t ms)
{
    return ms * 1000 - worker->pace_us;
}

static int64_t lead_ms(const bz_worker *worker, uint64_t tick)
{
    return (due_at(worker, ms_of(worker, tick)) - g_get_monotonic_time()) / 1000;
}

/* A millisecond that the clock opens begins at a random sequence, so that id % n is even. */
static inline uint64_t first_tick(const bz_worker *worker, int64_t now_ms)
{
    uint64_t floor = tick_of(worker, now_ms);
    if (G_LIKELY(worker->next > floor && !worker->unopened)) {
        return worker->next;
    }
    floor = MAX(floor, worker->next);
    uint64_t mixed = (worker->entropy + floor) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return floor + (mixed >> (64 - worker->search.settings->bits.sequence));
}

static inline void use_up_to(bz_worker *worker, uint64_t end)
{
    worker->next = end;
    worker->unopened = false;
    worker->used_at_ms = worker->wall_ms;
}

static int64_t first_unused_ms(const bz_worker *worker)
{
    return worker->next ? ms_of(worker, worker->next - 1) + 1 : 0;
}

static bizid_status check_range(const bz_worker *worker, const char *name, int64_t now_ms,
                                uint64_t count, bizid_error *error)
{
    const bz_settings *settings = worker->search.settings;
    if (now_ms < settings->epoch_ms && worker->next == 0) {
        g_autofree char *epoch = bz_instant_text(settings->epoch_ms, NULL);
        return bz_fail(error, BIZID_INVALID,
                       "%s: its epoch, %s, has not come yet; check this host's clock", name, epoch);
    }
    int64_t end_ms = bz_snowflake_end_ms(settings);
    if (first_tick(worker, now_ms) + count > tick_of(worker, end_ms)) {
        g_autofree char *end = bz_instant_text(end_ms, NULL);
        return bz_fail(error, BIZID_EXHAUSTED,
                       "%s: its layout ran out at %s; check this host's clock, or define a series "
                       "with a later epoch or more time bits in another namespace",
                       name, end);
    }
    return BIZID_OK;
}

/* BIZID_NOT_READY if it needs another lease. A call counts from when it was made, so that a slow
 * store cannot make each lease stale before it is used. */
static bizid_status give_ticks(bz_worker *worker, bz_id_call *waiter)
{
    const bz_call *call = waiter->call;
    const char *name = call->definition->name;
    int64_t asked_ms = waiter->asked_at_ms;
    BZ_TRY(check_range(worker, name, asked_ms, call->count, &waiter->job.error));
    uint64_t tick = first_tick(worker, asked_ms);
    const bz_id_bits *bits = &worker->search.settings->bits;
    if (lead_ms(worker, tick) > BZ_LEAD_MS + MIN(options_of(worker)->timeout_ms, LONGEST_WAIT_MS)) {
        return bz_fail(&waiter->job.error, BIZID_UNAVAILABLE,
                       "%s: ids are asked for faster than the %" PRIu64 " a millisecond that its "
                       "layout gives; slow down, or use more hosts or more sequence bits",
                       name, UINT64_C(1) << bits->sequence);
    }
    if (tick + call->count > worker->end) {
        return BIZID_NOT_READY;
    }
    use_up_to(worker, tick + call->count);
    bz_id_run *ids = &call->batch->ids;
    ids->snowflake.tick = tick;
    ids->snowflake.end = worker->next;
    ids->snowflake.slot = worker->window.slot;
    ids->snowflake.bits = bits->worker << 8 | bits->sequence;
    ids->first_due_at = due_at(worker, ms_of(worker, tick));
    return BIZID_OK;
}

/* Takes the calls that are served, each with its `status`, off the front of the queue. */
static bz_jobs serve_waiting_calls(bz_worker *worker)
{
    bz_jobs served = {0};
    while (worker->waiting.first) {
        bz_job *job = worker->waiting.first;
        job->reservation.status = give_ticks(worker, (bz_id_call *)job);
        if (job->reservation.status == BIZID_NOT_READY) {
            break;
        }
        bz_jobs_push(&served, bz_jobs_pop(&worker->waiting));
    }
    return served;
}

static bool renewal_is_due(const bz_worker *worker)
{
    int64_t position = MAX(worker->wall_ms, first_unused_ms(worker));
    return !options_of(worker)->one_shot && position >= worker->renew_at_ms &&
           position < bz_snowflake_end_ms(worker->search.settings);
}

/* Says whether the caller is to start a search, once it has released the lock. */
static bool plan_search(bz_worker *worker, bool renew)
{
    const bz_id_call *waiter = (bz_id_call *)worker->waiting.first;
    if (worker->searching || !(waiter || (renew && renewal_is_due(worker)))) {
        return false;
    }
    bz_slot_search *search = &worker->search;
    search->held = worker->window;
    /* The clock may have stepped back since the call was made. */
    int64_t now_ms = MAX(worker->wall_ms, waiter ? waiter->asked_at_ms : 0);
    search->from_ms = MAX(now_ms, first_unused_ms(worker));
    /* One more for a random first sequence, and one for what the division drops. */
    search->length_ms =
        waiter ? (int64_t)(waiter->call->count >> search->settings->bits.sequence) + 2 : 0;
    if (!options_of(worker)->one_shot) {
        search->length_ms += worker->span_ms;
    }
    worker->searching = true;
    worker->revoked = false;
    return true;
}

static void install_lease(bz_worker *worker, bz_window found)
{
    bool extends = found.slot == worker->window.slot && found.from_ms == worker->window.end_ms;
    if (!extends) {
        /* Within a millisecond a lower slot would give a lower id. */
        worker->next = tick_of(worker, MAX(first_unused_ms(worker), found.from_ms));
        worker->unopened = true;
    }
    keep_pace_with(worker, worker->search.moved_to_ms);
    worker->window = found;
    worker->end = tick_of(worker, found.end_ms);
    worker->renew_at_ms = found.end_ms - worker->span_ms / 2;
    worker->span_ms = MIN(worker->span_ms * 4, LONGEST_SPAN_MS);
}

static void finish_all(bz_jobs calls, const bizid_error *error)
{
    for (bz_job *job = bz_jobs_pop(&calls); job; job = bz_jobs_pop(&calls)) {
        bool failed = job->reservation.status != BIZID_OK;
        bz_id_call_finish((bz_id_call *)job, !error && failed ? &job->error : error);
    }
}

static void on_searched(bz_slot_search *search, const bizid_error *failure)
{
    bz_worker *worker = (bz_worker *)search;
    int64_t now_ms = read_clock(worker);
    bizid_error error; /* a copy, since the next search may begin as soon as the lock is free */
    pthread_mutex_lock(&worker->lock);
    note_time(worker, now_ms);
    worker->searching = false;
    if (failure) {
        error = *failure;
        worker->renew_at_ms = MAX(now_ms, first_unused_ms(worker)) + RETRY_MS;
    } else if (!worker->revoked) {
        install_lease(worker, search->found);
    }
    bz_jobs served = failure ? bz_jobs_take(&worker->waiting) : serve_waiting_calls(worker);
    bool again = plan_search(worker, false);
    pthread_mutex_unlock(&worker->lock);
    if (again) {
        bz_slot_search_start(search, false);
    }
    finish_all(served, failure ? &error : NULL);
}

bz_worker *bz_worker_new(bz_runtime *runtime, const bz_definition *definition)
{
    bz_worker *worker = g_new0(bz_worker, 1);
    worker->search.runtime = runtime;
    worker->search.settings = &definition->settings;
    worker->search.done = on_searched;
    pthread_mutex_init(&worker->lock, NULL);
    worker->span_ms = FIRST_SPAN_MS;
    worker->pace_us = INT64_MIN / 2;
    worker->entropy = (uint64_t)g_get_monotonic_time() << 24;
    return worker;
}

bool bz_worker_take(bz_worker *worker, uint64_t *id)
{
    int64_t now_ms = read_clock(worker);
    pthread_mutex_lock(&worker->lock);
    note_time(worker, now_ms);
    uint64_t tick = first_tick(worker, now_ms);
    int64_t ms = ms_of(worker, tick);
    bool taken = tick < worker->end && !worker->waiting.first &&
                 (G_LIKELY(ms <= now_ms + BZ_LEAD_MS) || lead_ms(worker, tick) <= BZ_LEAD_MS);
    if (taken) {
        use_up_to(worker, tick + 1);
        *id = id_of(worker, tick);
    }
    bool search = taken && G_UNLIKELY(ms >= worker->renew_at_ms) && plan_search(worker, true);
    pthread_mutex_unlock(&worker->lock);
    if (search) {
        bz_slot_search_start(&worker->search, false);
    }
    return taken;
}

bizid_status bz_worker_peek(bz_worker *worker, const char *name, uint64_t *id, bizid_error *error)
{
    int64_t now_ms = read_clock(worker);
    pthread_mutex_lock(&worker->lock);
    bizid_status status = check_range(worker, name, now_ms, 1, error);
    *id = id_of(worker, first_tick(worker, now_ms));
    pthread_mutex_unlock(&worker->lock);
    return status;
}

void bz_worker_serve(bz_worker *worker, bz_id_call *waiter)
{
    int64_t now_ms = read_clock(worker);
    bool awaited = bz_call_is_awaited(waiter->call);
    waiter->asked_at_ms = now_ms;
    pthread_mutex_lock(&worker->lock);
    note_time(worker, now_ms);
    /* Calls that already wait must be finished by the search, whose end their threads wait for. */
    bool first_in_line = !worker->waiting.first;
    bz_jobs_push(&worker->waiting, &waiter->job);
    bz_jobs served = first_in_line ? serve_waiting_calls(worker) : (bz_jobs){0};
    bool search = plan_search(worker, served.first && waiter->job.reservation.status == BIZID_OK);
    pthread_mutex_unlock(&worker->lock);
    if (search) {
        bz_slot_search_start(&worker->search, awaited && !served.first);
    }
    finish_all(served, NULL);
}

void bz_worker_renew(bz_worker *worker, bool wanted)
{
    int64_t now_ms = read_clock(worker);
    pthread_mutex_lock(&worker->lock);
    note_time(worker, now_ms);
    bool search = plan_search(worker, wanted || now_ms - worker->used_at_ms < IDLE_MS);
    pthread_mutex_unlock(&worker->lock);
    if (search) {
        bz_slot_search_start(&worker->search, false);
    }
}

void bz_worker_revoke(bz_worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->revoked = true;
    worker->window = (bz_window){0};
    worker->end = 0;
    worker->renew_at_ms = 0;
    pthread_mutex_unlock(&worker->lock);
}
