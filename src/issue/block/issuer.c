/* Numbers from blocks that this process holds, which are refilled in the background. */
#include "issue/issuer.h"

#include "base/clock.h"
#include "base/error.h"
#include "issue/block/cache.h"
#include "issue/block/parameter_key.h"
#include "issue/warning.h"

enum { RUN_MAX = 256 }; /* numbers printed while a bucket is locked */

static bz_block_cache *cache_of(const bz_runtime *runtime)
{
    return runtime->issuers[BZ_BLOCK];
}

/* ---- Refills ---- */

typedef struct refill_job {
    bz_job job; /* first, so that `done` can find the rest */
    bz_runtime *runtime;
    bz_block *block;
    bz_bound_request bound;
} refill_job;

static void on_refilled(bz_job *job);

static void send_refill(refill_job *refill, bz_refill_order order, bool awaited)
{
    const bz_bound_request *bound = &refill->bound;
    bz_request_note_lead(bound, bz_now_seconds(&refill->runtime->store->options));
    bz_job_init(&refill->job, bound->binding.hash, order.retry, on_refilled);
    bz_reservation *reservation = &refill->job.reservation;
    reservation->counter = bz_counter_spec_of(bound->definition, &bound->binding, bound->minute);
    reservation->purpose = BZ_FOR_BLOCK;
    reservation->count = order.count;
    reservation->least = order.least;
    bz_dispatch(refill->runtime->dispatcher, &refill->job, awaited);
}

/* Moves the waiters that a failed refill was ordered for to `failed`. */
static void fail_waiters(bz_block *block, bizid_status status, GQueue *failed)
{
    bool exhausted = status == BIZID_EXHAUSTED;
    /* A smaller batch further back may still fit. */
    uint32_t count = exhausted ? MIN(block->covered, 1) : block->covered;
    for (uint32_t i = 0; i < count; i++) {
        bz_block_move_waiter(block, failed);
    }
    /* Through an outage, try again each time that the block halves. */
    block->refill_below = exhausted ? 0 : bz_block_held(block) / 2;
}

static void finish_calls(GQueue *calls, const bizid_error *error)
{
    while (calls->head) {
        bz_call_finish(g_queue_pop_head_link(calls)->data, error);
    }
}

static void on_refilled(bz_job *job)
{
    refill_job *refill = (refill_job *)job;
    const bz_reservation *reserved = &job->reservation;
    const bz_bound_request *bound = &refill->bound;
    bz_block_cache *cache = cache_of(refill->runtime);
    bz_block *block = refill->block;
    GQueue served = G_QUEUE_INIT;
    GQueue failed = G_QUEUE_INIT;

    bz_bucket_lock(cache, block->hash);
    uint64_t held = bz_block_held(block);
    if (reserved->status != BIZID_OK) {
        fail_waiters(block, reserved->status, &failed);
    } else if (!block->revoked) {
        bz_block_add_serials(block, reserved->first, reserved->granted);
    }
    block->refilling = block->revoked = false;
    while (block->waiters.head && bz_block_give(block, block->waiters.head->data)) {
        bz_block_move_waiter(block, &served);
    }
    bz_refill_order order = bz_block_plan_refill(block, cache->options);
    bz_bucket_unlock(cache, block->hash);

    if (reserved->status == BIZID_OK) {
        bz_warn_if_nearly_full(refill->runtime, bound, reserved);
    } else if (reserved->status == BIZID_EXHAUSTED && failed.head) {
        const bz_call *call = failed.head->data;
        uint64_t left = held + bz_serials_left(bound->definition, &bound->binding, reserved->first);
        bz_explain_exhaustion(bound->definition, &bound->binding, left,
                              call->partial ? 1 : call->count, &job->error);
    }
    finish_calls(&failed, &job->error);
    finish_calls(&served, NULL);
    if (order.count) {
        send_refill(refill, order, false);
    } else {
        g_free(refill);
    }
}

/* ---- Finding a block by binding the request ---- */

/* Where many values of a parameter reach one counter, only the counter's name can find it. A date
 * in another period is another counter too. */
static bool is_found_by_params(const bz_bound_request *bound, int64_t now)
{
    const bz_definition *definition = bound->definition;
    bz_minute minute = 0;
    return !definition->facts->has_tail && !definition->facts->has_shard &&
           (!bound->dated || (bz_definition_minute(definition, now, &minute, NULL) == BIZID_OK &&
                              bz_template_period_end(definition->template, minute) ==
                                  bz_template_period_end(definition->template, bound->minute)));
}

/* Binds the call's request, and locks its counter's block, which is made if need be. */
static bizid_status lock_block(const bz_call *call, const bizid_request *request,
                               bz_bound_request *bound, bz_block **block, bizid_error *error)
{
    const bz_definition *definition = call->definition;
    bz_block_cache *cache = cache_of(call->runtime);
    int64_t now = bz_now_seconds(cache->options);
    BZ_TRY(bz_request_bind(definition, request, now, bound, error));
    bz_definition_note_use(definition, now);
    bz_batch_print_with(call->batch, &bound->binding.layout, definition->scrambler);

    bool by_params = is_found_by_params(bound, now);
    uint32_t hash = by_params ? bz_params_hash(definition, request->params, true)
                              : (uint32_t)bound->binding.hash;
    *block = bz_block_cache_lock_block(cache, hash, bound, by_params ? request->params : NULL);
    if (by_params && !request->date) {
        bz_block_set_key(*block, request->params, &bound->binding.layout, now);
    }
    return BIZID_OK;
}

/* Unlocks the block, and sends any refill that it needs. */
static void unlock_block(bz_runtime *runtime, bz_block *block, const bz_bound_request *bound,
                         bool awaited)
{
    bz_block_cache *cache = cache_of(runtime);
    bz_refill_order order = bz_block_plan_refill(block, cache->options);
    bz_bucket_unlock(cache, block->hash);
    if (order.count) {
        refill_job *refill = g_new(refill_job, 1);
        refill->runtime = runtime;
        refill->block = block;
        refill->bound = *bound;
        send_refill(refill, order, awaited);
    }
    bz_block_cache_trim(cache);
}

static bizid_status start_call(bz_call *call, const bizid_request *request, bizid_error *error)
{
    bz_bound_request bound;
    bz_block *block = NULL;
    BZ_TRY(lock_block(call, request, &bound, &block, error));
    if (!block->waiters.head && bz_block_give(block, call)) {
        unlock_block(call->runtime, block, &bound, false);
        bz_call_finish(call, NULL);
    } else {
        call->retry = bz_retry_begin(&call->runtime->store->options);
        bz_block_add_waiter(block, call);
        unlock_block(call->runtime, block, &bound, bz_call_is_awaited(call));
    }
    return BIZID_OK;
}

typedef enum block_use { TAKE, PEEK, PREPARE } block_use;

/* For the calls that never wait. BIZID_NOT_READY if the block has no number. */
static bizid_status use_block(bz_runtime *runtime, const bz_definition *definition,
                              const bizid_request *request, block_use use, bizid_number *number,
                              bizid_error *error)
{
    bizid_batch batch;
    bz_batch_init(&batch);
    const bz_call call = {runtime, definition, .count = 1, .batch = &batch};
    bz_bound_request bound;
    bz_block *block = NULL;
    BZ_TRY(lock_block(&call, request, &bound, &block, error));
    if (use == PREPARE) {
        block->refill_below = MAX(block->refill_below, 1);
    } else if (use == PEEK) {
        bz_block copy = *block;
        bz_block_give(&copy, &call);
    } else if (!block->waiters.head) {
        bz_block_give(block, &call);
    }
    unlock_block(runtime, block, &bound, false);
    return use == PREPARE || bizid_batch_next(&batch, number) ? BIZID_OK : BIZID_NOT_READY;
}

/* ---- Finding it by its parameter key ---- */

/* Locks a block that has serials to spare, if the same parameters found it before. That saves
 * binding them, which would make the call five times as long. */
static inline bz_block *lock_block_by_key(bz_block_cache *cache, const bz_definition *definition,
                                          const bizid_request *request)
{
    if (request->date) {
        return NULL;
    }
    uint32_t hash = bz_params_hash(definition, request->params, false);
    int64_t now = bz_now_seconds(cache->options);
    for (bz_block *block = *bz_bucket_lock(cache, hash); block; block = block->next) {
        if (block->hash == hash && block->definition == definition && block->spare > 0 &&
            now >= block->from && now < block->until &&
            bz_parameter_key_matches(block->data, request->params)) {
            block->used = true;
            return block;
        }
    }
    bz_bucket_unlock(cache, hash);
    return NULL;
}

static bool take_number(bz_runtime *runtime, const bz_definition *definition,
                        const bizid_request *request, bizid_number *number)
{
    bz_block *block = lock_block_by_key(cache_of(runtime), definition, request);
    if (!block) {
        return use_block(runtime, definition, request, TAKE, number, NULL) == BIZID_OK;
    }
    block->spare--;
    bz_layout_print(bz_block_layout(block), definition->scrambler, block->ranges[0].next++, number);
    bz_bucket_unlock(cache_of(runtime), block->hash);
    return true;
}

static size_t take_run(bz_runtime *runtime, const bz_definition *definition,
                       const bizid_request *request, uint64_t most, char separator, char *buffer,
                       size_t size)
{
    bz_block *block = lock_block_by_key(cache_of(runtime), definition, request);
    if (!block) {
        return 0;
    }
    uint64_t *next = &block->ranges[0].next;
    uint64_t first = *next;
    uint64_t count = MIN(most, RUN_MAX);
    size_t used = bz_layout_print_run(bz_block_layout(block), definition->scrambler, next,
                                      first + MIN(count, block->spare), separator, buffer, size);
    block->spare -= (uint32_t)(*next - first);
    bz_bucket_unlock(cache_of(runtime), block->hash);
    return used;
}

static bizid_status prepare_block(bz_runtime *runtime, const bz_definition *definition,
                                  const bizid_request *request, bizid_error *error)
{
    return use_block(runtime, definition, request, PREPARE, NULL, error);
}

static bizid_status peek_number(bz_runtime *runtime, const bz_definition *definition,
                                const bizid_request *request, bizid_number *number,
                                bizid_error *error)
{
    bizid_status status = use_block(runtime, definition, request, PEEK, number, error);
    return status == BIZID_NOT_READY
               ? bz_ordered_issuer.peek(runtime, definition, request, number, error)
               : status;
}

const bz_issuer bz_block_issuer = {
    .start = start_call,
    .peek = peek_number,
    .take = take_number,
    .take_run = take_run,
    .prepare = prepare_block,
    .open = bz_block_cache_new,
    .close = bz_block_cache_free,
    .revoke = bz_block_cache_revoke,
    .maintain = bz_block_cache_sweep,
};
