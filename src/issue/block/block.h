/* The serials that this process holds for one counter, the calls that wait for more, and when and
 * how much to reserve. Its bucket's lock guards it.
 *
 * A refill is ordered when half of the last one is left, so callers rarely wait. At most one is
 * under way, and the block may not be freed meanwhile. */
#ifndef BZ_ISSUE_BLOCK_BLOCK_H
#define BZ_ISSUE_BLOCK_BLOCK_H

#include "issue/call.h"

typedef struct bz_block bz_block;

struct bz_block {
    GQueue waiters;
    uint64_t wanted; /* by them all */
    uint64_t size;   /* of the last refill */
    uint64_t refill_below;
    int64_t ordered_at;
    uint64_t supply; /* what it held at that time, and has been given since */
    /* In all, less what was revoked, and half of each cursor's chunk, which may not be issued. */
    uint64_t received;
    int64_t ends_at_ms;
    uint32_t covered; /* how many waiters the refill was ordered for */

    bool refilling;
    bool revoked; /* during the refill, whose serials must therefore not be used */

    /* The usual call reads only from here on. */
    bz_range ranges[BZ_RANGES_MAX]; /* the lowest first */
    bz_block *next;
    const bz_definition *definition;
    uint32_t hash;
    uint32_t spare; /* how many can be taken from the first range with nothing else to do */
    /* During these seconds, the parameter key in `data` prints with the layout there. */
    uint32_t from;
    uint32_t until;
    uint16_t layout_at;
    uint16_t name_at;
    bool used;   /* since the cache last looked for idle blocks */
    char data[]; /* the parameter key, the layout, and the counter's name */
};

/* What to ask the store for; nothing if `count` is 0. */
typedef struct bz_refill_order {
    uint64_t count;
    uint64_t least;
    bz_retry retry;
} bz_refill_order;

/* The most that a block of automatic size grows to. */
uint64_t bz_block_largest(const bz_definition *definition);

uint64_t bz_block_held(const bz_block *block);

/* Moves the lowest serials into the call's batch, if there are enough. */
bool bz_block_give(bz_block *block, const bz_call *call);

void bz_block_add_waiter(bz_block *block, bz_call *call);

/* Moves the first waiter to the end of `calls`. */
void bz_block_move_waiter(bz_block *block, GQueue *calls);

void bz_block_add_serials(bz_block *block, uint64_t first, uint64_t count);
void bz_block_revoke(bz_block *block);

/* Call this last after any change. If it gives an order, the caller must send it. */
bz_refill_order bz_block_plan_refill(bz_block *block, const bizid_options *options);

#endif
