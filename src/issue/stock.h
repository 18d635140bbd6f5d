/* A bounded table of shelves, with a spin lock for each bucket. A shelf is found by its counter's
 * name or, on the short way, by the parameters exactly as they were last given. */
#ifndef BZ_ISSUE_STOCK_H
#define BZ_ISSUE_STOCK_H

#include "issue/shelf.h"

#include <sched.h>

typedef struct bz_bucket {
    _Atomic bool locked;
    bz_shelf *first;
} bz_bucket;

typedef struct bz_stock {
    bz_bucket *buckets;
    uint32_t mask;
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

/* Gives what follows `text` and its NUL in `key`, or NULL if something else is there. */
static inline const char *bz_key_skip(const char *key, const char *text)
{
    while (*key == *text) {
        key++;
        if (!*text++) {
            return key;
        }
    }
    return NULL;
}

/* The key is each name and value with a NUL after it, and one NUL more. */
static inline bool bz_shelf_remembers(const bz_shelf *shelf, const bizid_pair *params)
{
    const char *key = shelf->data;
    for (; params && params->name; params++) {
        key = *key ? bz_key_skip(key, params->name) : NULL;
        key = key && params->value ? bz_key_skip(key, params->value) : NULL;
        if (!key) {
            return false;
        }
    }
    return !*key;
}

/* Blind to order, spaces and ASCII case, so that all spellings of a counter meet in one bucket. */
static inline uint32_t bz_params_hash(const bz_definition *definition, const bizid_pair *params)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t sum = (uintptr_t)definition * odd;
    for (; params && params->name && params->value; params++) {
        uint64_t hash = (uint8_t)params->name[0] | 0x20U;
        for (const uint8_t *at = (const uint8_t *)params->value; *at; at++) {
            hash = *at > ' ' ? hash * 129 + (*at | 0x20U) : hash;
        }
        hash *= odd;
        sum += hash ^ hash >> 32;
    }
    return (uint32_t)(sum * odd >> 32);
}

#endif
