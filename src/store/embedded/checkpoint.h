/* Copying SQLite's log into the store's file. That takes tens of milliseconds, so a thread does
 * most of it while callers go on. */
#ifndef BZ_STORE_EMBEDDED_CHECKPOINT_H
#define BZ_STORE_EMBEDDED_CHECKPOINT_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct bz_embedded;

typedef struct bz_checkpointer {
    pthread_mutex_t lock; /* held while it has connections; taken before the store's turn */
    _Atomic bool busy;
    pthread_t thread; /* the store's turn guards the rest */
    bool has_thread;
    bool stopped;
} bz_checkpointer;

/* Takes over from SQLite's own checkpoints, on the store's newly opened connection. */
void bz_checkpoints_watch(struct bz_embedded *store);

/* Waits for the thread, and starts no other. Call it without the turn. */
void bz_checkpoints_stop(struct bz_embedded *store);

#endif
