#include "base/process.h"

#include <stdlib.h>

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static bz_fork_lock *locks;

static void take_all(void)
{
    pthread_mutex_lock(&list_lock);
    for (bz_fork_lock *lock = locks; lock; lock = lock->next) {
        bz_fork_lock_take(lock);
    }
}

static void release_all(void)
{
    for (bz_fork_lock *lock = locks; lock; lock = lock->next) {
        bz_fork_lock_release(lock);
    }
    pthread_mutex_unlock(&list_lock);
}

static void enter_child(void)
{
    for (bz_fork_lock *lock = locks; lock; lock = lock->next) {
        if (lock->in_child) {
            lock->in_child(lock->context);
        }
    }
    release_all();
}

static void run_exit_hooks(void)
{
    pthread_mutex_lock(&list_lock);
    for (bz_fork_lock *lock = locks; lock; lock = lock->next) {
        if (lock->at_exit) {
            lock->at_exit(lock->context);
        }
    }
    pthread_mutex_unlock(&list_lock);
}

static void install_handlers(void)
{
    pthread_atfork(take_all, release_all, enter_child);
    atexit(run_exit_hooks);
}

void bz_fork_lock_init(bz_fork_lock *lock)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_mutex_lock(&list_lock);
    lock->next = locks;
    locks = lock;
    pthread_mutex_unlock(&list_lock);
}

void bz_fork_lock_destroy(bz_fork_lock *lock)
{
    pthread_mutex_lock(&list_lock);
    bz_fork_lock **link = &locks;
    while (*link != lock) {
        link = &(*link)->next;
    }
    *link = lock->next;
    pthread_mutex_unlock(&list_lock);
    pthread_mutex_destroy(&lock->mutex);
}
