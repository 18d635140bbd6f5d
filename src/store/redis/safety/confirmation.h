/* Rule 2: confirming all that was written by the time of a check. It never waits, so one slow
 * disk or missing replica holds up no other primary. Only the monitor's thread does it. */
#ifndef BZ_STORE_REDIS_SAFETY_CONFIRMATION_H
#define BZ_STORE_REDIS_SAFETY_CONFIRMATION_H

#include "store/redis/safety/check.h"

typedef struct bz_confirmation {
    bool active;
    bz_primary_state of;
    bz_disk_wait disk;
    int64_t begun_at;
    int64_t held_at; /* when every place was found to hold it, or 0 */
    int64_t look_at;
    int64_t forked_at;
} bz_confirmation;

/* Begins one for the primary's latest check, unless it would be a fork that can wait. */
void bz_confirmation_begin(bz_confirmation *confirmation, const bz_primary *primary,
                           bz_urgency urgency);

/* Whether the disk and the replicas in the replica set hold it; if not, call again at `look_at`. A
 * failure ends it, and `look_at` is then the time for another. */
bool bz_confirmation_is_held(bz_redis *redis, bz_primary *primary, bz_confirmation *confirmation);

/* Marks the shards, and ends it. */
void bz_confirmation_mark(bz_redis *redis, const bz_primary *primary,
                          bz_confirmation *confirmation);

/* Tells callers what it waits for or, from a time-out on, that they need not wait. */
void bz_confirmation_delay(bz_redis *redis, const bz_primary *primary,
                           const bz_confirmation *confirmation, const bizid_error *cause);

#endif
