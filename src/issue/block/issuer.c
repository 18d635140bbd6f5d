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

/* A shelf whose bucket is locked. */
typedef struct visit {
    bz_stock *stock;
    bz_bucket *bucket;
    bz_shelf *shelf;
} visit;

static void on_fetched(bz_job *job);

static void send_order(bz_call *fetch, bz_order order, bool awaited)
{
    bz_job_init(&fetch->job, fetch->frame.hash, order.retry, on_fetched);
    bz_reservation *reservation = &fetch->job.reservation;
    reservation->counter = bz_counter_of(fetch->definition, &fetch->frame, fetch->minute);
    reservation->purpose = BZ_FOR_BLOCK;
    reservation->count = order.count;
    reservation->least = order.least;
    bz_dispatch(fetch->runtime->dispatcher, &fetch->job, awaited);
}

/* Moves the waiters that a failed fetch was made for to `failed`. */
static void fail_waiters(bz_shelf *shelf, const bz_reservation *fetched, bz_jobs *failed)
{
    bool exhausted = fetched->status == BIZID_EXHAUSTED;
    /* A smaller batch further back may still fit. */
    uint32_t count = exhausted ? MIN(shelf->covered, 1) : shelf->covered;
    for (uint32_t i = 0; i < count; i++) {
        bz_jobs_push(failed, &bz_shelf_dequeue(shelf)->job);
    }
    /* Through an outage, try again each time that the stock halves. */
    shelf->refill_below = exhausted ? 0 : bz_shelf_held(shelf) / 2;
}

static void on_fetched(bz_job *job)
{
    bz_call *fetch = (bz_call *)job;
    const bz_reservation *fetched = &job->reservation;
    bz_stock *stock = fetch->runtime->issuers[BZ_BLOCK];
    bz_shelf *shelf = fetch->owner;
    bz_jobs served = {0};
    bz_jobs failed = {0};

    bz_bucket *bucket = bz_stock_lock(stock, shelf->hash);
    uint64_t held = bz_shelf_held(shelf);
    if (fetched->status != BIZID_OK) {
        fail_waiters(shelf, fetched, &failed);
    } else if (!shelf->spoiled) {
        bz_shelf_add(shelf, fetched->first, fetched->granted);
    }
    shelf->fetching = shelf->spoiled = false;
    while (shelf->waiters.first && bz_shelf_give(shelf, (bz_call *)shelf->waiters.first)) {
        bz_jobs_push(&served, &bz_shelf_dequeue(shelf)->job);
    }
    bz_order order = bz_shelf_review(shelf, stock->options);
    bz_bucket_unlock(bucket);

    if (fetched->status == BIZID_OK) {
        bz_warn_if_nearly_full(fetch);
    } else if (fetched->status == BIZID_EXHAUSTED && failed.first) {
        const bz_call *call = (bz_call *)failed.first;
        uint64_t left = held + bz_serials_left(fetch->definition, &fetch->frame, fetched->first);
        bz_explain_exhaustion(fetch->definition, &fetch->frame, left,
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

/* Binds the call, and locks its counter's shelf, which is made if need be. */
static bizid_status enter(bz_call *call, const bizid_request *request, visit *at,
                          bizid_error *error)
{
    const bz_definition *definition = call->definition;
    at->stock = call->runtime->issuers[BZ_BLOCK];
    int64_t now = bz_now_seconds(at->stock->options);
    BZ_TRY(bz_request_bind(definition, request, now, &call->minute, &call->frame, error));
    bz_keeper_note_use(definition, now);

    bool by_params = goes_by_params(definition) && (!request->date || is_current(call, now));
    uint32_t hash =
        by_params ? bz_params_hash(definition, request->params, true) : (uint32_t)call->frame.hash;
    at->bucket = bz_stock_lock(at->stock, hash);
    at->shelf = bz_bucket_find(at->bucket, hash, definition, &call->frame);
    if (!at->shelf) {
        at->shelf =
            bz_stock_add(at->stock, at->bucket, hash, call, by_params ? request->params : NULL);
    }
    at->shelf->used = true;
    if (by_params && !request->date) {
        bz_shelf_remember(at->shelf, request->params, &call->frame.form, now);
    }
    return BIZID_OK;
}

/* Unlocks the shelf, and starts any fetch that it needs. A waiting call is safe to read until
 * then, since only that fetch can finish it. */
static void leave(const visit *at, const bz_call *call, bool awaited)
{
    bz_order order = bz_shelf_review(at->shelf, at->stock->options);
    bz_bucket_unlock(at->bucket);
    if (order.count) {
        bz_call *fetch = bz_call_new();
        bz_call_init(fetch, call->runtime, call->definition, order.count);
        fetch->owner = at->shelf;
        fetch->minute = call->minute;
        fetch->frame = call->frame;
        send_order(fetch, order, awaited);
    }
    bz_stock_trim(at->stock);
}

static bool serve(const visit *at, bz_call *call)
{
    return !at->shelf->waiters.first && bz_shelf_give(at->shelf, call);
}

static bizid_status start(bz_call *call, const bizid_request *request, bizid_error *error)
{
    visit at;
    BZ_TRY(enter(call, request, &at, error));
    if (serve(&at, call)) {
        leave(&at, call, false);
        bz_call_finish(call, NULL);
    } else {
        call->job.retry = bz_retry_begin(at.stock->options);
        bz_shelf_enqueue(at.shelf, call);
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

/* Locks a shelf that has numbers to spare and remembers the request, if there is one. */
static inline __attribute__((always_inline)) bool
enter_the_short_way(bz_runtime *runtime, const bz_definition *definition,
                    const bizid_request *request, visit *at)
{
    if (request->date) {
        return false;
    }
    bz_stock *stock = at->stock = runtime->issuers[BZ_BLOCK];
    uint32_t hash = bz_params_hash(definition, request->params, false);
    __builtin_prefetch(&stock->buckets[hash & stock->mask], 1);
    int64_t now = bz_now_seconds(stock->options);
    at->bucket = bz_stock_lock(stock, hash);
    for (bz_shelf *shelf = at->bucket->first; shelf; shelf = shelf->next) {
        __builtin_prefetch((char *)bz_shelf_front(shelf) + BZ_CACHE_LINE);
        if (shelf->hash == hash && shelf->definition == definition && shelf->spare > 0 &&
            now >= shelf->from && now < shelf->until &&
            bz_spelling_matches(shelf->data, request->params)) {
            shelf->used = true;
            at->shelf = shelf;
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
    at.shelf->spare--;
    bz_form_print(bz_shelf_form(at.shelf), definition->scrambler, bz_shelf_front(at.shelf)->next++,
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
    bz_range *front = bz_shelf_front(at.shelf);
    uint64_t first = front->next;
    most = MIN(most, RUN_MAX);
    size_t used = bz_form_print_run(bz_shelf_form(at.shelf), definition->scrambler, &front->next,
                                    first + MIN(most, at.shelf->spare), separator, buffer, size);
    at.shelf->spare -= (uint32_t)(front->next - first);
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
    at.shelf->refill_below = MAX(at.shelf->refill_below, 1);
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
    bz_shelf copy = *at.shelf;
    bz_bucket_unlock(at.bucket);
    bz_stock_trim(at.stock);
    if (bz_shelf_give(&copy, &call) && bizid_batch_next(&call, number)) {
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
    .open = bz_stock_new,
    .close = bz_stock_free,
    .revoke = bz_stock_revoke,
    .tend = bz_stock_sweep,
};
