/* One request for numbers, from when it is made until it is answered. Either a thread waits for
 * it, or a callback gets the answer. */
#ifndef BZ_ISSUE_CALL_H
#define BZ_ISSUE_CALL_H

#include "client/runtime.h"
#include "issue/batch.h"

typedef struct bz_call {
    bz_runtime *runtime;
    const bz_definition *definition; /* NULL for an INCR key */
    uint64_t count;
    bool partial;       /* fewer than `count` will do */
    bizid_batch *batch; /* for the issuer to fill */

    /* While it waits for a block. */
    bz_retry retry;
    GList link;

    bizid_callback *callback;
    void *context;

    /* For a waiting thread. */
    sem_t finished;
    bizid_status status;
    bizid_error *error;
} bz_call;

/* Begins a call, and never waits. On BIZID_OK it has finished the call, or will from some job's
 * `done`; otherwise it leaves the call alone. `request` does not outlast it. */
typedef bizid_status bz_call_starter(bz_call *call, const bizid_request *request,
                                     bizid_error *error);

/* Starts a call whose first members are set, and waits for its batch to be filled. */
bizid_status bz_call_wait(bz_call *call, bz_call_starter *start, const bizid_request *request,
                          bizid_error *error);

/* Starts a copy of a call that has a callback, with a batch of its own. Never waits. */
void bz_call_submit(const bz_call *call, bz_call_starter *start, const bizid_request *request);

/* Whether a thread will wait for it: the last argument of bz_dispatch(). */
static inline bool bz_call_is_awaited(const bz_call *call)
{
    return !call->callback;
}

/* Hands over the batch or, unless NULL, the error. The issuer must not touch the call again. */
void bz_call_finish(bz_call *call, const bizid_error *error);

#endif
