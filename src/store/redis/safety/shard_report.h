/* Taking in what the store has said of itself: this host's memory, each shard's trouble, and the
 * news for the issuers and the log. Only the monitor's thread does it. */
#ifndef BZ_STORE_REDIS_SAFETY_SHARD_REPORT_H
#define BZ_STORE_REDIS_SAFETY_SHARD_REPORT_H

#include "store/redis/operation.h"
#include "store/redis/safety/primary.h"

/* Learns which store is there, if this host knows none or finds another. */
bizid_status bz_identify(bz_redis *redis, bizid_error *error);

/* From a round of checking that began at `since`. A shard in doubt has `doubt` as its trouble or,
 * if that is NULL, is left for a check that asks who is named. */
void bz_take_shard_reports(bz_redis *redis, bz_primary *primary, const bz_round *round,
                           const bizid_error *doubt, int64_t since, bool whole);

/* For the shards of one primary, or (NULL) all, which were looked for from `since` on. */
void bz_note_failure(bz_redis *redis, const bz_endpoint *primary, int64_t since,
                     const bizid_error *error);

#endif
