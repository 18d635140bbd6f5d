#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>

bizid_status cli_fail(bizid_error *error, bizid_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strlcpy(error->message, message, sizeof error->message);
    error->status = status;
    return status;
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = cli_escape(message, false);
    fprintf(stderr, "bizid: %s\n", safe);
}

static bool reorders_text(gunichar character)
{
    return (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *cli_escape(const char *text, bool keep_newlines)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool kept = keep_newlines && character == '\n';
        if (!kept && (g_unichar_iscntrl(character) || reorders_text(character))) {
            g_string_append_printf(safe, "\\u%04x", character);
        } else {
            g_string_append_unichar(safe, character);
        }
    }
    return g_string_free(safe, FALSE);
}

const char *cli_quotable(const char *argument)
{
    return strstr(argument, "://") ? "<URL>" : argument;
}
