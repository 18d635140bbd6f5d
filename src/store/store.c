#include "store/store.h"

#include "store/embedded/embedded.h"
#include "store/redis/redis.h"

#include "base/error.h"

#include <stdarg.h>
#include <string.h>

/* Taken for a file, "localhost:6379" or "redis//host" would quietly start again at 1. */
static bool is_mistyped_url(const char *address)
{
    return address[strcspn(address, ":/")] == ':' || g_hostname_is_ip_address(address) ||
           g_str_equal(address, "localhost") || g_str_has_prefix(address, "redis//");
}

bizid_status bz_store_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store **store, bizid_error *error)
{
    if (!address || !*address) {
        return bz_fail(error, BIZID_INVALID, "no store was named; give a file path or a Redis URL");
    }
    if (strstr(address, "://")) {
        return bz_redis_open(address, options, listener, store, error);
    }
    if (is_mistyped_url(address)) {
        return bz_fail(error, BIZID_INVALID,
                       "the store's name is neither a URL nor clearly a file; write "
                       "redis://HOST:PORT for Redis, or begin a file's name with ./");
    }
    return bz_embedded_open(address, options, listener, store, error);
}

void bz_store_log(const bz_store *store, bizid_log_level level, const char *format, ...)
{
    if (!store->options.log) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    store->options.log(store->options.context, level, message);
}

bizid_status bz_fail_pruned(bizid_error *error)
{
    return bz_fail(error, BIZID_INVALID,
                   "that period's counter has been pruned, and starting it again would repeat "
                   "numbers; use a later date, and a longer --keep from now on");
}

bizid_status bz_fail_gapless(bizid_error *error)
{
    return bz_fail(error, BIZID_CONFLICT,
                   "this counter is gapless, and a number outside its ledger would leave a "
                   "hole; ask through the gapless series");
}

bizid_status bz_fail_hole(bizid_error *error)
{
    return bz_fail(error, BIZID_CONFLICT,
                   "a gapless counter has issued numbers already, and raising it would leave a "
                   "hole in its ledger; adopt before the first number is issued");
}

void bz_add_finding(json_t *findings, const char *level, const char *topic, const char *message,
                    const char *advice)
{
    json_array_append_new(findings, json_pack("{ss ss ss ss?}", "level", level, "topic", topic,
                                              "message", message, "advice", advice));
}
