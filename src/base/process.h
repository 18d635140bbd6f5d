/* Keeping objects sound across fork() and exit().
 *
 * Only the thread that forks lives on in the child, so a lock that another thread held stays
 * locked there for ever, over data that may be half changed. A fork lock is a mutex that fork()
 * waits for, and so finds free. Hold one only briefly, and take no second one under it. */
#ifndef BZ_BASE_PROCESS_H
#define BZ_BASE_PROCESS_H

#include <pthread.h>

typedef struct bz_fork_lock {
    pthread_mutex_t mutex;
    /* Either hook may be NULL. The first runs in a new child, which has no other thread yet. */
    void (*in_child)(void *context);
    void (*at_exit)(void *context);
    void *context;
    struct bz_fork_lock *next;
} bz_fork_lock;

/* Set any hooks first. */
void bz_fork_lock_init(bz_fork_lock *lock);
void bz_fork_lock_destroy(bz_fork_lock *lock);

static inline void bz_fork_lock_take(bz_fork_lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
}

static inline void bz_fork_lock_release(bz_fork_lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}

#endif
