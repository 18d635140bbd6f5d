/* A bounded hash table of blocks. A block is found by its counter's name or, in the usual call, by
 * its parameter key: the parameters exactly as they were last given. */
#ifndef BZ_ISSUE_BLOCK_CACHE_H
#define BZ_ISSUE_BLOCK_CACHE_H

#include "base/thread.h"
#include "catalog/counter.h"
#include "issue/block/block.h"

enum { BZ_BUCKET_LOCKS = 64 };

typedef struct bz_block_cache {
    bz_block **buckets;
    uint32_t mask;
    const bizid_options *options;
    _Atomic size_t count;
    _Atomic uint32_t evict_at;
    uint32_t sweep_at;
    struct {
        _Alignas(BZ_CACHE_LINE) pthread_mutex_t mutex;
    } locks[BZ_BUCKET_LOCKS];
} bz_block_cache;

/* These four are the block issuer's `open`, `close`, `revoke` and `maintain`. */
void *bz_block_cache_new(bz_runtime *runtime);
void bz_block_cache_free(void *cache);
void bz_block_cache_revoke(void *cache);
void bz_block_cache_sweep(void *cache);

/* Drops blocks, the idle ones first, until the table is within its bound. Hold no lock. */
void bz_block_cache_trim(bz_block_cache *cache);

/* Gives the bucket of that hash, which is a list. */
static inline bz_block **bz_bucket_lock(bz_block_cache *cache, uint32_t hash)
{
    pthread_mutex_lock(&cache->locks[(hash & cache->mask) % BZ_BUCKET_LOCKS].mutex);
    return &cache->buckets[hash & cache->mask];
}

static inline void bz_bucket_unlock(bz_block_cache *cache, uint32_t hash)
{
    pthread_mutex_unlock(&cache->locks[(hash & cache->mask) % BZ_BUCKET_LOCKS].mutex);
}

/* Locks the bucket and gives the request's block. A new one has room for the key of `params`. */
bz_block *bz_block_cache_lock_block(bz_block_cache *cache, uint32_t hash,
                                    const bz_bound_request *bound, const bizid_pair *params);

/* Lets later calls find the block by these parameters, which print with `layout` from `now` on. */
void bz_block_set_key(bz_block *block, const bizid_pair *params, const bz_layout *layout,
                      int64_t now);

static inline const bz_layout *bz_block_layout(const bz_block *block)
{
    return (const bz_layout *)(block->data + block->layout_at);
}

#endif
