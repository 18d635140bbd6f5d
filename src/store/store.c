#include "store/store.h"

#include "store/embedded/embedded.h"
#include "store/redis/redis.h"

#include "base/error.h"

#include <stdarg.h>
#include <string.h>

bizid_status bz_store_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store **store, bizid_error *error)
{
    if (!address || !*address) {
        return bz_fail(error, BIZID_INVALID, "no store was named; give a file path or a Redis URL");
    }
    return strstr(address, "://") ? bz_redis_open(address, options, listener, store, error)
                                  : bz_embedded_open(address, options, listener, store, error);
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

void bz_add_finding(json_t *findings, const char *level, const char *topic, const char *message,
                    const char *advice)
{
    json_array_append_new(findings, json_pack("{ss ss ss ss?}", "level", level, "topic", topic,
                                              "message", message, "advice", advice));
}
