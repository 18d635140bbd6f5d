/* What the monitor knows of one primary. */
#ifndef BZ_STORE_REDIS_SAFETY_PRIMARY_H
#define BZ_STORE_REDIS_SAFETY_PRIMARY_H

#include "store/redis/safety/server_info.h"

/* A moment in a primary's life: all that had been written by then. */
typedef struct bz_primary_state {
    uint64_t repl_id;
    int64_t offset;  /* in the replication stream, if the replica set has replicas */
    int64_t at_ms;   /* by the server's clock */
    int64_t read_at; /* just after, by this host's steady one */
    bool running[BZ_REDIS_SHARDS];
    bool unconfirmed[BZ_REDIS_SHARDS];
    uint64_t counts[BZ_REDIS_SHARDS];
    uint64_t recovered[BZ_REDIS_SHARDS];
    bz_disk disk; /* how confirmations reach it */
    char former_disk[8];
    int64_t seconds_since_save;
    bool named;
} bz_primary_state;

typedef struct bz_primary {
    bz_endpoint *endpoint;
    char run[BZ_RUN_ID_SIZE];
    json_t *replica_set; /* the replicas in any of its shards' replica sets, by run id */
    bool has_replica_set[BZ_REDIS_SHARDS]; /* whose replica sets those are */
    json_t *absences;                      /* by run id, [its leases, read_at] as each began */
    int64_t lease_ms;
    /* Its shards run and all their replicas follow it, so nothing can have replaced it. */
    bool calm;
    bz_primary_state last;  /* the latest */
    bz_primary_state whole; /* the latest to all its shards */
    uint64_t dirty_before[BZ_REDIS_SHARDS];
    int64_t clock_peak_ms;
    int64_t save_again_at;
    /* A wait for the disk that some host had begun by the latest check, and what it covers. */
    bz_disk_wait begun;
    uint64_t begun_counts[BZ_REDIS_SHARDS];
} bz_primary;

#endif
