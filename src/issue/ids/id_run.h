/* Consecutive Snowflake ids or UUIDs, as a batch holds them. */
#ifndef BZ_ISSUE_IDS_ID_RUN_H
#define BZ_ISSUE_IDS_ID_RUN_H

#include <stddef.h>
#include <stdint.h>

enum { BZ_ID_WORDS = 4, BZ_RANDOM_WORDS = 128 };

/* A call to OpenSSL costs far more than a UUID, so random words are drawn many at a time. */
typedef struct bz_random_pool {
    uint32_t words[BZ_RANDOM_WORDS];
    size_t left;
} bz_random_pool;

typedef struct bz_id_run {
    /* What a request record keeps. The order of the words is part of the stored format. */
    union {
        uint64_t words[BZ_ID_WORDS];
        struct {
            uint64_t tick, end, slot;
            uint64_t bits; /* the worker's, times 256, and the sequence's */
        } snowflake;
        struct {
            uint64_t time_ms, counter, tail, left;
        } uuid;
    };
    uint64_t count;
    int64_t first_due_at; /* the monotonic time at which the clock reaches the first Snowflake id */
    bz_random_pool tails; /* for UUIDs */
} bz_id_run;

#endif
