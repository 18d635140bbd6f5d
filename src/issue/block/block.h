/* The serials that this process holds for one counter, the calls that wait for more, and when and
 * how much to fetch. Its bucket's lock guards it. */
#ifndef BZ_ISSUE_BLOCK_BLOCK_H
#define BZ_ISSUE_BLOCK_BLOCK_H

#include "issue/call.h"

typedef struct bz_block bz_block;

struct bz_block {
    bz_jobs waiters; /* the jobs of calls, which serve only as links */
    uint64_t wanted; /* by them all */
    uint64_t size;   /* of the last block asked for */
    uint64_t refill_below;
    int64_t ordered_at;
    uint64_t supply; /* what it held then, and has been given since */
    int64_t ends_at_ms;
    uint32_t covered; /* how many waiters the fetch was made for */
    uint8_t shard;
    bool fetching; /* it may not be freed meanwhile */
    bool spoiled;  /* revoked during the fetch */

    /* The short way reads only from here on, and takes from the last of these. */
    bz_range ranges[BZ_RANGES_MAX]; /* the lowest is the last */
    bz_block *next;
    const bz_definition *definition;
    uint32_t hash;
    uint32_t spare; /* how many can be taken before anything else needs doing */
    /* During these seconds, the parameters spelled in `data` print with the layout. */
    uint32_t from;
    uint32_t until;
    uint16_t layout_at;
    uint16_t name_at;
    bool used;   /* since the evictor last passed */
    char data[]; /* the spelling, the layout, and the counter's name */
};

/* What to ask the store for; nothing if `count` is 0. */
typedef struct bz_refill_order {
    uint64_t count;
    uint64_t least;
    bz_retry retry;
} bz_refill_order;

static inline bz_range *bz_block_front(bz_block *block)
{
    return &block->ranges[BZ_RANGES_MAX - 1];
}

uint64_t bz_block_held(const bz_block *block);

/* Moves the lowest serials into the call's ranges, if there are enough. */
bool bz_block_give(bz_block *block, bz_call *call);

void bz_block_enqueue(bz_block *block, bz_call *call);
bz_call *bz_block_dequeue(bz_block *block);

void bz_block_add(bz_block *block, uint64_t first, uint64_t count);
void bz_block_empty(bz_block *block);

/* Call this last after any change. If it gives an order, the caller must fetch it. */
bz_refill_order bz_block_review(bz_block *block, const bizid_options *options);

#endif
