/* Runs scripts where their shards are, following redirections. Nothing that may have run is ever
 * sent twice. */
#ifndef BZ_STORE_REDIS_SCRIPT_H
#define BZ_STORE_REDIS_SCRIPT_H

#include "store/redis/state.h"

typedef enum bz_script { BZ_RESERVE_SCRIPT, BZ_OPERATE_SCRIPT } bz_script;

typedef struct bz_script_call {
    unsigned shard; /* where to send it */
    GString *keys;
    GString *arguments;
    size_t key_count;
    size_t argument_count;
    bool lone; /* one caller waits for it, and has nothing else to do */

    redisReply *reply; /* NULL if it failed */
    bizid_error error;
    bz_endpoint *endpoint;

    bool pending;
    bool asking;
    bool with_source;
} bz_script_call;

/* Empties a call, which may be zeroed or used, and keeps its buffers. */
void bz_script_call_reset(bz_script_call *call, unsigned shard);
void bz_script_call_clear(bz_script_call *call);
void bz_script_call_add_key(bz_script_call *call, const char *key, const char *suffix);
void bz_script_call_add(bz_script_call *call, const char *argument, size_t length);

/* An argument for the caller to fill in at once. */
char *bz_script_call_add_blank(bz_script_call *call, size_t length);

/* With one round trip to each server, all at once. */
void bz_script_run(bz_redis *redis, bz_script script, bz_script_call *calls, size_t count,
                   int64_t deadline);

#endif
