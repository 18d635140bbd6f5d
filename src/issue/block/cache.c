#include "issue/block/cache.h"

#include "issue/block/parameter_key.h"
#include "issue/counter.h"

enum { SHELVES_IN_A_BUCKET = 4, BUCKETS_MAX = 1 << 24, SWEEPS_IN_A_ROUND = 64 };

typedef bool shelf_test(bz_shelf *shelf, const void *context);

void *bz_stock_new(bz_runtime *runtime)
{
    bz_stock *stock = g_new0(bz_stock, 1);
    stock->options = &runtime->store->options;
    uint32_t buckets = 1;
    while (!stock->options->one_shot && buckets < BUCKETS_MAX &&
           buckets * SHELVES_IN_A_BUCKET < stock->options->cached_counters) {
        buckets *= 2;
    }
    stock->rack = bz_rack_new(offsetof(bz_shelf, ranges[BZ_RANGES_MAX - 1]));
    stock->mask = buckets - 1;
    stock->buckets = g_new0(bz_bucket, buckets);
    return stock;
}

void bz_stock_free(void *state)
{
    bz_stock *stock = state;
    bz_rack_free(stock->rack);
    g_free(stock->buckets);
    g_free(stock);
}

bz_shelf *bz_bucket_find(bz_bucket *bucket, uint32_t hash, const bz_definition *definition,
                         const bz_frame *frame)
{
    for (bz_shelf *shelf = bucket->first; shelf; shelf = shelf->next) {
        if (shelf->hash == hash && shelf->definition == definition &&
            strcmp(shelf->data + shelf->name_at, frame->name) == 0) {
            return shelf;
        }
    }
    return NULL;
}

static size_t shelf_size(size_t name_at, const char *name)
{
    return offsetof(bz_shelf, data) + name_at + strlen(name) + 1;
}

bz_shelf *bz_stock_add(bz_stock *stock, bz_bucket *bucket, uint32_t hash, const bz_call *call,
                       const bizid_pair *params)
{
    const bz_frame *frame = &call->frame;
    size_t spelling_size = bz_spelling_size(params);
    size_t form_at = spelling_size == SIZE_MAX ? 1 : spelling_size;
    size_t name_at = form_at + bz_form_size(&frame->form);
    bz_shelf *shelf = bz_rack_take(stock->rack, shelf_size(name_at, frame->name));
    shelf->definition = call->definition;
    shelf->hash = hash;
    shelf->shard = (uint8_t)frame->shard;
    shelf->ends_at_ms = bz_counter_of(call->definition, frame, call->minute).ends_at_ms;
    shelf->form_at = (uint16_t)form_at;
    shelf->name_at = (uint16_t)name_at;
    memcpy(shelf->data + name_at, frame->name, frame->name_length + 1);
    shelf->next = bucket->first;
    bucket->first = shelf;
    stock->count++;
    return shelf;
}

void bz_shelf_remember(bz_shelf *shelf, const bizid_pair *params, const bz_form *form, int64_t now)
{
    if (bz_spelling_size(params) > shelf->form_at ||
        bz_form_size(form) > (size_t)(shelf->name_at - shelf->form_at)) {
        return;
    }
    bz_spelling_write(params, shelf->data);
    memcpy(shelf->data + shelf->form_at, form, bz_form_size(form));
    if (now < shelf->from || now >= shelf->until) {
        shelf->from = (uint32_t)now;
        shelf->until = (uint32_t)MIN(bz_text_holds_until(shelf->definition, now), UINT32_MAX);
    }
}

static void drop_where(bz_stock *stock, uint32_t index, shelf_test *doomed, const void *context)
{
    bz_bucket *bucket = bz_stock_lock(stock, index);
    for (bz_shelf **link = &bucket->first; *link;) {
        bz_shelf *shelf = *link;
        if (doomed(shelf, context) && !shelf->fetching) {
            *link = shelf->next;
            bz_rack_give_back(stock->rack, shelf,
                              shelf_size(shelf->name_at, shelf->data + shelf->name_at));
            stock->count--;
        } else {
            link = &shelf->next;
        }
    }
    bz_bucket_unlock(bucket);
}

static bool is_idle(bz_shelf *shelf)
{
    bool used = shelf->used;
    shelf->used = false;
    return !used;
}

static bool is_surplus(bz_shelf *shelf, const void *context)
{
    const bz_stock *stock = context;
    return stock->count > stock->options->cached_counters && is_idle(shelf);
}

void bz_stock_trim(bz_stock *stock)
{
    /* Shelves that are fetching must stay, so one caller looks only so far. */
    for (int i = 0; i < 256 && stock->count > stock->options->cached_counters; i++) {
        drop_where(stock, stock->evict_at++, is_surplus, stock);
    }
}

static bool is_revoked(bz_shelf *shelf, const void *shards)
{
    bool revoked = *(const bz_shards *)shards >> shelf->shard & 1;
    if (revoked) {
        bz_shelf_empty(shelf);
    }
    return revoked;
}

void bz_stock_revoke(void *state, bz_shards shards)
{
    bz_stock *stock = state;
    for (uint32_t i = 0; i <= stock->mask && stock->count > 0; i++) {
        drop_where(stock, i, is_revoked, &shards);
    }
}

/* A past period's shelf stays only while backdated calls use it. */
static bool is_stale(bz_shelf *shelf, const void *now_ms)
{
    return shelf->definition->superseded ||
           (shelf->ends_at_ms && shelf->ends_at_ms <= *(const int64_t *)now_ms && is_idle(shelf));
}

void bz_stock_sweep(void *state)
{
    bz_stock *stock = state;
    int64_t now_ms = bz_now_ms(stock->options);
    for (uint32_t i = 0; i <= stock->mask / SWEEPS_IN_A_ROUND && stock->count > 0; i++) {
        drop_where(stock, stock->sweep_at++, is_stale, &now_ms);
    }
}
