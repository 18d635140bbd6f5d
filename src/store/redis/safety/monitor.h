/* The thread that does what no caller should wait for: it finds primaries, checks their shards,
 * renews the replica set, confirms writes, and probes a store that is down. */
#ifndef BZ_STORE_REDIS_SAFETY_MONITOR_H
#define BZ_STORE_REDIS_SAFETY_MONITOR_H

#include "store/redis/state.h"

/* With the lock held. A short-lived host starts the thread only by waking it. */
void bz_monitor_wake(bz_redis *redis);
void bz_monitor_start_if_running(bz_redis *redis);

/* Without it. */
void bz_monitor_stop(bz_redis *redis);

#endif
