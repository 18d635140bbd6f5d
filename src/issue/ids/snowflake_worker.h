/* A process's place among the Snowflake workers of one namespace.
 *
 * It hands out ticks, a millisecond since the epoch followed by the sequence bits, in rising order
 * and only inside a leased window. That alone makes ids unique; clocks merely keep their times
 * close to the truth. */
#ifndef BZ_ISSUE_IDS_SNOWFLAKE_WORKER_H
#define BZ_ISSUE_IDS_SNOWFLAKE_WORKER_H

#include "issue/ids/id_call.h"
#include "issue/ids/snowflake_slot.h"

enum {
    BZ_LONGEST_BATCH_MS = 60000,
    BZ_LEAD_MS = 40 /* how far ids may run ahead of the clock before their callers wait */
};

typedef struct bz_worker {
    bz_slot_search search; /* first, so that its `done` can find the worker */
    struct bz_worker *older;

    pthread_mutex_t lock; /* guards the rest */
    uint64_t next;
    bool unopened; /* `next` begins a window that has not been used yet */
    uint64_t end;  /* of the window, in ticks */
    bz_window window;
    int64_t renew_at_ms;
    int64_t used_at_ms;
    int64_t span_ms;
    int64_t wall_ms;  /* when last read */
    int64_t pace_us;  /* the most that the time has been ahead of the monotonic clock */
    uint64_t entropy; /* for the first sequence of a millisecond */
    bool searching;
    bool revoked;    /* since the search began */
    bz_jobs waiting; /* calls, for the search */
} bz_worker;

bz_worker *bz_worker_new(bz_runtime *runtime, const bz_definition *definition);

static inline uint64_t bz_id_of_tick(uint64_t tick, uint64_t slot, unsigned worker_bits,
                                     unsigned sequence_bits)
{
    uint64_t sequence = tick & ((UINT64_C(1) << sequence_bits) - 1);
    return (tick - sequence) << worker_bits | slot << sequence_bits | sequence;
}

/* One id, if it needs no waiting. */
bool bz_worker_take(bz_worker *worker, uint64_t *id);

/* The likely next id. */
bizid_status bz_worker_peek(bz_worker *worker, const char *name, uint64_t *id, bizid_error *error);

/* Gives the call its ids, now or once there is a lease, and finishes it. */
void bz_worker_serve(bz_worker *worker, bz_id_call *waiter);

/* Leases in the background if that is due. Without `wanted`, an idle worker lets its lease end. */
void bz_worker_renew(bz_worker *worker, bool wanted);

void bz_worker_revoke(bz_worker *worker);

#endif
