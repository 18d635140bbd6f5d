/* This host's copy of the catalog. A recovery needs every series that was ever used, and a restored
 * or flushed catalog may lack some. So hosts hand over what they know: while the store is stopped
 * or, if they come back only after its recovery, by stopping it again. */
#include "store/redis/catalog_copy.h"

#include "base/error.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"

#include <string.h>

static bool is_property(const char *name)
{
    return *name == BZ_PROPERTY_MARK && !strchr(name, '{');
}

static char *name_of(const char *entry)
{
    return g_strndup(entry, strcspn(entry, "\t"));
}

static int64_t value_of(const char *entry)
{
    return g_ascii_strtoll(entry + strcspn(entry, "\t"), NULL, 10);
}

static bool is_handed_over(const char *entry)
{
    return *entry != BZ_PROPERTY_MARK || !g_str_has_prefix(entry + 1, BZ_INCR_MOVED "\t");
}

/* What tells an entry from others, for g_free(). A definition made again from an export has another
 * time, and perhaps other groups. */
static char *essence_of(const char *entry)
{
    g_autofree char *name = name_of(entry);
    json_auto_t *value = json_loads(entry + strlen(name), 0, NULL);
    json_object_del(value, "at");
    json_object_del(value, "families");
    g_autofree char *text = value ? json_dumps(value, JSON_SORT_KEYS) : NULL;
    return g_strconcat(name, "\t", text, NULL);
}

static GHashTable *index_by_essence(const GPtrArray *catalog)
{
    GHashTable *highest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint index = 0; index < catalog->len; index++) {
        char *entry = catalog->pdata[index];
        char *essence = essence_of(entry);
        char *known = g_hash_table_lookup(highest, essence);
        g_hash_table_insert(highest, essence,
                            known && value_of(known) > value_of(entry) ? known : entry);
    }
    return highest;
}

/* The entries of `copy` that `catalog` has no counterpart of: a series' versions since the last
 * that it had, with any removals among them; and, if `with_properties`, a property that it never
 * had so high. They are borrowed. */
static GPtrArray *find_unmatched(const GPtrArray *catalog, const GPtrArray *copy,
                                 bool with_properties)
{
    g_autoptr(GHashTable) known = index_by_essence(catalog);
    g_autoptr(GHashTable) last_matches =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint index = 0; index < copy->len; index++) {
        g_autofree char *essence = essence_of(copy->pdata[index]);
        if (strchr(strchr(essence, '\t'), '{') && g_hash_table_contains(known, essence)) {
            g_hash_table_insert(last_matches, name_of(essence), &copy->pdata[index]);
        }
    }
    g_autoptr(GHashTable) begun = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *unmatched = g_ptr_array_new();
    for (guint index = 0; index < copy->len; index++) {
        char *entry = copy->pdata[index];
        g_autofree char *name = name_of(entry);
        g_autofree char *essence = essence_of(entry);
        const char *highest = g_hash_table_lookup(known, essence);
        void **last_match = g_hash_table_lookup(last_matches, name);
        if (strchr(essence + strlen(name), '{') &&
            (!last_match || last_match < &copy->pdata[index])) {
            g_hash_table_add(begun, g_strdup(name));
        }
        if (is_property(name) ? with_properties && is_handed_over(entry) &&
                                    value_of(entry) > (highest ? value_of(highest) : 0)
                              : g_hash_table_contains(begun, name)) {
            g_ptr_array_add(unmatched, entry);
        }
    }
    return unmatched;
}

/* What must be added to `catalog` for it to have all that `copy` does. */
static GPtrArray *find_lacking(const GPtrArray *catalog, const GPtrArray *copy)
{
    guint shared = 0;
    while (shared < MIN(catalog->len, copy->len) &&
           g_str_equal(catalog->pdata[shared], copy->pdata[shared])) {
        shared++;
    }
    if (shared < catalog->len) {
        return find_unmatched(catalog, copy, true);
    }
    GPtrArray *rest = g_ptr_array_new();
    for (; shared < copy->len; shared++) {
        if (is_handed_over(copy->pdata[shared])) {
            g_ptr_array_add(rest, copy->pdata[shared]);
        }
    }
    return rest;
}

void bz_catalog_copy_keep(bz_redis *redis, size_t since, const char *const *entries, size_t count)
{
    pthread_mutex_lock(&redis->lock);
    const bz_memory memory = redis->memory;
    pthread_mutex_unlock(&redis->lock);
    bool copied = memory.catalog_recovered == memory.shards[BZ_CATALOG].recovered &&
                  since + count <= memory.catalog_length;
    bizid_error error;
    if (count > 0 && !copied &&
        bz_memory_save_catalog(redis->directory, &memory, since, entries, count, &error) !=
            BIZID_OK) {
        bz_store_log(&redis->store, BIZID_LOG_WARNING, "%s", error.message);
    }
}

bizid_status bz_catalog_copy_complete(bz_redis *redis, GPtrArray *catalog, bizid_error *error)
{
    g_autoptr(GPtrArray) copy = g_ptr_array_new_with_free_func(g_free);
    BZ_TRY(bz_memory_load_catalog(redis->directory, copy, error));
    g_autoptr(GPtrArray) lacking = find_lacking(catalog, copy);
    for (guint index = 0; index < lacking->len; index++) {
        g_ptr_array_add(catalog, g_strdup(lacking->pdata[index]));
    }
    return BIZID_OK;
}

static bizid_status send_deposit(bz_redis *redis, const GPtrArray *entries, bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(0, true);
    json_t *ask = json_pack("{so}", "entries",
                            bz_entries_to_json((const char *const *)entries->pdata, entries->len));
    return bz_operate_round(redis, (bz_operation){.name = "deposit", .ask = ask}, &round,
                            bz_store_deadline(&redis->store), error);
}

bizid_status bz_catalog_copy_deposit(bz_redis *redis, const GPtrArray *catalog, bizid_error *error)
{
    g_autoptr(GPtrArray) copy = g_ptr_array_new_with_free_func(g_free);
    BZ_TRY(bz_memory_load_catalog(redis->directory, copy, error));
    g_autoptr(GPtrArray) lacking = find_lacking(catalog, copy);
    return lacking->len > 0 ? send_deposit(redis, lacking, error) : BIZID_OK;
}

bizid_status bz_catalog_copy_load_if_older(bz_redis *redis, GPtrArray *copy, bizid_error *error)
{
    pthread_mutex_lock(&redis->lock);
    bool current = redis->memory.catalog_recovered == redis->memory.shards[BZ_CATALOG].recovered;
    pthread_mutex_unlock(&redis->lock);
    return current ? BIZID_OK : bz_memory_load_catalog(redis->directory, copy, error);
}

/* A list has post-dated numbers in it, so only a skip depends on the catalog's properties. */
bizid_status bz_catalog_copy_check_covered(bz_redis *redis, const GPtrArray *catalog,
                                           const GPtrArray *copy, bool by_skip, bool *covered,
                                           bizid_error *error)
{
    g_autoptr(GPtrArray) unmatched = find_unmatched(catalog, copy, by_skip);
    *covered = unmatched->len == 0;
    if (*covered || !redis->store.writes) {
        return BIZID_OK;
    }
    g_auto(bz_round) all = bz_round_of(BZ_ALL_SHARDS, true);
    const bz_operation stop = {.name = "stop", .ask = json_pack("{ss}", "kind", "uncovered")};
    BZ_TRY(bz_operate_round(redis, stop, &all, bz_store_deadline(&redis->store), error));
    BZ_TRY(send_deposit(redis, unmatched, error));
    BZ_TRY(bz_redis_check_all(redis, error));
    return bz_shard_await(redis, BZ_CATALOG, &(bz_ticket){0}, bz_store_deadline(&redis->store),
                          error);
}
