#include "base/error.h"

#include <glib.h>
#include <stdarg.h>

const char *bizid_status_name(bizid_status status)
{
    static const char *const names[] = {
        [BIZID_OK] = "ok",
        [BIZID_FAILED] = "failed",
        [BIZID_INVALID] = "invalid",
        [BIZID_NOT_FOUND] = "not-found",
        [BIZID_CONFLICT] = "conflict",
        [BIZID_EXHAUSTED] = "exhausted",
        [BIZID_UNAVAILABLE] = "unavailable",
        [BIZID_STOPPED] = "stopped",
        [BIZID_UNINITIALISED] = "uninitialised",
        [BIZID_NOT_READY] = "not-ready",
    };
    return (size_t)status < G_N_ELEMENTS(names) ? names[status] : "unknown";
}

void bz_error_set(bizid_error *error, bizid_status status, const char *format, ...)
{
    if (!error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* Messages quote input, which may be any bytes, and go on into JSON. */
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_strlcpy(error->message, valid, sizeof error->message);
    const char *whole_end = NULL;
    g_utf8_validate(error->message, -1, &whole_end);
    error->message[whole_end - error->message] = '\0';
    error->status = status;
}

void bz_error_prefix(bizid_error *error, const char *format, ...)
{
    if (!error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *context = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bz_error_set(error, error->status, "%s: %s", context, error->message);
}
