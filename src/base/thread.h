#ifndef BZ_BASE_THREAD_H
#define BZ_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { BZ_CACHE_LINE = 64 };

/* Starts a thread that takes none of the program's signals. */
bool bz_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* A condition whose deadlines are those of g_get_monotonic_time(). Waiting gives false at one. */
void bz_cond_init(pthread_cond_t *cond);
bool bz_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, int64_t deadline);

#endif
