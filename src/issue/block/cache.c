#include "issue/block/cache.h"

#include "issue/block/parameter_key.h"
#include "issue/counter.h"

enum { BLOCKS_IN_A_BUCKET = 4, BUCKETS_MAX = 1 << 24, SWEEPS_IN_A_ROUND = 64 };

typedef bool block_test(bz_block *block, const void *context);

void *bz_block_cache_new(bz_runtime *runtime)
{
    bz_block_cache *cache = g_new0(bz_block_cache, 1);
    cache->options = &runtime->store->options;
    uint32_t buckets = 1;
    while (!cache->options->one_shot && buckets < BUCKETS_MAX &&
           buckets * BLOCKS_IN_A_BUCKET < cache->options->cached_counters) {
        buckets *= 2;
    }
    cache->rack = bz_rack_new(offsetof(bz_block, ranges[BZ_RANGES_MAX - 1]));
    cache->mask = buckets - 1;
    cache->buckets = g_new0(bz_bucket, buckets);
    return cache;
}

void bz_block_cache_free(void *state)
{
    bz_block_cache *cache = state;
    bz_rack_free(cache->rack);
    g_free(cache->buckets);
    g_free(cache);
}

bz_block *bz_bucket_find(bz_bucket *bucket, uint32_t hash, const bz_definition *definition,
                         const bz_binding *binding)
{
    for (bz_block *block = bucket->first; block; block = block->next) {
        if (block->hash == hash && block->definition == definition &&
            strcmp(block->data + block->name_at, binding->name) == 0) {
            return block;
        }
    }
    return NULL;
}

static size_t block_size(size_t name_at, const char *name)
{
    return offsetof(bz_block, data) + name_at + strlen(name) + 1;
}

bz_block *bz_block_cache_add(bz_block_cache *cache, bz_bucket *bucket, uint32_t hash, const bz_call *call,
                       const bizid_pair *params)
{
    const bz_binding *binding = &call->binding;
    size_t spelling_size = bz_parameter_key_size(params);
    size_t layout_at = spelling_size == SIZE_MAX ? 1 : spelling_size;
    size_t name_at = layout_at + bz_layout_size(&binding->layout);
    bz_block *block = bz_rack_take(cache->rack, block_size(name_at, binding->name));
    block->definition = call->definition;
    block->hash = hash;
    block->shard = (uint8_t)binding->shard;
    block->ends_at_ms = bz_counter_of(call->definition, binding, call->minute).ends_at_ms;
    block->layout_at = (uint16_t)layout_at;
    block->name_at = (uint16_t)name_at;
    memcpy(block->data + name_at, binding->name, binding->name_length + 1);
    block->next = bucket->first;
    bucket->first = block;
    cache->count++;
    return block;
}

void bz_block_remember(bz_block *block, const bizid_pair *params, const bz_layout *layout, int64_t now)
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

static void drop_where(bz_block_cache *cache, uint32_t index, block_test *doomed, const void *context)
{
    bz_bucket *bucket = bz_bucket_lock(cache, index);
    for (bz_block **link = &bucket->first; *link;) {
        bz_block *block = *link;
        if (doomed(block, context) && !block->fetching) {
            *link = block->next;
            bz_rack_give_back(cache->rack, block,
                              block_size(block->name_at, block->data + block->name_at));
            cache->count--;
        } else {
            link = &block->next;
        }
    }
    bz_bucket_unlock(bucket);
}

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
    /* Blocks that are fetching must stay, so one caller looks only so far. */
    for (int i = 0; i < 256 && cache->count > cache->options->cached_counters; i++) {
        drop_where(cache, cache->evict_at++, is_surplus, cache);
    }
}

static bool is_revoked(bz_block *block, const void *shards)
{
    bool revoked = *(const bz_shards *)shards >> block->shard & 1;
    if (revoked) {
        bz_block_empty(block);
    }
    return revoked;
}

void bz_block_cache_revoke(void *state, bz_shards shards)
{
    bz_block_cache *cache = state;
    for (uint32_t i = 0; i <= cache->mask && cache->count > 0; i++) {
        drop_where(cache, i, is_revoked, &shards);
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
        drop_where(cache, cache->sweep_at++, is_stale, &now_ms);
    }
}
