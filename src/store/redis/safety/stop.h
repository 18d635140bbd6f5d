#ifndef BZ_STORE_REDIS_SAFETY_STOP_H
#define BZ_STORE_REDIS_SAFETY_STOP_H

#include "store/redis/state.h"

/* As the scripts name it. */
typedef struct bz_stop {
    const char *kind;
    const char *detail;
    bool lost; /* some host was told of a write that the shard lacks */
} bz_stop;

/* What happened, and the command to run. Gives BIZID_STOPPED. */
bizid_status bz_explain_stop(const bz_redis *redis, const bz_stop *stop, bizid_error *error);

/* Whether planned work that lost nothing can have caused it. */
bool bz_stop_may_be_intact(const bz_stop *stop);

#endif
