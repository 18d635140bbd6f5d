/* The catalog in Redis. */
#include "base/error.h"
#include "store/redis/catalog_copy.h"
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"

#include <string.h>

enum { ENTRIES_PER_CALL = 500 };

json_t *bz_entries_to_json(const char *const *entries, size_t count)
{
    json_t *array = json_array();
    for (size_t index = 0; index < count; index++) {
        json_array_append_new(array, json_string(entries[index]));
    }
    return array;
}

static void add_entries(GPtrArray *entries, const json_t *page)
{
    for (size_t index = 0; index < json_array_size(page); index++) {
        const char *entry = json_string_value(json_array_get(page, index));
        g_ptr_array_add(entries, g_strdup(entry ? entry : ""));
    }
}

/* `*first` is the first reply, which tells of more than its entries. */
static bizid_status fetch(bz_redis *redis, bool salvage, size_t since, GPtrArray *entries,
                          json_t **first, bizid_error *error)
{
    size_t length = 0;
    do {
        const bz_operation read = {.name = salvage ? "salvage_catalog" : "read_catalog",
                                   .ask =
                                       json_pack("{sI}", "since", (json_int_t)since + entries->len),
                                   .when_stopped = salvage};
        json_auto_t *result = NULL;
        bz_ticket ticket = {0};
        BZ_TRY(bz_operate(redis, read, BZ_CATALOG, &result, &ticket, error));
        const json_t *page = json_object_get(result, "entries");
        add_entries(entries, page);
        *first = *first ? *first : json_incref(result);
        /* A definition is not used until it cannot be lost. */
        ticket.count = (uint64_t)bz_member_number(result, "written_at");
        if (!salvage && json_array_size(page) > 0) {
            BZ_TRY(bz_confirm(redis, &ticket, BZ_CATALOG, 1, error));
        }
        length = json_array_size(page) > 0 ? (size_t)bz_member_number(result, "length") : 0;
    } while (since + entries->len < length);
    return BIZID_OK;
}

/* Once for each stop. A store that is missing, or is not this host's, takes nothing. */
static void deposit_copy(bz_redis *redis)
{
    pthread_mutex_lock(&redis->lock);
    const char *kind = redis->shards[BZ_CATALOG].stop_kind;
    bool takes = !g_strv_contains(BZ_WORDS("missing", "other", "foreign", "diverged"), kind);
    pthread_mutex_unlock(&redis->lock);
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *first = NULL;
    if (takes && redis->store.writes && !redis->deposited) {
        redis->deposited = fetch(redis, true, 0, stored, &first, NULL) == BIZID_OK &&
                           bz_catalog_copy_deposit(redis, stored, NULL) == BIZID_OK;
    }
}

bizid_status bz_redis_read_catalog(bz_store *store, size_t since, GPtrArray *entries,
                                   uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    g_autoptr(GPtrArray) fetched = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *first = NULL;
    unsigned heard = redis->recoveries_heard;
    bizid_status status = fetch(redis, false, since, fetched, &first, error);
    if (status == BIZID_STOPPED) {
        deposit_copy(redis);
    }
    BZ_TRY(status);
    redis->deposited = false;
    bool covered = true;
    g_autoptr(GPtrArray) copy = g_ptr_array_new_with_free_func(g_free);
    BZ_TRY(since == 0 ? bz_catalog_copy_load_if_older(redis, copy, error) : BIZID_OK);
    if (copy->len > 0) {
        /* Another thread or process may have added to both since the fetch. */
        BZ_TRY(fetch(redis, false, since, fetched, &first, error));
        BZ_TRY(bz_catalog_copy_check_covered(redis, fetched, copy, bz_member_flag(first, "by_skip"),
                                             &covered, error));
    }
    if (covered && since == 0) {
        redis->recoveries_compared = heard;
    }
    if (covered) {
        bz_catalog_copy_keep(redis, since, (const char *const *)fetched->pdata, fetched->len);
    }
    g_ptr_array_extend_and_steal(entries, g_steal_pointer(&fetched));
    pthread_mutex_lock(&redis->lock);
    memcpy(secret, redis->memory.identity.secret, BZ_SECRET_SIZE);
    pthread_mutex_unlock(&redis->lock);
    return BIZID_OK;
}

bizid_status bz_redis_compare_after_recovery(bz_redis *redis, bizid_error *error)
{
    if (redis->recoveries_compared == redis->recoveries_heard) {
        return BIZID_OK;
    }
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    uint8_t secret[BZ_SECRET_SIZE];
    return bz_redis_read_catalog(&redis->store, 0, entries, secret, error);
}

/* A copy leaves the catalog running, to write it, and takes any entry there for one of its own. */
static bizid_status check_not_being_copied(bz_redis *redis, bizid_error *error)
{
    json_auto_t *shard = NULL;
    const bz_operation identify = {.name = "identify", .when_stopped = true};
    BZ_TRY(redis->halted ? BIZID_OK : bz_operate(redis, identify, 0, &shard, NULL, error));
    if (bz_member_flag(shard, "copying")) {
        return bz_fail(error, BIZID_STOPPED,
                       "a copy into %s is under way or was cut short; if it was cut short, run the "
                       "same \"bizid copy\" again",
                       redis->store.address);
    }
    return BIZID_OK;
}

bizid_status bz_redis_append_catalog(bz_store *store, size_t length, const char *const *entries,
                                     size_t count, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    store->writes = true;
    BZ_TRY(check_not_being_copied(redis, error));
    static atomic_uint appends;
    g_autofree char *writer = g_strdup_printf("%s:%u:", redis->host, appends++);
    bz_ticket ticket = {0};
    size_t offset = 0;
    do {
        size_t part = MIN(count - offset, ENTRIES_PER_CALL);
        const bz_operation append = {
            .name = "append_catalog",
            .ask = json_pack("{sI sI ss sb so}", "length", (json_int_t)length, "offset",
                             (json_int_t)offset, "writer", writer, "last", offset + part == count,
                             "entries", bz_entries_to_json(entries + offset, part))};
        json_auto_t *result = NULL;
        BZ_TRY(bz_operate(redis, append, BZ_CATALOG, &result, &ticket, error));
        if (bz_member_flag(result, "conflict")) {
            return bz_fail(error, BIZID_CONFLICT,
                           "another host changed the series at the same time");
        }
        offset += part;
    } while (offset < count);
    BZ_TRY(bz_confirm(redis, &ticket, BZ_CATALOG, 1, error));
    bz_catalog_copy_keep(redis, length, entries, count);
    return BIZID_OK;
}

bizid_status bz_redis_salvage_catalog(bz_redis *redis, bool foreign, GPtrArray *entries,
                                      bizid_error *error)
{
    json_auto_t *first = NULL;
    BZ_TRY(foreign ? BIZID_OK : fetch(redis, true, 0, entries, &first, error));
    pthread_mutex_lock(&redis->lock);
    bool running = redis->shards[BZ_CATALOG].trouble.status == BIZID_OK;
    redis->catalog_length = running ? (int64_t)entries->len : -1;
    pthread_mutex_unlock(&redis->lock);
    add_entries(entries, json_object_get(first, "deposit"));
    return bz_catalog_copy_complete(redis, entries, error);
}
