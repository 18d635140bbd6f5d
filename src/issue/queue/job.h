/* A reservation on its way through the dispatcher. */
#ifndef BZ_ISSUE_QUEUE_JOB_H
#define BZ_ISSUE_QUEUE_JOB_H

#include "issue/queue/retry.h"

#include <string.h>

typedef struct bz_job bz_job;

typedef struct bz_jobs {
    bz_job *first;
    bz_job *last;
} bz_jobs;

struct bz_job {
    /* After bz_job_init(), set the reservation's fields from `counter` to `note`. */
    bz_reservation reservation;
    uint64_t hash; /* of the counter's name */
    bz_retry retry;
    /* Runs once, on the leader, with the reservation's results; its `error` is the job's.
     * It must not wait, and may dispatch this job or others. */
    void (*done)(bz_job *job);

    /* The rest is the dispatcher's. */
    bz_job *next;
    bz_job *next_in_bucket;
    bz_jobs merged; /* later jobs whose counts this reservation includes */
    bz_jobs behind; /* later jobs for the counter, held back while this one waits */
    uint64_t own_count;
    bool alone;   /* it may not be merged */
    bool waiting; /* it has been to the store, and must go again */
    int64_t due_at;
    bizid_error error; /* last, so that it need not be cleared */
};

static inline void bz_job_init(bz_job *job, uint64_t hash, bz_retry retry, void (*done)(bz_job *))
{
    memset(job, 0, offsetof(bz_job, error));
    job->hash = hash;
    job->retry = retry;
    job->done = done;
}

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
