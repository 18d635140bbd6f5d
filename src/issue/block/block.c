#include "issue/block/block.h"

#include <assert.h>

enum {
    FIRST_BLOCK = 16,
    GROWTH_MAX = 4,
    TIMES_ISSUED_MAX = 4,
    BLOCK_LASTS_US = 60000000,
    CHUNKS_IN_A_BLOCK = 8
};

static uint64_t length_of(bz_range range)
{
    return range.end - range.next;
}

uint64_t bz_block_largest(const bz_definition *definition)
{
    return CLAMP((definition->facts->end - definition->settings.start) / 100, 1, BZ_RESERVE_MAX);
}

uint64_t bz_block_held(const bz_block *block)
{
    uint64_t held = 0;
    for (size_t i = 0; i < BZ_RANGES_MAX; i++) {
        held += length_of(block->ranges[i]);
    }
    return held;
}

/* Leaves the first range empty only if all are. */
static void drop_spent_range(bz_block *block)
{
    if (length_of(block->ranges[0]) == 0) {
        memmove(&block->ranges[0], &block->ranges[1], sizeof block->ranges - sizeof(bz_range));
        block->ranges[BZ_RANGES_MAX - 1] = (bz_range){0};
    }
}

static uint64_t need_of(const bz_call *call)
{
    return call->partial ? 1 : call->count;
}

bool bz_block_give(bz_block *block, const bz_call *call)
{
    if (bz_block_held(block) < need_of(call)) {
        return false;
    }
    drop_spent_range(block);
    bz_range *lowest = &block->ranges[0];
    uint64_t owed = call->count;
    if (call->partial) {
        uint64_t fair_share = MAX(block->size / CHUNKS_IN_A_BLOCK, 1);
        owed = MIN(owed, MIN(fair_share, length_of(*lowest)));
        block->received -= owed / 2;
    }
    for (size_t i = 0; owed > 0; i++) {
        uint64_t part = MIN(owed, length_of(*lowest));
        call->batch->ranges[i] = (bz_range){lowest->next, lowest->next + part};
        lowest->next += part;
        owed -= part;
        drop_spent_range(block);
    }
    return true;
}

void bz_block_add_waiter(bz_block *block, bz_call *call)
{
    call->link = (GList){.data = call};
    g_queue_push_tail_link(&block->waiters, &call->link);
    block->wanted += need_of(call);
}

void bz_block_move_waiter(bz_block *block, GQueue *calls)
{
    GList *link = g_queue_pop_head_link(&block->waiters);
    block->wanted -= need_of(link->data);
    g_queue_push_tail_link(calls, link);
}

/* There is always room. A refill in the background is ordered only while one range is left. One for
 * a waiter adds to at most two, and the waiter then takes all of those. */
void bz_block_add_serials(bz_block *block, uint64_t first, uint64_t count)
{
    drop_spent_range(block);
    size_t used = 0;
    while (used < BZ_RANGES_MAX - 1 && length_of(block->ranges[used]) > 0) {
        used++;
    }
    assert(length_of(block->ranges[used]) == 0);
    if (used > 0 && block->ranges[used - 1].end == first) {
        block->ranges[used - 1].end += count;
    } else {
        block->ranges[used] = (bz_range){first, first + count};
    }
    block->supply += count;
    block->received += count;
    block->refill_below = MIN(block->size, count) / 2 + 1;
}

void bz_block_revoke(bz_block *block)
{
    block->supply -= bz_block_held(block);
    block->received -= bz_block_held(block);
    memset(block->ranges, 0, sizeof block->ranges);
    block->spare = 0;
    block->revoked = block->refilling;
}

/* A refill should last about a minute, but a restart wastes it: so it starts small, grows by steps,
 * and stays within 1% of the serial's capacity. Demand includes what waiters want: a batch that is
 * larger than the block takes nothing from it, and would otherwise look like no demand at all.
 * It also stays within a multiple of what was issued, from which a recovery bounds what hosts hold.
 */
static uint64_t next_size(const bz_block *block, uint64_t held, int64_t now)
{
    const bz_settings *settings = &block->definition->settings;
    if (settings->block) {
        return settings->block;
    }
    double size = (double)block->size;
    double demand = (double)(block->supply - held + block->wanted);
    double rate = demand / (double)MAX(now - block->ordered_at, 1);
    uint64_t fitting = (uint64_t)CLAMP(rate * BLOCK_LASTS_US, size / GROWTH_MAX, size * GROWTH_MAX);
    uint64_t issued = MIN(block->received - held + block->wanted, BZ_RESERVE_MAX);
    fitting = MIN(fitting, issued * TIMES_ISSUED_MAX);
    return MIN(MAX(fitting, FIRST_BLOCK), bz_block_largest(block->definition));
}

static bz_refill_order order_refill(bz_block *block, uint64_t held, const bizid_options *options)
{
    bz_refill_order order = {.least = 1, .retry = bz_retry_begin(options)};
    order.count = block->size = next_size(block, held, order.retry.began);
    block->ordered_at = order.retry.began;
    block->supply = held;
    block->refilling = true;
    block->covered = block->waiters.length;
    const bz_call *first = g_queue_peek_head(&block->waiters);
    if (first) {
        assert(need_of(first) > held);
        order.count = CLAMP(block->wanted - held, block->size, BZ_RESERVE_MAX);
        order.least = need_of(first) - held;
        order.retry = first->retry;
    }
    return order;
}

bz_refill_order bz_block_plan_refill(bz_block *block, const bizid_options *options)
{
    drop_spent_range(block);
    uint64_t held = bz_block_held(block);
    uint64_t spare = length_of(block->ranges[0]);
    bool low = held < block->refill_below && held == spare;
    bz_refill_order order = {0};
    if (!block->refilling && (block->waiters.head || low)) {
        order = order_refill(block, held, options);
    }
    if (!block->refilling && held >= block->refill_below) {
        spare = MIN(spare, held - block->refill_below);
    }
    /* Nobody overtakes a waiter, so that a connection's numbers rise. */
    block->spare = block->waiters.head ? 0 : (uint32_t)MIN(spare, UINT32_MAX);
    return order;
}
