/* The thread that does what no caller should wait for: it finds primaries, checks their shards,
 * renews the replica set, confirms writes, and probes a store that is down. */
#ifndef BZ_STORE_REDIS_SAFETY_MONITOR_H
#define BZ_STORE_REDIS_SAFETY_MONITOR_H

#include "store/redis/state.h"

/* The thread's body, for `run_monitor`. */
void *bz_monitor_run(void *redis);

void bz_monitor_stop(bz_redis *redis);

#endif
