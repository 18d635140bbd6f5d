/* A bounded table of shelves, with a spin lock for each bucket. A shelf is found by its counter's
 * name or, on the short way, by the parameters exactly as they were last given. */
#ifndef BZ_ISSUE_BLOCK_CACHE_H
#define BZ_ISSUE_BLOCK_CACHE_H

#include "issue/block/block.h"
#include "issue/block/rack.h"

#include <sched.h>

typedef struct bz_bucket {
    _Atomic bool locked;
    bz_shelf *first;
} bz_bucket;

typedef struct bz_stock {
    bz_bucket *buckets;
    uint32_t mask;
    bz_rack *rack;
    const bizid_options *options;
    _Atomic size_t count;
    _Atomic uint32_t evict_at;
    uint32_t sweep_at;
} bz_stock;

/* These four are the block issuer's `open`, `close`, `revoke` and `tend`. */
void *bz_stock_new(bz_runtime *runtime);
void bz_stock_free(void *stock);
void bz_stock_revoke(void *stock, bz_shards shards);
void bz_stock_sweep(void *stock);

/* Drops shelves, the idle ones first, until the table is within its bound. Hold no lock. */
void bz_stock_trim(bz_stock *stock);

static inline bz_bucket *bz_stock_lock(bz_stock *stock, uint32_t hash)
{
    bz_bucket *bucket = &stock->buckets[hash & stock->mask];
    while (G_UNLIKELY(atomic_exchange_explicit(&bucket->locked, true, memory_order_acquire))) {
        sched_yield();
    }
    return bucket;
}

static inline void bz_bucket_unlock(bz_bucket *bucket)
{
    atomic_store_explicit(&bucket->locked, false, memory_order_release);
}

bz_shelf *bz_bucket_find(bz_bucket *bucket, uint32_t hash, const bz_definition *definition,
                         const bz_frame *frame);

/* An empty shelf for the call's counter, with room to remember `params`. */
bz_shelf *bz_stock_add(bz_stock *stock, bz_bucket *bucket, uint32_t hash, const bz_call *call,
                       const bizid_pair *params);

/* Opens the short way for these parameters, which print with `form` from `now` on. */
void bz_shelf_remember(bz_shelf *shelf, const bizid_pair *params, const bz_form *form, int64_t now);

static inline const bz_form *bz_shelf_form(const bz_shelf *shelf)
{
    return (const bz_form *)(shelf->data + shelf->form_at);
}

#endif
