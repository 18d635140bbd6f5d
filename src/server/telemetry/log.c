#include "server/telemetry/log.h"

#include "format/time/zone.h"
#include "server/text.h"

#include <stdio.h>

void bz_log(bizid_log_level level, const char *message, const bizid_pair *fields)
{
    static const char *const levels[] = {"info", "warning", "error"};
    g_autofree char *now = bz_timestamp_text(g_get_real_time() / 1000);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "time=%s level=%s message=", now, levels[level]);
    bz_append_quoted(line, message, strlen(message));
    for (; fields != NULL && fields->name != NULL; fields++) {
        g_string_append_printf(line, " %s=", fields->name);
        bz_append_quoted(line, fields->value, strlen(fields->value));
    }
    g_string_append_c(line, '\n');
    (void)fputs(line->str, stderr);
}

void bz_log_from_library(void *context, bizid_log_level level, const char *message)
{
    (void)context;
    bz_log(level, message, NULL);
}
