#include "store/open.h"

#include "base/error.h"
#include "store/redis/redis.h"
#include "store/sql/sqlite/driver.h"

/* Taken for a file, "localhost:6379" or "redis//host" would quietly start again at 1. */
static bool is_mistyped_url(const char *address)
{
    return address[strcspn(address, ":/")] == ':' || g_hostname_is_ip_address(address) ||
           g_str_equal(address, "localhost") || g_str_has_prefix(address, "redis//");
}

bizid_status bz_store_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store_memory *memory, bz_store **store,
                           bizid_error *error)
{
    if (!address || !*address) {
        return bz_fail(error, BIZID_INVALID, "no store was named; give a file path or a Redis URL");
    }
    if (strstr(address, "://")) {
        return bz_redis_open(address, options, listener, store, error);
    }
    const char *query = g_strrstr(address, "?id=");
    g_autofree char *path =
        query ? g_strndup(address, (size_t)(query - address)) : g_strdup(address);
    g_autofree char *id = query ? g_uri_unescape_string(query + strlen("?id="), NULL) : NULL;
    if (query && (!*path || !id || !*id || strlen(id) >= BZ_STORE_ID_SIZE)) {
        return bz_fail(error, BIZID_INVALID,
                       "the store's address is not a path and an id; write PATH?id=ID, as \"bizid "
                       "init\" printed it");
    }
    if (is_mistyped_url(path)) {
        return bz_fail(error, BIZID_INVALID,
                       "the store's name is neither a URL nor clearly a file; write "
                       "redis://HOST:PORT for Redis, or begin a file's name with ./");
    }
    *store = bz_file_store_new(path, id, options, listener, memory);
    return BIZID_OK;
}
