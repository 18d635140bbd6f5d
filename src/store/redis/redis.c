#include "store/redis/redis.h"

#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/operations.h"
#include "store/redis/safety/monitor.h"

#include <sys/random.h>

static void free_redis(bz_redis *redis)
{
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_notice_set(&redis->shards[shard].trouble, NULL);
        bz_notice_set(&redis->shards[shard].delay, NULL);
        g_free(redis->shards[shard].successor);
    }
    bz_reserver_free(redis->reserver);
    bz_network_clear(&redis->network);
    pthread_cond_destroy(&redis->changed);
    pthread_cond_destroy(&redis->woken);
    json_decref(redis->identity);
    g_free(redis->directory);
    g_free(redis);
}

static void close_redis(bz_store *store)
{
    bz_redis *redis = bz_redis_of(store);
    bz_redis_leave(redis);
    bz_monitor_stop(redis);
    bizid_error error;
    if (bz_redis_save_memory(redis, &error) != BIZID_OK) {
        bz_store_log(store, BIZID_LOG_WARNING, "%s", error.message);
    }
    free_redis(redis);
}

static bizid_status health(bz_store *store, unsigned *stopped, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    const bz_notice *worst = NULL;
    *stopped = 0;
    pthread_mutex_lock(&redis->lock);
    bz_monitor_start_if_running(redis);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const bz_notice *trouble = &redis->shards[shard].trouble;
        if (trouble->status == BIZID_STOPPED || (!worst && trouble->status != BIZID_OK)) {
            worst = trouble;
        }
        *stopped += trouble->status == BIZID_STOPPED && shard < BZ_SHARDS;
    }
    bizid_status status = BIZID_OK;
    if (worst) {
        status = bz_fail(error, worst->status, "%s", worst->message);
    } else if (!redis->heard) {
        status =
            bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s has not answered yet", store->address);
    }
    pthread_mutex_unlock(&redis->lock);
    return status;
}

static const bz_store_ops OPERATIONS = {
    .init = bz_redis_init,
    .close = close_redis,
    .address_with_id = bz_redis_address_with_id,
    .reserve = bz_redis_reserve,
    .head_start = bz_redis_head_start,
    .get_counter = bz_redis_get_counter,
    .scan = bz_redis_scan,
    .update_counters = bz_redis_update_counters,
    .add_records = bz_redis_add_records,
    .is_in_doubt = bz_redis_is_in_doubt,
    .doubt_all = bz_redis_doubt_all,
    .prune = bz_redis_prune,
    .read_catalog = bz_redis_read_catalog,
    .append_catalog = bz_redis_append_catalog,
    .check_gapless = bz_redis_check_gapless,
    .assess = bz_redis_assess,
    .halt = bz_redis_halt,
    .resume = bz_redis_resume,
    .keep_receipt = bz_redis_keep_receipt,
    .retire = bz_redis_retire,
    .forget_replica = bz_redis_forget_replica,
    .examine = bz_redis_examine,
    .health = health,
};

/* An id in the URL settles which store is meant, so memory of another is left aside. */
static bizid_status load_memory(bz_redis *redis, bizid_error *error)
{
    const char *state_dir = redis->store.options.state_dir;
    const bz_address *address = &redis->network.address;
    redis->directory = bz_memory_directory(state_dir, address, 0);
    BZ_TRY(bz_memory_load(redis->directory, &redis->memory, error));
    uint64_t known = redis->memory.identity.id;
    if (!address->id || !known || known == address->id) {
        return BIZID_OK;
    }
    g_free(redis->directory);
    redis->directory = bz_memory_directory(state_dir, address, address->id);
    return bz_memory_load(redis->directory, &redis->memory, error);
}

static bizid_status prepare(bz_redis *redis, const char *url, bizid_error *error)
{
    static const char *const kinds[] = {
        [BZ_STANDALONE] = "redis", [BZ_SENTINEL] = "sentinel", [BZ_CLUSTER] = "cluster"};
    bz_store *store = &redis->store;
    BZ_TRY(bz_network_init(&redis->network, url, true, store->options.timeout_ms, error));
    store->kind = kinds[redis->network.address.deployment];
    store->address = redis->network.address.shown;

    uint64_t name = 0;
    if (getrandom(&name, sizeof name, 0) != sizeof name) {
        return bz_fail(error, BIZID_FAILED, "the system gives no random bytes");
    }
    g_snprintf(redis->host, sizeof redis->host, BZ_REPL_ID_FORMAT, name);
    BZ_TRY(load_memory(redis, error));
    redis->memory.machine = redis->memory.machine ? redis->memory.machine : name | 1;
    g_snprintf(redis->machine, sizeof redis->machine, BZ_REPL_ID_FORMAT, redis->memory.machine);
    redis->saved = redis->memory;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_shard_key(shard, redis->shards[shard].key);
        bz_shard_spell_version(redis, shard);
    }
    return BIZID_OK;
}

bizid_status bz_redis_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store **store, bizid_error *error)
{
    bz_redis *redis = g_new0(bz_redis, 1);
    redis->store = (bz_store){.ops = &OPERATIONS, .options = *options, .listener = *listener};
    redis->store.writes = !options->one_shot;
    redis->catalog_length = -1;
    redis->reserver = bz_reserver_new();
    pthread_mutex_init(&redis->lock, NULL);
    bz_cond_init(&redis->changed);
    bz_cond_init(&redis->woken);
    redis->run_monitor = bz_monitor_run;
    bizid_status status = prepare(redis, address, error);
    if (status != BIZID_OK) {
        free_redis(redis);
        return status;
    }
    *store = &redis->store;
    return BIZID_OK;
}
