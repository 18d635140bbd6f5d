#include "issue/block/block.h"

enum { FIRST_BLOCK = 16, GROWTH_MAX = 4, BLOCK_LASTS_US = 60000000, CHUNKS_IN_A_BLOCK = 8 };

static uint64_t length_of(bz_range range)
{
    return range.end - range.next;
}

uint64_t bz_block_held(const bz_block *block)
{
    uint64_t held = 0;
    for (size_t i = 0; i < BZ_RANGES_MAX; i++) {
        held += length_of(block->ranges[i]);
    }
    return held;
}

/* Leaves the front empty only if all are. */
static void close_up(bz_block *block)
{
    if (length_of(*bz_block_front(block)) == 0) {
        memmove(&block->ranges[1], &block->ranges[0], sizeof block->ranges - sizeof(bz_range));
        block->ranges[0] = (bz_range){0};
    }
}

static uint64_t need_of(const bz_call *call)
{
    return call->partial ? 1 : call->count;
}

bool bz_block_give(bz_block *block, bz_call *call)
{
    if (bz_block_held(block) < need_of(call)) {
        return false;
    }
    close_up(block);
    bz_range *front = bz_block_front(block);
    uint64_t owed = call->count;
    if (call->partial) {
        uint64_t fair_share = MAX(block->size / CHUNKS_IN_A_BLOCK, 1);
        owed = MIN(owed, MIN(fair_share, length_of(*front)));
    }
    for (size_t i = 0; owed > 0; i++) {
        uint64_t part = MIN(owed, length_of(*front));
        call->ranges[i] = (bz_range){front->next, front->next + part};
        front->next += part;
        owed -= part;
        close_up(block);
    }
    return true;
}

void bz_block_enqueue(bz_block *block, bz_call *call)
{
    bz_jobs_push(&block->waiters, &call->job);
    block->wanted += need_of(call);
}

bz_call *bz_block_dequeue(bz_block *block)
{
    bz_call *call = (bz_call *)bz_jobs_pop(&block->waiters);
    block->wanted -= need_of(call);
    return call;
}

/* There is always room. A fetch in the background adds to at most one range; a waiter's adds to at
 * most two, and the waiter then takes all of those. */
void bz_block_add(bz_block *block, uint64_t first, uint64_t count)
{
    close_up(block);
    bz_range *range = bz_block_front(block);
    while (length_of(*range) > 0 && range > block->ranges) {
        range--;
    }
    if (range < bz_block_front(block) && range[1].end == first) {
        range[1].end += count;
    } else {
        *range = (bz_range){first, first + count};
    }
    block->supply += count;
    block->refill_below = block->size / 2 + 1;
}

void bz_block_empty(bz_block *block)
{
    block->supply -= bz_block_held(block);
    memset(block->ranges, 0, sizeof block->ranges);
    block->spare = 0;
    block->spoiled = block->fetching;
}

/* A block should last about a minute, but a restart wastes it: so it starts small, grows by steps,
 * and stays within 1% of the serial's capacity. */
static uint64_t next_size(const bz_block *block, uint64_t held, int64_t now)
{
    const bz_settings *settings = &block->definition->settings;
    if (settings->block) {
        return settings->block;
    }
    double size = (double)block->size;
    double rate = (double)(block->supply - held) / (double)MAX(now - block->ordered_at, 1);
    uint64_t fitting = (uint64_t)CLAMP(rate * BLOCK_LASTS_US, size / GROWTH_MAX, size * GROWTH_MAX);
    uint64_t most =
        CLAMP((block->definition->facts->end - settings->start) / 100, 1, BZ_RESERVE_MAX);
    return MIN(MAX(fitting, FIRST_BLOCK), most);
}

static bz_refill_order place_order(bz_block *block, uint64_t held, const bizid_options *options)
{
    bz_refill_order order = {.least = 1, .retry = bz_retry_begin(options)};
    block->size = next_size(block, held, order.retry.began);
    block->ordered_at = order.retry.began;
    block->supply = held;
    block->fetching = true;
    block->covered = 0;
    order.count = block->size;
    const bz_job *first = block->waiters.first;
    if (first) {
        order.count = CLAMP(block->wanted - held, block->size, BZ_RESERVE_MAX);
        order.least = need_of((const bz_call *)first) - held;
        order.retry = first->retry;
    }
    for (const bz_job *waiter = first; waiter; waiter = waiter->next) {
        block->covered++;
    }
    return order;
}

bz_refill_order bz_block_review(bz_block *block, const bizid_options *options)
{
    close_up(block);
    uint64_t held = bz_block_held(block);
    uint64_t spare = length_of(*bz_block_front(block));
    bool low = held < block->refill_below && held == spare;
    bz_refill_order order = {0};
    if (!block->fetching && (block->waiters.first || low)) {
        order = place_order(block, held, options);
    }
    if (!block->fetching && held >= block->refill_below) {
        spare = MIN(spare, held - block->refill_below);
    }
    /* Nobody overtakes a waiter, so that a connection's numbers rise. */
    block->spare = block->waiters.first ? 0 : (uint32_t)MIN(spare, UINT32_MAX);
    return order;
}
