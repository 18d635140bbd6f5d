/* Taking turns at the file, between threads and between processes, and knowing what a crash of the
 * machine may have lost.
 *
 * A transaction may go unsynced only while the file says, durably, which boot is doing that. A
 * clean close syncs and takes that mark away. Finding the mark of another boot, or of other hot
 * counters, counts as a crash, and each counter then jumps to its ceiling, which is only ever
 * raised by a synced transaction. */
#ifndef BZ_STORE_EMBEDDED_TRANSACTION_H
#define BZ_STORE_EMBEDDED_TRANSACTION_H

#include "store/embedded/checkpoint.h"
#include "store/embedded/hot.h"

#include <pthread.h>

/* Read afresh by each transaction. */
typedef struct bz_embedded_state {
    bool marked; /* this boot may leave writes unsynced */
    int64_t crashes;
    int64_t crashed_at_ms;
    bz_shards stopped;
    int64_t halts;   /* -1 until it has been read */
    char *successor; /* of a retired store */
} bz_embedded_state;

typedef struct bz_embedded {
    bz_store base;
    char *path;
    char *boot; /* NULL if the kernel will not say; then everything is synced */

    pthread_mutex_t turn; /* guards this group */
    int lock;             /* -1 while closed */
    bz_sql sql;
    bz_hot hot;
    bool synced;        /* the transaction in progress will be */
    bool wants_sync;    /* see bz_require_sync() */
    bool left_unsynced; /* by this handle, at any time */
    bz_embedded_state state;
    bz_checkpointer checkpointer;

    pthread_mutex_t health_lock; /* never held across I/O */
    bizid_error health;
    bz_shards health_stopped;
} bz_embedded;

typedef enum bz_durability { BZ_UNSYNCED, BZ_SYNCED } bz_durability;

/* Its writes are undone unless it returns BIZID_OK. It may be run a second time. */
typedef bizid_status bz_work(bz_embedded *store, void *context, bizid_error *error);

void bz_transactions_start(bz_embedded *store);

/* The clean close. */
void bz_transactions_finish(bz_embedded *store);

/* Runs first, under the lock. Says whether it has left the work nothing to do. */
typedef bool bz_shortcut(bz_embedded *store, void *context);

bizid_status bz_transact_by(bz_embedded *store, int64_t deadline, bz_durability durability,
                            bz_shortcut *shortcut, bz_work *work, void *context,
                            bizid_error *error);

/* The shortcut alone, and only if the lock is free. */
bool bz_try_shortcut(bz_embedded *store, bz_shortcut *shortcut, void *context);

/* The same within the store's time-out. Work that only reads is BZ_UNSYNCED. */
bizid_status bz_transact(bz_store *store, bz_durability durability, bz_work *work, void *context,
                         bizid_error *error);

/* For work that finds that it must be synced. If it was not going to be, it is undone and rerun. */
void bz_require_sync(bz_embedded *store);
bool bz_must_rerun(const bz_embedded *store);

/* Work calls this when it has written something that a crash may lose without harm. */
void bz_allow_loss(bz_embedded *store);

/* BIZID_STOPPED if the store is retired or any of `shards` is stopped. */
bizid_status bz_check_running(const bz_embedded *store, bz_shards shards, bizid_error *error);

/* The time by which things are forgotten: a replaced clock that runs ahead does not hasten that. */
static inline int64_t bz_cautious_ms(int64_t now_ms)
{
    int64_t real_ms = g_get_real_time() / 1000;
    return MIN(now_ms, real_ms);
}

#endif
