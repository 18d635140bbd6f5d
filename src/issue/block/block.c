#include "issue/block/block.h"

enum { FIRST_BLOCK = 16, GROWTH_MAX = 4, BLOCK_LASTS_US = 60000000, CHUNKS_IN_A_BLOCK = 8 };

static uint64_t length_of(bz_range range)
{
    return range.end - range.next;
}

uint64_t bz_shelf_held(const bz_shelf *shelf)
{
    uint64_t held = 0;
    for (size_t i = 0; i < BZ_RANGES_MAX; i++) {
        held += length_of(shelf->ranges[i]);
    }
    return held;
}

/* Leaves the front empty only if all are. */
static void close_up(bz_shelf *shelf)
{
    if (length_of(*bz_shelf_front(shelf)) == 0) {
        memmove(&shelf->ranges[1], &shelf->ranges[0], sizeof shelf->ranges - sizeof(bz_range));
        shelf->ranges[0] = (bz_range){0};
    }
}

static uint64_t need_of(const bz_call *call)
{
    return call->partial ? 1 : call->count;
}

bool bz_shelf_give(bz_shelf *shelf, bz_call *call)
{
    if (bz_shelf_held(shelf) < need_of(call)) {
        return false;
    }
    close_up(shelf);
    bz_range *front = bz_shelf_front(shelf);
    uint64_t owed = call->count;
    if (call->partial) {
        uint64_t fair_share = MAX(shelf->size / CHUNKS_IN_A_BLOCK, 1);
        owed = MIN(owed, MIN(fair_share, length_of(*front)));
    }
    for (size_t i = 0; owed > 0; i++) {
        uint64_t part = MIN(owed, length_of(*front));
        call->ranges[i] = (bz_range){front->next, front->next + part};
        front->next += part;
        owed -= part;
        close_up(shelf);
    }
    return true;
}

void bz_shelf_enqueue(bz_shelf *shelf, bz_call *call)
{
    bz_jobs_push(&shelf->waiters, &call->job);
    shelf->wanted += need_of(call);
}

bz_call *bz_shelf_dequeue(bz_shelf *shelf)
{
    bz_call *call = (bz_call *)bz_jobs_pop(&shelf->waiters);
    shelf->wanted -= need_of(call);
    return call;
}

/* There is always room. A fetch in the background adds to at most one range; a waiter's adds to at
 * most two, and the waiter then takes all of those. */
void bz_shelf_add(bz_shelf *shelf, uint64_t first, uint64_t count)
{
    close_up(shelf);
    bz_range *range = bz_shelf_front(shelf);
    while (length_of(*range) > 0 && range > shelf->ranges) {
        range--;
    }
    if (range < bz_shelf_front(shelf) && range[1].end == first) {
        range[1].end += count;
    } else {
        *range = (bz_range){first, first + count};
    }
    shelf->supply += count;
    shelf->refill_below = shelf->size / 2 + 1;
}

void bz_shelf_empty(bz_shelf *shelf)
{
    shelf->supply -= bz_shelf_held(shelf);
    memset(shelf->ranges, 0, sizeof shelf->ranges);
    shelf->spare = 0;
    shelf->spoiled = shelf->fetching;
}

/* A block should last about a minute, but a restart wastes it: so it starts small, grows by steps,
 * and stays within 1% of the serial's capacity. */
static uint64_t next_size(const bz_shelf *shelf, uint64_t held, int64_t now)
{
    const bz_settings *settings = &shelf->definition->settings;
    if (settings->block) {
        return settings->block;
    }
    double size = (double)shelf->size;
    double rate = (double)(shelf->supply - held) / (double)MAX(now - shelf->ordered_at, 1);
    uint64_t fitting = (uint64_t)CLAMP(rate * BLOCK_LASTS_US, size / GROWTH_MAX, size * GROWTH_MAX);
    uint64_t most =
        CLAMP((shelf->definition->facts->end - settings->start) / 100, 1, BZ_RESERVE_MAX);
    return MIN(MAX(fitting, FIRST_BLOCK), most);
}

static bz_order place_order(bz_shelf *shelf, uint64_t held, const bizid_options *options)
{
    bz_order order = {.least = 1, .retry = bz_retry_begin(options)};
    shelf->size = next_size(shelf, held, order.retry.began);
    shelf->ordered_at = order.retry.began;
    shelf->supply = held;
    shelf->fetching = true;
    shelf->covered = 0;
    order.count = shelf->size;
    const bz_job *first = shelf->waiters.first;
    if (first) {
        order.count = CLAMP(shelf->wanted - held, shelf->size, BZ_RESERVE_MAX);
        order.least = need_of((const bz_call *)first) - held;
        order.retry = first->retry;
    }
    for (const bz_job *waiter = first; waiter; waiter = waiter->next) {
        shelf->covered++;
    }
    return order;
}

bz_order bz_shelf_review(bz_shelf *shelf, const bizid_options *options)
{
    close_up(shelf);
    uint64_t held = bz_shelf_held(shelf);
    uint64_t spare = length_of(*bz_shelf_front(shelf));
    bool low = held < shelf->refill_below && held == spare;
    bz_order order = {0};
    if (!shelf->fetching && (shelf->waiters.first || low)) {
        order = place_order(shelf, held, options);
    }
    if (!shelf->fetching && held >= shelf->refill_below) {
        spare = MIN(spare, held - shelf->refill_below);
    }
    /* Nobody overtakes a waiter, so that a connection's numbers rise. */
    shelf->spare = shelf->waiters.first ? 0 : (uint32_t)MIN(spare, UINT32_MAX);
    return order;
}
