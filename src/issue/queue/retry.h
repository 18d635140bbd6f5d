/* When to try an unavailable store again, and when to stop trying. Times are microseconds by
 * g_get_monotonic_time(). */
#ifndef BZ_ISSUE_QUEUE_RETRY_H
#define BZ_ISSUE_QUEUE_RETRY_H

#include "store/store.h"

#include <stdatomic.h>

/* Each part of a store has a circuit, and calls on the whole of it have one more. */
enum { BZ_WHOLE_STORE = BZ_PARTS, BZ_CIRCUITS };

typedef struct bz_circuit {
    _Atomic int64_t failing_since; /* 0 while it answers */
    _Atomic int64_t failed_at;
} bz_circuit;

typedef struct bz_breaker {
    const bizid_options *options;
    bz_circuit circuits[BZ_CIRCUITS];
    _Atomic uint64_t retries;
} bz_breaker;

typedef struct bz_retry {
    int64_t began;
    int64_t deadline;
    int64_t next_at;
    uint32_t failures;
} bz_retry;

/* Whether any circuit has been failing for longer than the time-out. */
bool bz_breaker_is_open(bz_breaker *breaker);

/* Records that the store has answered. */
void bz_breaker_close(bz_breaker *breaker, unsigned circuit);

bz_retry bz_retry_begin(const bizid_options *options);

/* Records how an attempt ended, and says whether to make another, at `retry->next_at`. */
bool bz_retry_schedule(bz_retry *retry, bz_breaker *breaker, unsigned circuit, bizid_status status);

/* The same for a call on the whole store, sleeping until the next attempt is due. */
bool bz_retry_wait(bz_retry *retry, bz_breaker *breaker, bizid_status status);

/* The status of `call`, an expression that is evaluated again while the store is unavailable. */
#define BZ_RETRY(runtime, call)                                                                    \
    __extension__({                                                                                \
        bz_retry retry_ = bz_retry_begin((runtime)->breaker.options);                              \
        bizid_status attempt_ = BIZID_OK;                                                          \
        do {                                                                                       \
            attempt_ = (call);                                                                     \
        } while (bz_retry_wait(&retry_, &(runtime)->breaker, attempt_));                           \
        attempt_;                                                                                  \
    })

/* A store operation with retries: BZ_ASK(runtime, retire, successor, error). */
#define BZ_ASK(runtime, operation, ...)                                                            \
    BZ_RETRY(runtime, (runtime)->backend->ops->operation((runtime)->backend, __VA_ARGS__))

#endif
