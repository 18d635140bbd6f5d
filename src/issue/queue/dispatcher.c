#include "issue/queue/dispatcher.h"

#include "base/thread.h"
#include "issue/queue/round_trips.h"

#include <sched.h>

/* Where threads outnumber cores, a round trip is often over once the others have had a turn, and
 * a yield costs much less than a sleep and the system call that ends it: 50 callers on a local
 * Redis get half as many numbers again. A disk or a network takes too long for that. */
enum { YIELDS_BEFORE_SLEEP = 16, BRISK_STEP_US = 600, LONG_STEP_US = 4800, STEPS_AVERAGED = 8 };

typedef enum leader { NOBODY, CALLER, WORKER } leader;

struct bz_dispatcher {
    pthread_mutex_t lock;
    bz_jobs queue;
    bool progressed;
    _Atomic leader leader;
    bool leader_sleeps;
    int64_t step_us;          /* a running mean */
    pthread_cond_t news;      /* for the leader */
    pthread_cond_t appointed; /* for the worker */
    pthread_t worker;
    bool has_worker;
    bool closing;
    bz_round_trips trips; /* the leader's alone */
};

bz_dispatcher *bz_dispatcher_new(bz_store *backend, bz_breaker *breaker)
{
    bz_dispatcher *dispatcher = g_new0(bz_dispatcher, 1);
    pthread_mutex_init(&dispatcher->lock, NULL);
    bz_cond_init(&dispatcher->news);
    bz_cond_init(&dispatcher->appointed);
    dispatcher->trips.backend = backend;
    dispatcher->trips.breaker = breaker;
    return dispatcher;
}

static bool has_work(const bz_dispatcher *dispatcher)
{
    return dispatcher->queue.first || bz_round_trips_ready(&dispatcher->trips) ||
           dispatcher->trips.waiting.first;
}

/* Sleeps if nothing is ready, then takes one step. The lock is held before and after. */
static void lead_once(bz_dispatcher *dispatcher)
{
    bz_round_trips *trips = &dispatcher->trips;
    if (!dispatcher->queue.first && !dispatcher->progressed && !bz_round_trips_ready(trips)) {
        dispatcher->leader_sleeps = true;
        if (trips->waiting.first) {
            bz_cond_wait_until(&dispatcher->news, &dispatcher->lock, trips->next_due_at);
        } else {
            pthread_cond_wait(&dispatcher->news, &dispatcher->lock);
        }
        dispatcher->leader_sleeps = false;
    }
    /* Progress from here on sets the flag again, so a job that this step parks cannot miss it. */
    bool progressed = dispatcher->progressed;
    dispatcher->progressed = false;
    bz_jobs_append(&trips->fresh, bz_jobs_take(&dispatcher->queue));
    pthread_mutex_unlock(&dispatcher->lock);
    int64_t took_us = bz_round_trips_step(trips, progressed);
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->step_us += (MIN(took_us, LONG_STEP_US) - dispatcher->step_us) / STEPS_AVERAGED;
}

static void lead_to_the_end(bz_dispatcher *dispatcher)
{
    while (has_work(dispatcher)) {
        lead_once(dispatcher);
    }
    dispatcher->leader = NOBODY;
}

static void *work(void *argument)
{
    bz_dispatcher *dispatcher = argument;
    pthread_mutex_lock(&dispatcher->lock);
    while (dispatcher->leader == WORKER || !dispatcher->closing) {
        if (dispatcher->leader == WORKER) {
            lead_to_the_end(dispatcher);
        } else {
            pthread_cond_wait(&dispatcher->appointed, &dispatcher->lock);
            /* On a shared core, whoever is submitting gets to finish, and the trip carries more. */
            pthread_mutex_unlock(&dispatcher->lock);
            sched_yield();
            pthread_mutex_lock(&dispatcher->lock);
        }
    }
    pthread_mutex_unlock(&dispatcher->lock);
    return NULL;
}

/* Releases the lock. Where no thread can be started, this one does the work. */
static void hand_over(bz_dispatcher *dispatcher)
{
    if (!dispatcher->has_worker) {
        dispatcher->has_worker = bz_thread_start(&dispatcher->worker, work, dispatcher);
    }
    dispatcher->leader = dispatcher->has_worker ? WORKER : CALLER;
    if (!dispatcher->has_worker) {
        lead_to_the_end(dispatcher);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    pthread_cond_signal(&dispatcher->appointed);
}

/* Releases the lock. */
static void tell_leader(bz_dispatcher *dispatcher)
{
    bool sleeps = dispatcher->leader_sleeps;
    dispatcher->leader_sleeps = false;
    pthread_mutex_unlock(&dispatcher->lock);
    if (sleeps) {
        pthread_cond_signal(&dispatcher->news);
    }
}

void bz_dispatch(bz_dispatcher *dispatcher, bz_job *job, bool awaited)
{
    pthread_mutex_lock(&dispatcher->lock);
    bz_jobs_push(&dispatcher->queue, job);
    if (dispatcher->leader == NOBODY && !awaited) {
        hand_over(dispatcher);
    } else {
        tell_leader(dispatcher);
    }
}

void bz_dispatcher_progress(bz_dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->progressed = true;
    tell_leader(dispatcher);
}

static void follow(sem_t *finished, bool brisk)
{
    for (int i = 0; brisk && i < YIELDS_BEFORE_SLEEP; i++) {
        if (sem_trywait(finished) == 0) {
            return;
        }
        sched_yield();
    }
    while (sem_wait(finished) != 0) {
        /* a signal handler ran */
    }
}

void bz_dispatcher_await(bz_dispatcher *dispatcher, sem_t *finished)
{
    pthread_mutex_lock(&dispatcher->lock);
    if (dispatcher->leader != NOBODY) {
        bool brisk = dispatcher->step_us < BRISK_STEP_US;
        pthread_mutex_unlock(&dispatcher->lock);
        follow(finished, brisk);
        return;
    }
    dispatcher->leader = CALLER;
    while (sem_trywait(finished) != 0) {
        lead_once(dispatcher);
    }
    if (has_work(dispatcher)) {
        hand_over(dispatcher);
    } else {
        dispatcher->leader = NOBODY;
        pthread_mutex_unlock(&dispatcher->lock);
    }
}

uint64_t bz_dispatcher_round_trips(bz_dispatcher *dispatcher)
{
    return dispatcher->trips.made;
}

void bz_dispatcher_drain(bz_dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->closing = true;
    bool has_worker = dispatcher->has_worker;
    pthread_mutex_unlock(&dispatcher->lock);
    if (has_worker) {
        pthread_cond_signal(&dispatcher->appointed);
        pthread_join(dispatcher->worker, NULL);
    }
}

void bz_dispatcher_free(bz_dispatcher *dispatcher)
{
    pthread_cond_destroy(&dispatcher->news);
    pthread_cond_destroy(&dispatcher->appointed);
    pthread_mutex_destroy(&dispatcher->lock);
    g_free(dispatcher);
}
