/* A request for numbers on its way through an issuer. When it succeeds it is the batch. */
#ifndef BZ_ISSUE_CALL_H
#define BZ_ISSUE_CALL_H

#include "client/runtime.h"

enum { BZ_RANGES_MAX = 3 };

typedef struct bz_range {
    uint64_t next;
    uint64_t end;
} bz_range;

typedef struct bizid_batch bz_call;

struct bizid_batch {
    bz_job job; /* first, so that a job's `done` can find its call; for the issuer to use */
    bz_runtime *runtime;
    const bz_definition *definition;
    uint64_t count;
    bool partial; /* fewer than `count` will do */
    void *owner;  /* for the issuer */
    bz_minute minute;
    bool dated;

    /* The numbers: serials that `binding.layout` prints, or else whatever `produce` gives. */
    bz_range ranges[BZ_RANGES_MAX];
    bz_scrambler *scrambler;
    bool (*produce)(bz_call *call, bizid_number *number);
    uint64_t state[8]; /* for `produce` */

    /* Either a callback or a waiting thread gets the outcome. */
    bizid_callback *callback;
    void *context;
    bizid_status status;
    bizid_error *error;
    sem_t finished;

    bz_binding binding;
};

/* From a pool, for bizid_batch_free(). Neither this nor `init` touches `job` or `binding`. */
bz_call *bz_call_new(void);
void bz_call_init(bz_call *call, bz_runtime *runtime, const bz_definition *definition,
                  uint64_t count);

/* Whether a thread will wait for it: the last argument of bz_dispatch(). */
static inline bool bz_call_is_awaited(const bz_call *call)
{
    return !call->callback;
}

/* Hands over the numbers or, unless NULL, the error. The call is then no longer the issuer's. */
void bz_call_finish(bz_call *call, const bizid_error *error);

/* Runs a call that has no callback through `start`, and waits for its outcome. */
bizid_status bz_call_run(bz_call *call,
                         bizid_status (*start)(bz_call *, const bizid_request *, bizid_error *),
                         const bizid_request *request, bizid_error *error);

#endif
