#include "cli/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum { GAP = 2 };

bool cli_wants_json(const cli_call *call)
{
    return cli_flag_value(call, "json") != NULL;
}

bizid_status cli_flush(bizid_error *error)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return cli_fail(error, BIZID_FAILED, "cannot write to standard output: %s",
                        g_strerror(errno));
    }
    return BIZID_OK;
}

static void print_escaped(const char *text)
{
    g_autofree char *safe = cli_escape(text, false);
    fputs(safe, stdout);
}

void cli_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_escaped(line);
    putchar('\n');
}

char *cli_dump_json(const json_t *value)
{
    g_autofree char *text =
        json_dumps(value, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    return cli_escape(text ? text : "null", true);
}

void cli_print_json(const json_t *value)
{
    g_autofree char *text = cli_dump_json(value);
    puts(text);
}

bool cli_is_plain(const char *text)
{
    while (g_ascii_isprint(*text) && *text != '"' && *text != '\\') {
        text++;
    }
    return *text == '\0';
}

void cli_print_json_string(const char *text)
{
    if (cli_is_plain(text)) {
        putchar_unlocked('"');
        fputs_unlocked(text, stdout);
        putchar_unlocked('"');
    } else {
        g_autoptr(json_t) string = json_string(text);
        g_autofree char *quoted = cli_dump_json(string);
        fputs(quoted, stdout);
    }
}

void cli_print_report(const cli_call *call, const char *json, void (*for_people)(json_t *report))
{
    g_autoptr(json_t) report = json_loads(json, 0, NULL);
    if (cli_wants_json(call)) {
        cli_print_json(report);
    } else {
        for_people(report);
    }
}

void cli_print_outcome(const cli_call *call, json_t *json, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (cli_wants_json(call)) {
        cli_print_json(json);
    } else {
        cli_print("%s", line);
    }
    json_decref(json);
}

static char *describe_scalar(const json_t *value)
{
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_STRING:
        return g_strdup(json_string_value(value));
    case JSON_INTEGER:
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    case JSON_REAL:
        return g_strdup_printf("%g", json_real_value(value));
    case JSON_TRUE:
        return g_strdup("yes");
    default:
        return g_strdup("");
    }
}

/* Empty for what is not worth a line: null, false, or a list of nothing. */
static char *describe_value(json_t *value)
{
    if (!json_is_array(value) && !json_is_object(value)) {
        return describe_scalar(value);
    }
    GString *text = g_string_new(NULL);
    size_t index = 0;
    const char *name = NULL;
    json_t *item = NULL;
    json_array_foreach (value, index, item) {
        g_autofree char *part = describe_scalar(item);
        g_string_append_printf(text, "%s%s", index ? ", " : "", part);
    }
    json_object_foreach (value, name, item) {
        g_autofree char *part = describe_scalar(item);
        g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", name, part);
    }
    return g_string_free(text, FALSE);
}

size_t cli_measure(const char *text)
{
    if (cli_is_plain(text)) {
        return strlen(text);
    }
    g_autofree char *safe = cli_escape(text, false);
    size_t width = 0;
    for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + (size_t)g_unichar_iswide(character);
    }
    return width;
}

void cli_print_cell(const char *text, size_t *width)
{
    size_t used = cli_measure(text);
    *width = MAX(*width, used);
    if (cli_is_plain(text)) {
        fputs_unlocked(text, stdout);
    } else {
        print_escaped(text);
    }
    for (; used < *width + GAP; used++) {
        putchar_unlocked(' ');
    }
}

void cli_print_fields(json_t *object)
{
    size_t width = 0;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        g_autofree char *text = describe_value(value);
        width = MAX(width, *text ? strlen(name) : 0);
    }
    json_object_foreach (object, name, value) {
        g_autofree char *text = describe_value(value);
        if (*text) {
            cli_print_cell(name, &width);
            cli_print("%s", text);
        }
    }
}

/* A NULL row gives the heading. */
static char *describe_cell(const json_t *row, const cli_column *column)
{
    g_autofree char *text =
        row ? describe_value(json_object_get(row, column->member)) : g_strdup(column->heading);
    return g_strdup(*text ? text : "-");
}

static void print_row(const json_t *row, const cli_column *columns, size_t *widths)
{
    for (size_t i = 0; columns[i].heading; i++) {
        g_autofree char *text = describe_cell(row, &columns[i]);
        if (columns[i + 1].heading) {
            cli_print_cell(text, &widths[i]);
        } else {
            cli_print("%s", text);
        }
    }
}

void cli_print_table(const json_t *rows, const cli_column *columns)
{
    g_autoptr(GArray) widths = g_array_new(FALSE, FALSE, sizeof(size_t));
    size_t index = 0;
    const json_t *row = NULL;
    for (const cli_column *column = columns; column->heading; column++) {
        size_t width = strlen(column->heading);
        json_array_foreach (rows, index, row) {
            g_autofree char *text = describe_cell(row, column);
            size_t needed = cli_measure(text);
            width = MAX(width, needed);
        }
        g_array_append_val(widths, width);
    }
    print_row(NULL, columns, &g_array_index(widths, size_t, 0));
    json_array_foreach (rows, index, row) {
        print_row(row, columns, &g_array_index(widths, size_t, 0));
    }
}

const char *cli_text(const json_t *object, const char *member)
{
    const char *text = json_string_value(json_object_get(object, member));
    return text ? text : "";
}

uint64_t cli_count(const json_t *object, const char *member)
{
    const json_t *value = json_object_get(object, member);
    if (json_is_string(value)) {
        return g_ascii_strtoull(json_string_value(value), NULL, 10);
    }
    return json_is_array(value) ? json_array_size(value) : (uint64_t)json_integer_value(value);
}
