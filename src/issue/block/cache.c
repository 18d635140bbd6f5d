#include "issue/block/cache.h"

#include "base/clock.h"
#include "issue/block/parameter_key.h"

enum { BLOCKS_IN_A_BUCKET = 4, BUCKETS_MAX = 1 << 24, SWEEPS_IN_A_ROUND = 64, TRIM_BUCKETS = 256 };

typedef bool block_test(bz_block *block, const void *context);

static void drop_blocks(bz_block_cache *cache, uint32_t bucket, block_test *is_unwanted,
                        const void *context)
{
    for (bz_block **link = bz_bucket_lock(cache, bucket); *link;) {
        bz_block *block = *link;
        if (is_unwanted(block, context) && !block->refilling) {
            *link = block->next;
            g_free(block);
            cache->count--;
        } else {
            link = &block->next;
        }
    }
    bz_bucket_unlock(cache, bucket);
}

static bool revoke_block(bz_block *block, G_GNUC_UNUSED const void *context)
{
    bz_block_revoke(block);
    return true;
}

void bz_block_cache_revoke(void *state)
{
    bz_block_cache *cache = state;
    for (uint32_t i = 0; i <= cache->mask && cache->count > 0; i++) {
        drop_blocks(cache, i, revoke_block, NULL);
    }
}

void *bz_block_cache_new(bz_runtime *runtime)
{
    bz_block_cache *cache = g_aligned_alloc0(1, sizeof *cache, BZ_CACHE_LINE);
    cache->options = &runtime->store->options;
    uint32_t buckets = 1;
    while (!cache->options->one_shot && buckets < BUCKETS_MAX &&
           buckets * BLOCKS_IN_A_BUCKET < cache->options->cached_counters) {
        buckets *= 2;
    }
    cache->mask = buckets - 1;
    cache->buckets = g_new0(bz_block *, buckets);
    for (size_t i = 0; i < BZ_BUCKET_LOCKS; i++) {
        pthread_mutex_init(&cache->locks[i].mutex, NULL);
    }
    return cache;
}

void bz_block_cache_free(void *state)
{
    bz_block_cache *cache = state;
    bz_block_cache_revoke(cache);
    g_free(cache->buckets);
    g_aligned_free(cache);
}

static bz_block *new_block(uint32_t hash, const bz_bound_request *bound, const bizid_pair *params)
{
    const bz_binding *binding = &bound->binding;
    size_t key_size = bz_parameter_key_size(params);
    size_t layout_at = key_size == SIZE_MAX ? 1 : key_size;
    size_t name_at = layout_at + bz_layout_size(&binding->layout);
    bz_block *block = g_malloc0(sizeof *block + name_at + binding->name_length + 1);
    block->definition = bound->definition;
    block->hash = hash;

    block->ends_at_ms = bz_counter_spec_of(bound->definition, binding, bound->minute).ends_at_ms;
    block->layout_at = (uint16_t)layout_at;
    block->name_at = (uint16_t)name_at;
    memcpy(block->data + name_at, binding->name, binding->name_length + 1);
    return block;
}

bz_block *bz_block_cache_lock_block(bz_block_cache *cache, uint32_t hash,
                                    const bz_bound_request *bound, const bizid_pair *params)
{
    bz_block **bucket = bz_bucket_lock(cache, hash);
    bz_block *block = *bucket;
    while (block && !(block->hash == hash && block->definition == bound->definition &&
                      strcmp(block->data + block->name_at, bound->binding.name) == 0)) {
        block = block->next;
    }
    if (!block) {
        block = new_block(hash, bound, params);
        block->next = *bucket;
        *bucket = block;
        cache->count++;
    }
    block->used = true;
    return block;
}

void bz_block_set_key(bz_block *block, const bizid_pair *params, const bz_layout *layout,
                      int64_t now)
{
    if (bz_parameter_key_size(params) > block->layout_at ||
        bz_layout_size(layout) > (size_t)(block->name_at - block->layout_at)) {
        return;
    }
    bz_parameter_key_write(params, block->data);
    memcpy(block->data + block->layout_at, layout, bz_layout_size(layout));
    if (now < block->from || now >= block->until) {
        block->from = (uint32_t)now;
        block->until = (uint32_t)MIN(bz_text_holds_until(block->definition, now), UINT32_MAX);
    }
}

/* Whether it has not been used since this was last asked. */
static bool is_idle(bz_block *block)
{
    bool used = block->used;
    block->used = false;
    return !used;
}

static bool is_surplus(bz_block *block, const void *context)
{
    const bz_block_cache *cache = context;
    return cache->count > cache->options->cached_counters && is_idle(block);
}

void bz_block_cache_trim(bz_block_cache *cache)
{
    /* Blocks that are being refilled must stay, so one caller looks only so far. */
    for (int i = 0; i < TRIM_BUCKETS && cache->count > cache->options->cached_counters; i++) {
        drop_blocks(cache, cache->evict_at++, is_surplus, cache);
    }
}

/* A past period's block stays only while backdated calls use it. */
static bool is_stale(bz_block *block, const void *now_ms)
{
    return block->definition->superseded ||
           (block->ends_at_ms && block->ends_at_ms <= *(const int64_t *)now_ms && is_idle(block));
}

void bz_block_cache_sweep(void *state)
{
    bz_block_cache *cache = state;
    int64_t now_ms = bz_now_ms(cache->options);
    for (uint32_t i = 0; i <= cache->mask / SWEEPS_IN_A_ROUND && cache->count > 0; i++) {
        drop_blocks(cache, cache->sweep_at++, is_stale, &now_ms);
    }
}
