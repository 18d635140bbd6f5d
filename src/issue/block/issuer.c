/* Numbers from blocks that this process holds, with the next block fetched in the background. */
#include "issue/issuer.h"
#include "base/error.h"
#include "base/thread.h"
#include "client/maintenance.h"
#include "issue/block/cache.h"
#include "issue/block/parameter_key.h"
#include "issue/counter.h"
#include "issue/warning.h"

enum { RUN_MAX = 256 }; /* numbers printed while a spin lock is held */

/* A block whose bucket is locked. */
typedef struct visit {
    bz_block_cache *cache;
    bz_bucket *bucket;
    bz_block *block;
} visit;

static void on_fetched(bz_job *job);

static void send_order(bz_call *fetch, bz_refill_order order, bool awaited)
{
    bz_job_init(&fetch->job, fetch->binding.hash, order.retry, on_fetched);
    bz_reservation *reservation = &fetch->job.reservation;
    reservation->counter = bz_counter_of(fetch->definition, &fetch->binding, fetch->minute);
    reservation->purpose = BZ_FOR_BLOCK;
    reservation->count = order.count;
    reservation->least = order.least;
    bz_dispatch(fetch->runtime->dispatcher, &fetch->job, awaited);
}

/* Moves the waiters that a failed fetch was made for to `failed`. */
static void fail_waiters(bz_block *block, const bz_reservation *fetched, bz_jobs *failed)
{
    bool exhausted = fetched->status == BIZID_EXHAUSTED;
    /* A smaller batch further back may still fit. */
    uint32_t count = exhausted ? MIN(block->covered, 1) : block->covered;
    for (uint32_t i = 0; i < count; i++) {
        bz_jobs_push(failed, &bz_block_dequeue(block)->job);
    }
    /* Through an outage, try again each time that the cache halves. */
    block->refill_below = exhausted ? 0 : bz_block_held(block) / 2;
}

static void on_fetched(bz_job *job)
{
    bz_call *fetch = (bz_call *)job;
    const bz_reservation *fetched = &job->reservation;
    bz_block_cache *cache = fetch->runtime->issuers[BZ_BLOCK];
    bz_block *block = fetch->owner;
    bz_jobs served = {0};
    bz_jobs failed = {0};

    bz_bucket *bucket = bz_bucket_lock(cache, block->hash);
    uint64_t held = bz_block_held(block);
    if (fetched->status != BIZID_OK) {
        fail_waiters(block, fetched, &failed);
    } else if (!block->spoiled) {
        bz_block_add(block, fetched->first, fetched->granted);
    }
    block->fetching = block->spoiled = false;
    while (block->waiters.first && bz_block_give(block, (bz_call *)block->waiters.first)) {
        bz_jobs_push(&served, &bz_block_dequeue(block)->job);
    }
    bz_refill_order order = bz_block_review(block, cache->options);
    bz_bucket_unlock(bucket);

    if (fetched->status == BIZID_OK) {
        bz_warn_if_nearly_full(fetch);
    } else if (fetched->status == BIZID_EXHAUSTED && failed.first) {
        const bz_call *call = (bz_call *)failed.first;
        uint64_t left = held + bz_serials_left(fetch->definition, &fetch->binding, fetched->first);
        bz_explain_exhaustion(fetch->definition, &fetch->binding, left,
                              call->partial ? 1 : call->count, &job->error);
    }
    for (bz_job *call = bz_jobs_pop(&failed); call; call = bz_jobs_pop(&failed)) {
        bz_call_finish((bz_call *)call, &job->error);
    }
    for (bz_job *call = bz_jobs_pop(&served); call; call = bz_jobs_pop(&served)) {
        bz_call_finish((bz_call *)call, NULL);
    }
    if (order.count) {
        send_order(fetch, order, false);
    } else {
        bizid_batch_free(fetch);
    }
}

/* Where many values of a parameter reach one counter, only the counter's name can find it. */
static bool goes_by_params(const bz_definition *definition)
{
    return !definition->facts->has_tail && !definition->facts->has_shard;
}

static bool is_current(const bz_call *call, int64_t now)
{
    const bz_template *template = call->definition->template;
    bz_minute minute = 0;
    return bz_definition_minute(call->definition, now, &minute, NULL) == BIZID_OK &&
           bz_template_period_end(template, minute) ==
               bz_template_period_end(template, call->minute);
}

/* Binds the call, and locks its counter's block, which is made if need be. */
static bizid_status enter(bz_call *call, const bizid_request *request, visit *at,
                          bizid_error *error)
{
    const bz_definition *definition = call->definition;
    at->cache = call->runtime->issuers[BZ_BLOCK];
    int64_t now = bz_now_seconds(at->cache->options);
    BZ_TRY(bz_request_bind(definition, request, now, &call->minute, &call->binding, error));
    bz_maintenance_note_use(definition, now);

    bool by_params = goes_by_params(definition) && (!request->date || is_current(call, now));
    uint32_t hash =
        by_params ? bz_params_hash(definition, request->params, true) : (uint32_t)call->binding.hash;
    at->bucket = bz_bucket_lock(at->cache, hash);
    at->block = bz_bucket_find(at->bucket, hash, definition, &call->binding);
    if (!at->block) {
        at->block =
            bz_block_cache_add(at->cache, at->bucket, hash, call, by_params ? request->params : NULL);
    }
    at->block->used = true;
    if (by_params && !request->date) {
        bz_block_remember(at->block, request->params, &call->binding.layout, now);
    }
    return BIZID_OK;
}

/* Unlocks the block, and starts any fetch that it needs. A waiting call is safe to read until
 * then, since only that fetch can finish it. */
static void leave(const visit *at, const bz_call *call, bool awaited)
{
    bz_refill_order order = bz_block_review(at->block, at->cache->options);
    bz_bucket_unlock(at->bucket);
    if (order.count) {
        bz_call *fetch = bz_call_new();
        bz_call_init(fetch, call->runtime, call->definition, order.count);
        fetch->owner = at->block;
        fetch->minute = call->minute;
        fetch->binding = call->binding;
        send_order(fetch, order, awaited);
    }
    bz_block_cache_trim(at->cache);
}

static bool serve(const visit *at, bz_call *call)
{
    return !at->block->waiters.first && bz_block_give(at->block, call);
}

static bizid_status start(bz_call *call, const bizid_request *request, bizid_error *error)
{
    visit at;
    BZ_TRY(enter(call, request, &at, error));
    if (serve(&at, call)) {
        leave(&at, call, false);
        bz_call_finish(call, NULL);
    } else {
        call->job.retry = bz_retry_begin(at.cache->options);
        bz_block_enqueue(at.block, call);
        leave(&at, call, bz_call_is_awaited(call));
    }
    return BIZID_OK;
}

G_GNUC_NO_INLINE static bool take_the_long_way(bz_runtime *runtime, const bz_definition *definition,
                                               const bizid_request *request, bizid_number *number)
{
    bz_call call;
    visit at;
    bz_call_init(&call, runtime, definition, 1);
    if (enter(&call, request, &at, NULL) != BIZID_OK) {
        return false;
    }
    bool served = serve(&at, &call);
    leave(&at, &call, false);
    return served && bizid_batch_next(&call, number);
}

/* Locks a block that has numbers to spare and remembers the request, if there is one. */
static inline __attribute__((always_inline)) bool
enter_the_short_way(bz_runtime *runtime, const bz_definition *definition,
                    const bizid_request *request, visit *at)
{
    if (request->date) {
        return false;
    }
    bz_block_cache *cache = at->cache = runtime->issuers[BZ_BLOCK];
    uint32_t hash = bz_params_hash(definition, request->params, false);
    __builtin_prefetch(&cache->buckets[hash & cache->mask], 1);
    int64_t now = bz_now_seconds(cache->options);
    at->bucket = bz_bucket_lock(cache, hash);
    for (bz_block *block = at->bucket->first; block; block = block->next) {
        __builtin_prefetch((char *)bz_block_front(block) + BZ_CACHE_LINE);
        if (block->hash == hash && block->definition == definition && block->spare > 0 &&
            now >= block->from && now < block->until &&
            bz_parameter_key_matches(block->data, request->params)) {
            block->used = true;
            at->block = block;
            return true;
        }
    }
    bz_bucket_unlock(at->bucket);
    return false;
}

static bool take(bz_runtime *runtime, const bz_definition *definition, const bizid_request *request,
                 bizid_number *number)
{
    visit at;
    if (!enter_the_short_way(runtime, definition, request, &at)) {
        return take_the_long_way(runtime, definition, request, number);
    }
    at.block->spare--;
    bz_layout_print(bz_block_layout(at.block), definition->scrambler, bz_block_front(at.block)->next++,
                  number);
    bz_bucket_unlock(at.bucket);
    return true;
}

static size_t take_run(bz_runtime *runtime, const bz_definition *definition,
                       const bizid_request *request, uint64_t most, char separator, char *buffer,
                       size_t size)
{
    visit at;
    if (!enter_the_short_way(runtime, definition, request, &at)) {
        return 0;
    }
    bz_range *front = bz_block_front(at.block);
    uint64_t first = front->next;
    most = MIN(most, RUN_MAX);
    size_t used = bz_layout_print_run(bz_block_layout(at.block), definition->scrambler, &front->next,
                                    first + MIN(most, at.block->spare), separator, buffer, size);
    at.block->spare -= (uint32_t)(front->next - first);
    bz_bucket_unlock(at.bucket);
    return used;
}

static bizid_status prepare(bz_runtime *runtime, const bz_definition *definition,
                            const bizid_request *request, bizid_error *error)
{
    bz_call call;
    visit at;
    bz_call_init(&call, runtime, definition, 1);
    BZ_TRY(enter(&call, request, &at, error));
    at.block->refill_below = MAX(at.block->refill_below, 1);
    leave(&at, &call, false);
    return BIZID_OK;
}

static bizid_status peek(bz_runtime *runtime, const bz_definition *definition,
                         const bizid_request *request, bizid_number *number, bizid_error *error)
{
    bz_call call;
    visit at;
    bz_call_init(&call, runtime, definition, 1);
    BZ_TRY(enter(&call, request, &at, error));
    bz_block copy = *at.block;
    bz_bucket_unlock(at.bucket);
    bz_block_cache_trim(at.cache);
    if (bz_block_give(&copy, &call) && bizid_batch_next(&call, number)) {
        return BIZID_OK;
    }
    return bz_ordered_issuer.peek(runtime, definition, request, number, error);
}

const bz_issuer bz_block_issuer = {
    .start = start,
    .peek = peek,
    .take = take,
    .take_run = take_run,
    .prepare = prepare,
    .open = bz_block_cache_new,
    .close = bz_block_cache_free,
    .revoke = bz_block_cache_revoke,
    .maintain = bz_block_cache_sweep,
};
