/* One queue of reservations for a store. One thread at a time, the leader, takes what is queued
 * and serves it in a round trip. A caller that waits anyway leads if nobody else does, so a lone
 * caller needs no other thread; otherwise a worker leads. */
#ifndef BZ_ISSUE_QUEUE_DISPATCHER_H
#define BZ_ISSUE_QUEUE_DISPATCHER_H

#include "issue/queue/job.h"

#include <semaphore.h>

typedef struct bz_dispatcher bz_dispatcher;

bz_dispatcher *bz_dispatcher_new(bz_store *backend, bz_breaker *breaker);

/* Finishes every job and ends the worker. Only `progress` may be called between this and `free`. */
void bz_dispatcher_drain(bz_dispatcher *dispatcher);
void bz_dispatcher_free(bz_dispatcher *dispatcher);

/* Never waits. `awaited` promises that this thread calls bz_dispatcher_await() next. */
void bz_dispatch(bz_dispatcher *dispatcher, bz_job *job, bool awaited);

/* Waits for `finished`, which must be posted already or from some job's `done`. */
void bz_dispatcher_await(bz_dispatcher *dispatcher, sem_t *finished);

/* Passes waiting jobs to the store again. */
void bz_dispatcher_progress(bz_dispatcher *dispatcher);

uint64_t bz_dispatcher_round_trips(bz_dispatcher *dispatcher);

#endif
