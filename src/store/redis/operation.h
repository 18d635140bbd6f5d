/* Calls to lua/operate.lua, which takes and gives JSON. */
#ifndef BZ_STORE_REDIS_OPERATION_H
#define BZ_STORE_REDIS_OPERATION_H

#include "store/redis/script.h"

typedef struct bz_operation {
    const char *name;
    json_t *ask;       /* running the operation takes this over; NULL for none */
    const char *also;  /* the suffix of another key that it uses, or NULL */
    bool when_stopped; /* it works on a shard in any state */
} bz_operation;

/* A set of shards; and what each answered, which is NULL where it was not asked or failed. */
typedef struct bz_round {
    bool shards[BZ_REDIS_SHARDS];
    const uint64_t *counts; /* if not NULL, by shard: a further argument, "count" */
    json_t *results[BZ_REDIS_SHARDS];
    bz_seen asked_as[BZ_REDIS_SHARDS];
} bz_round;

void bz_round_clear(bz_round *round);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_round, bz_round_clear)

/* These shards, and perhaps the catalog. */
bz_round bz_round_of(bz_shards shards, bool catalog);

/* One attempt on many shards at once, whatever their state. Gives the first failure. */
bizid_status bz_operate_round(bz_redis *redis, bz_operation operation, bz_round *round,
                              int64_t deadline, bizid_error *error);

/* On one shard, having it checked if need be. `*result` is NULL only for a missing shard, and only
 * `when_stopped`. `ticket`, if not NULL, is for what the operation wrote. */
bizid_status bz_operate(bz_redis *redis, bz_operation operation, unsigned shard, json_t **result,
                        bz_ticket *ticket, bizid_error *error);

/* Waits until writes are held wherever their shards could come back from. The tickets are for
 * consecutive shards, and may be zero. */
bizid_status bz_confirm(bz_redis *redis, const bz_ticket *tickets, unsigned first_shard,
                        unsigned count, bizid_error *error);

/* Asks for all that a round wrote to be confirmed; and waits for that, if it is wanted now. */
bizid_status bz_confirm_round(bz_redis *redis, const bz_round *round, bz_urgency urgency,
                              bizid_error *error);

#endif
