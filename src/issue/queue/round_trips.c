#include "issue/queue/round_trips.h"

#include "base/clock.h"
#include "base/error.h"

/* A job near its deadline must not cut short a trip that others share. */
enum { SHORTEST_TRIP_MS = 100 };

typedef struct trip {
    bz_reservation *reservations[BZ_TRIP_MAX];
    size_t count;
    int64_t deadline;
} trip;

static bz_job **bucket_of(bz_round_trips *trips, const bz_job *job)
{
    return &trips->by_counter[job->hash % BZ_TRIP_BUCKETS];
}

/* Gapless jobs hold their numbers while they wait, so later ones need not wait behind them, and
 * many can share one confirmation. */
static bool keeps_its_place(const bz_job *job)
{
    return job->reservation.purpose != BZ_FOR_LEDGER;
}

static bz_job *latest_for_counter(bz_round_trips *trips, const bz_job *job)
{
    for (bz_job *other = *bucket_of(trips, job); other; other = other->next_in_bucket) {
        if (other->hash == job->hash &&
            strcmp(other->reservation.counter.name, job->reservation.counter.name) == 0) {
            return other;
        }
    }
    return NULL;
}

static void unlist_job(bz_round_trips *trips, const bz_job *job)
{
    bz_job **link = bucket_of(trips, job);
    while (*link != job) {
        link = &(*link)->next_in_bucket;
    }
    *link = job->next_in_bucket;
}

static bool is_mergeable(const bz_job *job)
{
    return !job->alone && !job->reservation.key && job->reservation.purpose == BZ_FOR_NUMBERS;
}

/* Merged jobs share a fate, so their deadlines must be close. */
static bool can_merge(const bz_job *leading, const bz_job *job)
{
    const bz_counter_spec *a = &leading->reservation.counter;
    const bz_counter_spec *b = &job->reservation.counter;
    return is_mergeable(leading) && is_mergeable(job) && a->start == b->start && a->end == b->end &&
           a->keep_days == b->keep_days && a->groups == b->groups &&
           leading->reservation.count + job->own_count <= BZ_RESERVE_MAX &&
           job->retry.deadline - leading->retry.deadline <
               (leading->retry.deadline - leading->retry.began) / 16;
}

static void add_to_trip(trip *next, bz_job *job)
{
    job->reservation.error = &job->error;
    next->reservations[next->count++] = &job->reservation;
    next->deadline = MIN(next->deadline, job->retry.deadline);
}

static void admit_job(bz_round_trips *trips, trip *next, bz_job *job)
{
    job->own_count = job->reservation.count;
    if (!keeps_its_place(job)) {
        add_to_trip(next, job);
        return;
    }
    bz_job *earlier = latest_for_counter(trips, job);
    if (earlier && earlier->waiting) {
        bz_jobs_push(&earlier->behind, job);
    } else if (earlier && can_merge(earlier, job)) {
        bz_jobs_push(&earlier->merged, job);
        earlier->reservation.count += job->own_count;
        earlier->reservation.least = earlier->reservation.count;
    } else {
        job->next_in_bucket = *bucket_of(trips, job);
        *bucket_of(trips, job) = job;
        add_to_trip(next, job);
    }
}

static void wait_until(bz_round_trips *trips, bz_job *job, int64_t due_at)
{
    if (!trips->waiting.first) {
        trips->next_due_at = trips->next_deadline = INT64_MAX;
    }
    trips->next_due_at = MIN(trips->next_due_at, due_at);
    trips->next_deadline = MIN(trips->next_deadline, job->retry.deadline);
    job->waiting = true;
    job->due_at = due_at;
    bz_jobs_push(&trips->waiting, job);
}

static void move_due_jobs(bz_round_trips *trips, bool progressed, int64_t now)
{
    if (!progressed && now < trips->next_due_at) {
        return;
    }
    bz_jobs all = bz_jobs_take(&trips->waiting);
    for (bz_job *job = bz_jobs_pop(&all); job; job = bz_jobs_pop(&all)) {
        if (progressed || job->due_at <= now) {
            bz_jobs_push(&trips->due, job);
        } else {
            wait_until(trips, job, job->due_at);
        }
    }
}

static void forget_results(bz_reservation *reservation)
{
    g_clear_pointer(&reservation->earlier_details, g_free);
    reservation->ticket = (bz_ticket){0};
    reservation->status = BIZID_OK;
    reservation->first = 0;
    reservation->granted = 0;
}

/* Says whether the job now waits to go again. */
static bool postpone_job(bz_round_trips *trips, bz_job *job)
{
    bz_reservation *reservation = &job->reservation;
    if (bz_retry_schedule(&job->retry, trips->breaker, reservation->part, reservation->status)) {
        forget_results(reservation);
        wait_until(trips, job, job->retry.next_at);
        return true;
    }
    if (reservation->status != BIZID_NOT_READY) {
        return false;
    }
    if (g_get_monotonic_time() < job->retry.deadline) {
        wait_until(trips, job, job->retry.deadline);
        return true;
    }
    reservation->status = bz_fail(&job->error, BIZID_UNAVAILABLE, "gave up after %u ms: %s",
                                  trips->backend->options.timeout_ms, job->error.message);
    return false;
}

/* The sum did not fit, but some of its parts may. */
static void split_job(bz_job *leading, bz_jobs *again)
{
    forget_results(&leading->reservation);
    leading->reservation.count = leading->reservation.least = leading->own_count;
    leading->waiting = false;
    bz_jobs parts = {0};
    bz_jobs_push(&parts, leading);
    bz_jobs_append(&parts, bz_jobs_take(&leading->merged));
    for (bz_job *job = parts.first; job; job = job->next) {
        job->alone = true;
    }
    bz_jobs_append(again, parts);
}

static void share_serials(bz_job *leading, bz_jobs *finished)
{
    bz_reservation *whole = &leading->reservation;
    uint64_t next = whole->first + leading->own_count;
    for (bz_job *job = leading->merged.first; job; job = job->next) {
        job->reservation.status = whole->status;
        job->reservation.first = next;
        job->reservation.granted = job->own_count;
        job->reservation.error = &job->error;
        next += job->own_count;
        if (whole->status != BIZID_OK) {
            job->error = leading->error;
        }
    }
    if (leading->merged.first) {
        whole->count = whole->granted = leading->own_count;
    }
    bz_jobs_push(finished, leading);
    bz_jobs_append(finished, bz_jobs_take(&leading->merged));
}

static void finish_trip(bz_round_trips *trips, const trip *made)
{
    bz_jobs again = {0};
    bz_jobs finished = {0};
    for (size_t i = 0; i < made->count; i++) {
        bz_job *job = (bz_job *)made->reservations[i];
        if (postpone_job(trips, job)) {
            continue;
        }
        if (keeps_its_place(job)) {
            unlist_job(trips, job);
        }
        if (job->reservation.status == BIZID_EXHAUSTED && job->merged.first) {
            split_job(job, &again);
        } else {
            share_serials(job, &finished);
        }
        bz_jobs_append(&again, bz_jobs_take(&job->behind));
    }
    bz_jobs_append(&again, trips->fresh);
    trips->fresh = again;
    for (bz_job *job = bz_jobs_pop(&finished); job; job = bz_jobs_pop(&finished)) {
        job->done(job);
    }
}

int64_t bz_round_trips_step(bz_round_trips *trips, bool progressed)
{
    int64_t now = g_get_monotonic_time();
    move_due_jobs(trips, progressed, now);

    trip next;
    next.count = 0;
    /* A trip that hangs must not keep the jobs that stay behind past their own time-outs. */
    next.deadline = trips->waiting.first ? trips->next_deadline : INT64_MAX;
    while (next.count < BZ_TRIP_MAX && trips->due.first) {
        add_to_trip(&next, bz_jobs_pop(&trips->due));
    }
    while (next.count < BZ_TRIP_MAX && trips->fresh.first) {
        admit_job(trips, &next, bz_jobs_pop(&trips->fresh));
    }
    if (next.count == 0) {
        return 0;
    }
    bz_store *backend = trips->backend;
    int64_t shortest = (int64_t)MIN(backend->options.timeout_ms, SHORTEST_TRIP_MS) * 1000;
    atomic_fetch_add_explicit(&trips->made, 1, memory_order_relaxed);
    backend->ops->reserve(backend, next.reservations, next.count, bz_now_ms(&backend->options),
                          MAX(next.deadline, now + shortest));
    int64_t took_us = g_get_monotonic_time() - now;
    finish_trip(trips, &next);
    return took_us;
}
