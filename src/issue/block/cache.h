/* A bounded table of blocks, with a spin lock for each bucket. A block is found by its counter's
 * name or, on the short way, by the parameters exactly as they were last given. */
#ifndef BZ_ISSUE_BLOCK_CACHE_H
#define BZ_ISSUE_BLOCK_CACHE_H

#include "issue/block/block.h"
#include "issue/block/rack.h"

#include <sched.h>

typedef struct bz_bucket {
    _Atomic bool locked;
    bz_block *first;
} bz_bucket;

typedef struct bz_block_cache {
    bz_bucket *buckets;
    uint32_t mask;
    bz_rack *rack;
    const bizid_options *options;
    _Atomic size_t count;
    _Atomic uint32_t evict_at;
    uint32_t sweep_at;
} bz_block_cache;

/* These four are the block issuer's `open`, `close`, `revoke` and `maintain`. */
void *bz_block_cache_new(bz_runtime *runtime);
void bz_block_cache_free(void *cache);
void bz_block_cache_revoke(void *cache, bz_shards shards);
void bz_block_cache_sweep(void *cache);

/* Drops blocks, the idle ones first, until the table is within its bound. Hold no lock. */
void bz_block_cache_trim(bz_block_cache *cache);

static inline bz_bucket *bz_bucket_lock(bz_block_cache *cache, uint32_t hash)
{
    bz_bucket *bucket = &cache->buckets[hash & cache->mask];
    while (G_UNLIKELY(atomic_exchange_explicit(&bucket->locked, true, memory_order_acquire))) {
        sched_yield();
    }
    return bucket;
}

static inline void bz_bucket_unlock(bz_bucket *bucket)
{
    atomic_store_explicit(&bucket->locked, false, memory_order_release);
}

bz_block *bz_bucket_find(bz_bucket *bucket, uint32_t hash, const bz_definition *definition,
                         const bz_binding *binding);

/* An empty block for the call's counter, with room to remember `params`. */
bz_block *bz_block_cache_add(bz_block_cache *cache, bz_bucket *bucket, uint32_t hash, const bz_call *call,
                       const bizid_pair *params);

/* Opens the short way for these parameters, which print with `layout` from `now` on. */
void bz_block_remember(bz_block *block, const bizid_pair *params, const bz_layout *layout, int64_t now);

static inline const bz_layout *bz_block_layout(const bz_block *block)
{
    return (const bz_layout *)(block->data + block->layout_at);
}

#endif
