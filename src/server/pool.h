/* Threads for the calls that may wait, so that no event loop does. */
#ifndef BZ_SERVER_POOL_H
#define BZ_SERVER_POOL_H

#include <bizid/bizid.h>
#include <glib.h>

typedef struct bz_pool bz_pool;

/* Runs exactly once. With a `refusal` it must only report that, and not wait: the queue was full,
 * or the work stood in it for too long. */
typedef void bz_task(void *context, const bizid_error *refusal);

/* Threads start as they are needed. */
bz_pool *bz_pool_new(unsigned threads, uint32_t patience_ms);

/* Never waits. */
void bz_pool_submit(bz_pool *pool, bz_task *task, void *context);

/* Finishes what was submitted first. */
void bz_pool_free(bz_pool *pool);

#endif
