/* Tending a primary: showing its shards the facts and this host's memory, and renewing its
 * replicas' leases. Only the steward's thread does it. */
#ifndef BZ_STORE_REDIS_SAFETY_CHECK_H
#define BZ_STORE_REDIS_SAFETY_CHECK_H

#include "store/redis/operation.h"
#include "store/redis/safety/server_info.h"

/* A moment in a primary's life: all that had been written by then. */
typedef struct bz_visit {
    uint64_t stamp;
    int64_t offset; /* in the replication stream, if the roll has replicas */
    int64_t at_ms;  /* by the server's clock */
    bool running[BZ_REDIS_SHARDS];
    bool unconfirmed[BZ_REDIS_SHARDS];
    uint64_t counts[BZ_REDIS_SHARDS];
    uint64_t recovered[BZ_REDIS_SHARDS];
    bz_disk disk;
    char former_disk[8];
    int64_t seconds_since_save;
    bool named;
} bz_visit;

typedef struct bz_primary {
    bz_endpoint *endpoint;
    char run[BZ_RUN_ID_SIZE];
    json_t *roll;                   /* the replicas on any of its shards' rolls, by run id */
    bool has_roll[BZ_REDIS_SHARDS]; /* whose rolls those are */
    int64_t lease_ms;
    /* Its shards run and all their replicas follow it, so nothing can have replaced it. */
    bool calm;
    bz_visit last;  /* the latest */
    bz_visit whole; /* the latest to all its shards */
    uint64_t dirty_before[BZ_REDIS_SHARDS];
} bz_primary;

/* Tends the primary's shards; if `only_wanted`, just those that wait for a cheap confirmation.
 * `polled` is as for a survey. A failure is also left as the shards' trouble. */
bizid_status bz_tend(bz_redis *redis, bz_primary *primary, const bz_topology *polled, bool leasing,
                     bool only_wanted, bizid_error *error);

#endif
