#ifndef BZ_STORE_REDIS_SAFETY_STOP_H
#define BZ_STORE_REDIS_SAFETY_STOP_H

#include "store/redis/state.h"

/* What happened, and the command to run, for a kind of stop that the scripts name. */
void bz_explain_stop(const bz_redis *redis, const char *kind, const char *detail,
                     bizid_error *error);

#endif
