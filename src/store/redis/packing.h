/* The arguments and replies of the reserving script. They are packed, since reading and writing
 * decimals would be a quarter of the script's time. */
#ifndef BZ_STORE_REDIS_PACKING_H
#define BZ_STORE_REDIS_PACKING_H

#include "store/redis/script.h"

/* As in lua/reserve.lua. Any other outcome means that the shard needs checking. */
enum {
    BZ_ANSWER_ISSUED = 'i',
    BZ_ANSWER_REPLAYED = 'r',
    BZ_ANSWER_WAIT = 'w',
    BZ_ANSWER_EXHAUSTED = 'e',
    BZ_ANSWER_PRUNED = 'p',
    BZ_ANSWER_GAPLESS = 'g'
};
enum {
    BZ_WISH_CONFIRM_SOON = 1,
    BZ_WISH_CONFIRM_NOW = 2,
    BZ_WISH_HEAD_STARTS = 4,
    BZ_WISH_IMMEDIATE = 8
};

typedef struct bz_answer {
    char outcome;
    uint64_t first;
    uint64_t granted;
    uint64_t count;
    uint64_t confirmed;
    uint64_t wait_for;
    uint64_t wishes;
    const char *details; /* in the reply */
} bz_answer;

/* Adds the reservation to the call, for a shard that was last seen as `seen`. Unless
 * `machine` is "", the host signs the shard with that name: see lua/visits.lua. */
void bz_ask_pack(bz_script_call *call, const bz_shard *shard, const bz_seen *seen,
                 const char *machine, const bz_reservation *reservation, int64_t now_ms);

/* Reads the answer at `*offset`, and moves that on. `reply` may be anything, or NULL. */
bz_answer bz_answer_unpack(const redisReply *reply, size_t *offset, uint64_t asked);

#endif
