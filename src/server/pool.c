#include "server/pool.h"

#include <pthread.h>

enum { QUEUE_MAX = 4096 };

typedef struct work {
    GList link;
    bz_task *task;
    void *context;
    int64_t stale_at;
} work;

struct bz_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GQueue queue;
    int64_t patience_us;
    bool closing;
    unsigned idle;
    unsigned started;
    unsigned most;
    pthread_t threads[];
};

static const bizid_error busy = {BIZID_UNAVAILABLE,
                                 "too many calls are waiting for the store; try again shortly"};

/* NULL when the pool is closing and nothing is left. */
static work *take_work(bz_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->idle++;
    while (pool->queue.length == 0 && !pool->closing) {
        pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pool->idle--;
    GList *link = g_queue_pop_head_link(&pool->queue);
    pthread_mutex_unlock(&pool->lock);
    return link != NULL ? link->data : NULL;
}

static void *run_worker(void *context)
{
    for (work *next = take_work(context); next != NULL; next = take_work(context)) {
        next->task(next->context, g_get_monotonic_time() > next->stale_at ? &busy : NULL);
        g_free(next);
    }
    return NULL;
}

bz_pool *bz_pool_new(unsigned threads, uint32_t patience_ms)
{
    bz_pool *pool = g_malloc0(sizeof *pool + threads * sizeof(pthread_t));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->patience_us = patience_ms * G_TIME_SPAN_MILLISECOND;
    pool->most = threads;
    return pool;
}

void bz_pool_submit(bz_pool *pool, bz_task *task, void *context)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->queue.length >= pool->idle && pool->started < pool->most &&
        pthread_create(&pool->threads[pool->started], NULL, run_worker, pool) == 0) {
        pool->started++;
    }
    bool accepted = pool->started > 0 && pool->queue.length < QUEUE_MAX;
    if (accepted) {
        work *next = g_new(work, 1);
        *next = (work){{.data = next}, task, context, g_get_monotonic_time() + pool->patience_us};
        g_queue_push_tail_link(&pool->queue, &next->link);
        pthread_cond_signal(&pool->changed);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!accepted) {
        task(context, &busy);
    }
}

void bz_pool_free(bz_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    g_free(pool);
}
