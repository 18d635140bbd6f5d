/* Rule 2: confirming all that was written by the time of a check. Nothing here waits, so one slow
 * disk or missing replica holds up no other primary. Only the monitor's thread does it. */
#ifndef BZ_STORE_REDIS_SAFETY_CONFIRMATION_H
#define BZ_STORE_REDIS_SAFETY_CONFIRMATION_H

#include "store/redis/safety/check.h"

/* Those under way on one primary. Zero it at first. */
typedef struct bz_confirmations {
    GQueue pending;  /* the oldest first */
    int64_t rest_at; /* no other begins, and none is marked, before this */
    int64_t forked_at;
} bz_confirmations;

/* Drops them all. It may be used again. */
void bz_confirmations_clear(bz_confirmations *all);

/* Drops those that began under another replication id. */
void bz_confirmations_drop_stale(bz_confirmations *all, const bz_primary *primary);

/* When one should begin for the writes that callers wait for, or INT64_MAX. */
int64_t bz_confirmations_next_begin(bz_redis *redis, const bz_primary *primary,
                                    const bz_confirmations *all);

/* Begins one for the primary's latest check, or takes up one that another host began. False if it
 * would be a fork that can wait. */
bool bz_confirmations_begin(bz_confirmations *all, const bz_primary *primary, bz_urgency urgency);

/* When to call bz_confirmations_advance(), or INT64_MAX. */
int64_t bz_confirmations_next_look(const bz_confirmations *all);

/* Whether the disk and the replicas in the replica set hold one of them. */
bool bz_confirmations_advance(bz_redis *redis, bz_primary *primary, bz_confirmations *all);

/* Marks the shards with the latest that is held, and ends it and those before it. */
void bz_confirmations_mark(bz_redis *redis, bz_primary *primary, bz_confirmations *all);

/* Tells callers what they wait for or, from a time-out on, that they need not wait. */
void bz_confirmations_delay(bz_redis *redis, const bz_primary *primary, const bz_confirmations *all,
                            const bizid_error *cause);

#endif
