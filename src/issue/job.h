/* A reservation on its way through the dispatcher. */
#ifndef BZ_ISSUE_JOB_H
#define BZ_ISSUE_JOB_H

#include "issue/retry.h"

typedef struct bz_job bz_job;

typedef struct bz_jobs {
    bz_job *first;
    bz_job *last;
} bz_jobs;

struct bz_job {
    /* Zero the job, then set these four, with the reservation's fields from `counter` to `note`. */
    bz_reservation reservation;
    uint64_t hash; /* of the counter's name */
    bz_retry retry;
    /* Runs once, on the leader, with the reservation's results; its `error` lasts until this
     * returns. It must not wait, and may dispatch this job or others. */
    void (*done)(bz_job *job);

    /* The rest is the dispatcher's. */
    bz_job *next;
    bz_job *next_in_bucket;
    bz_jobs merged; /* later jobs whose counts this reservation includes */
    bz_jobs behind; /* later jobs for the counter, held back while this one waits */
    uint64_t own_count;
    bool alone;   /* it may not be merged */
    bool waiting; /* it has been to the store, and must go again */
};

static inline void bz_jobs_append(bz_jobs *jobs, bz_jobs more)
{
    if (more.first) {
        *(jobs->first ? &jobs->last->next : &jobs->first) = more.first;
        jobs->last = more.last;
    }
}

static inline void bz_jobs_push(bz_jobs *jobs, bz_job *job)
{
    job->next = NULL;
    bz_jobs_append(jobs, (bz_jobs){job, job});
}

static inline bz_job *bz_jobs_pop(bz_jobs *jobs)
{
    bz_job *job = jobs->first;
    if (job) {
        jobs->first = job->next;
    }
    return job;
}

static inline bz_jobs bz_jobs_take(bz_jobs *jobs)
{
    bz_jobs all = *jobs;
    *jobs = (bz_jobs){0};
    return all;
}

#endif
