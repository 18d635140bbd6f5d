/* What a host knows of its Redis store, shared by callers and the monitor's thread. */
#ifndef BZ_STORE_REDIS_STATE_H
#define BZ_STORE_REDIS_STATE_H

#include "base/thread.h"
#include "store/redis/net/reply.h"
#include "store/redis/safety/memory.h"

typedef enum bz_urgency { BZ_UNHURRIED, BZ_SOON, BZ_NOW } bz_urgency;

typedef struct bz_notice {
    bizid_status status;
    char *message;
} bz_notice;

typedef struct bz_shard {
    char key[BZ_SHARD_KEY_SIZE];
    char version[80]; /* as in lua/shard.lua */
    bz_endpoint *owner;
    bz_endpoint *importer; /* a Cluster node that has the shard before it has the slot */

    bz_notice trouble; /* why it cannot be used; the monitor alone clears this */
    bizid_status logged;
    char stop_kind[16];
    bool lost_writes; /* some host was told of a write that the stopped shard lacks */
    char *successor;  /* of a retired store */
    int64_t check_asked_at;
    int64_t checked_at;
    int64_t sign_at; /* when a reservation should next sign it */

    bz_urgency urgency; /* of confirming the writes up to `wanted_count` */
    uint64_t wanted_count;
    bz_notice delay; /* what that waits for; BIZID_NOT_READY while it is worth waiting */
    bool replica_missing;
    bool leased;
    bool forks; /* to confirm */
} bz_shard;

typedef struct bz_redis {
    bz_store store;
    bz_network network;
    char *directory;
    char host[17];    /* a random name for this opening of the store */
    char machine[17]; /* the same for this host's memory, which outlasts it */

    atomic_bool leaving;
    struct bz_reserver *reserver;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bz_memory memory;
    bz_memory saved;
    bool heard; /* from the store, since it was opened */
    bz_shard shards[BZ_REDIS_SHARDS];

    /* The monitor's thread, which starts when it is first needed. */
    void *(*run_monitor)(void *redis);
    pthread_t monitor;
    pthread_cond_t woken;
    bool has_monitor;
    bool is_woken;
    atomic_bool deposited; /* what its copy of the catalog has and the stopped one lacks */
    /* Nothing is reserved until the catalog that a recovery left is compared with that copy. */
    atomic_uint recoveries_heard;
    atomic_uint recoveries_compared;

    _Atomic bz_shards in_doubt; /* when last assessed */
    bool was_stopped;
    int64_t catalog_length;   /* then; or -1 if the catalog had stopped */
    json_t *identity;         /* what a recovery gives the shards that it recreates */
    _Atomic bz_shards halted; /* by this host */
    bool catalog_halted;
} bz_redis;

static inline bz_redis *bz_redis_of(bz_store *store)
{
    return (bz_redis *)(void *)store;
}

/* ---- With the lock held ---- */

/* BIZID_OK if a call that holds `ticket` may go ahead, BIZID_NOT_READY if it must wait, or why it
 * cannot. A ticket that can never be confirmed is zeroed. */
bizid_status bz_shard_admit(bz_redis *redis, unsigned shard, bz_ticket *ticket, bizid_error *error);

/* A short-lived host starts the monitor only by waking it. */
void bz_monitor_wake(bz_redis *redis);
void bz_monitor_start_if_running(bz_redis *redis);

/* Each gives the ticket to wait on. */
bz_ticket bz_shard_want_checking(bz_redis *redis, unsigned shard);
bz_ticket bz_shard_want_confirming(bz_redis *redis, unsigned shard, const bz_seen *asked_as,
                                   uint64_t count, bz_urgency urgency);
bool bz_shard_is_confirmed(const bz_redis *redis, unsigned shard, const bz_ticket *ticket);

/* Counts from the reply to a call that was made when the shard was seen as `asked_as`. */
void bz_shard_note_counts(bz_redis *redis, unsigned shard, const bz_seen *asked_as, uint64_t count,
                          uint64_t confirmed);
void bz_shard_note_visit(bz_redis *redis, unsigned shard, const bz_seen *asked_as, uint64_t count);
void bz_shard_spell_version(bz_redis *redis, unsigned shard);
bz_endpoint *bz_shard_primary(const bz_redis *redis, unsigned shard);

/* NULL clears it. */
void bz_notice_set(bz_notice *notice, const bizid_error *error);

bz_identity bz_identity_from_json(const json_t *identity);

/* Forgets any other store. */
void bz_redis_take_identity(bz_redis *redis, const json_t *identity);

/* ---- Without it ---- */

/* bz_shard_admit(), waiting as need be. */
bizid_status bz_shard_await(bz_redis *redis, unsigned shard, bz_ticket *ticket, int64_t deadline,
                            bizid_error *error);

/* Has every shard looked at afresh. Fails only if that takes too long. */
bizid_status bz_redis_check_all(bz_redis *redis, bizid_error *error);

void bz_redis_follow(bz_redis *redis, const bz_topology *topology);
bizid_status bz_redis_save_memory(bz_redis *redis, bizid_error *error);

#endif
