/* Checking a primary: showing its shards the facts and this host's memory, and renewing its
 * replicas' leases. Only the monitor's thread does it. */
#ifndef BZ_STORE_REDIS_SAFETY_CHECK_H
#define BZ_STORE_REDIS_SAFETY_CHECK_H

#include "store/redis/operation.h"
#include "store/redis/safety/primary.h"

/* Checks the primary's shards; if `only_wanted`, just those that wait for a cheap confirmation.
 * `polled` is as for bz_server_info_read(). A failure is also left as the shards' trouble. */
bizid_status bz_check_primary(bz_redis *redis, bz_primary *primary, const bz_topology *polled,
                              bool leasing, bool only_wanted, bizid_error *error);

#endif
