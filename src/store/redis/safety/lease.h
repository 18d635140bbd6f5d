/* Rule 6: a running host's part in the replicas' leases. Only the monitor's thread does it. */
#ifndef BZ_STORE_REDIS_SAFETY_LEASE_H
#define BZ_STORE_REDIS_SAFETY_LEASE_H

#include "store/redis/operation.h"
#include "store/redis/safety/primary.h"

/* Before a check: adds to the facts which replicas this host has missed for a whole lease. */
void bz_leases_find_overdue(const bz_primary *primary, const bz_server_info *server);

/* After a check of all the primary's shards: notes who is absent and, if `leasing`, renews those
 * that have kept up. Returns whether all have. */
bool bz_leases_update(bz_redis *redis, const bz_primary *primary, const bz_server_info *server,
                      const bz_round *reports, bool leasing);

#endif
