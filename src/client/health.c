/* What this process knows of its store, with no I/O. */
#include "base/error.h"
#include "client/handle.h"
#include "issue/block/cache.h"

bizid_status bizid_health(bizid_store *store, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    unsigned stopped = 0;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    return runtime->backend->ops->health(runtime->backend, &stopped, error);
}

char *bizid_statistics(bizid_store *store)
{
    bz_runtime *runtime = NULL;
    if (bz_runtime_get(store, &runtime, NULL) != BIZID_OK) {
        return g_strdup("{}");
    }
    unsigned stopped = 0;
    runtime->backend->ops->health(runtime->backend, &stopped, NULL);
    const bz_block_cache *cache = runtime->issuers[BZ_BLOCK];
    return g_strdup_printf("{\"round_trips\":%" G_GUINT64_FORMAT ",\"retries\":%" G_GUINT64_FORMAT
                           ",\"breaker_open\":%s,\"stopped_shards\":%u,\"cached_counters\":%zu}",
                           bz_dispatcher_round_trips(runtime->dispatcher),
                           atomic_load(&runtime->breaker.retries),
                           bz_breaker_is_open(&runtime->breaker) ? "true" : "false", stopped,
                           atomic_load(&cache->count));
}
