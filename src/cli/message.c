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
    /* A message goes on in indented lines, to point into a template. Any other newline is input. */
    g_autofree char *escaped = cli_escape(message, false);
    g_autoptr(GString) safe = g_string_new(escaped);
    g_string_replace(safe, "\\u000a  ", "\n  ", 0);
    fprintf(stderr, "bizid: %s\n", safe->str);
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
