/* The leader's work: merging jobs into round trips, and keeping those that must go again. Only
 * the dispatcher's leader may call these, so nothing here locks. */
#ifndef BZ_ISSUE_QUEUE_ROUND_TRIPS_H
#define BZ_ISSUE_QUEUE_ROUND_TRIPS_H

#include "issue/queue/job.h"

enum {
    BZ_TRIP_MAX = 256, /* reservations, so that no trip holds the store for long */
    BZ_TRIP_BUCKETS = 2048
};

typedef struct bz_round_trips {
    bz_store *backend;
    bz_breaker *breaker;
    _Atomic uint64_t made;
    bz_jobs fresh;       /* not yet sent */
    bz_jobs waiting;     /* for progress, or for their next retry */
    bz_jobs due;         /* done waiting */
    int64_t next_due_at; /* these two are the earliest among the waiting */
    int64_t next_deadline;
    bz_job *by_counter[BZ_TRIP_BUCKETS]; /* jobs in flight, waiting or due; the latest first */
} bz_round_trips;

/* Makes one round trip, if any job is ready for it, and finishes what it can. Returns how many
 * microseconds the store took. */
int64_t bz_round_trips_step(bz_round_trips *trips, bool progressed);

static inline bool bz_round_trips_ready(const bz_round_trips *trips)
{
    return trips->fresh.first || trips->due.first;
}

#endif
