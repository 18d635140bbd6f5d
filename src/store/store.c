#include "store/store.h"

#include <stdarg.h>

void bz_scan_clear(bz_scan *scan)
{
    g_clear_pointer(&scan->after, g_free);
    g_clear_pointer(&scan->visited, g_hash_table_unref);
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
