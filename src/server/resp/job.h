/* Replies that wait for the store. A client's jobs finish in any order, on any thread, and are
 * delivered in the order of their requests. */
#ifndef BZ_SERVER_RESP_JOB_H
#define BZ_SERVER_RESP_JOB_H

#include "server/resp/state.h"

typedef enum bz_job_kind {
    BZ_JOB_TEXT,      /* the reply is in `text` */
    BZ_JOB_NUMBERS,   /* one number for each request */
    BZ_JOB_ARRAY,     /* all the numbers, for one request */
    BZ_JOB_INCREMENTS /* the value after each request's `amount` */
} bz_job_kind;

struct bz_job {
    bz_client *client;
    bz_job_kind kind;
    bool exclusive;  /* no later request runs until it is delivered */
    size_t requests; /* identical ones that it answers */
    uint64_t amount; /* of numbers or of increase, for each request */
    int64_t started; /* from bz_meter_start() */
    const char *series;

    GString *text;
    bizid_batch *batch;
    bizid_error *error;

    bool finished;
    bool begun;         /* part of its reply is in the output */
    GString *following; /* replies to later requests that needed no job, or NULL */
    bz_job *next_finished;
    GList link;
    size_t size;
    char request[]; /* as it was sent */
};

int bz_mailbox_open(bz_mailbox *mailbox, uv_loop_t *loop, void (*notify)(bz_client *client));

/* Adds a job to the client's. `series` is the name to count its numbers under. */
bz_job *bz_job_new(bz_client *client, bz_job_kind kind, const bz_resp_request *request,
                   const char *series);

/* Makes a job for as many of `repeats` identical requests as are worth asking for together. */
bz_job *bz_job_merge(bz_client *client, bz_job_kind kind, const bz_resp_request *request,
                     const char *series, size_t repeats);

/* A bizid_callback that hands the job back to its loop. Both results are NULL for text. */
void bz_job_finish(void *job, bizid_batch *batch, const bizid_error *error);

/* Where to write a reply that is known now. */
GString *bz_jobs_reply(bz_client *client);

/* Whether the client's next request has to wait for its jobs. */
bool bz_jobs_hold_back(const bz_client *client);

/* Moves finished replies to the output, until it is `limit` bytes long. */
void bz_jobs_deliver(bz_client *client, size_t limit);

/* Drops the finished jobs of a closed client, and returns whether none is left. */
bool bz_jobs_abandon(bz_client *client);

#endif
