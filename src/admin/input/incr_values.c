#include "admin/input/incr_values.h"

#include "admin/input/text.h"
#include "base/error.h"

enum { KEY = 1, SEPARATOR, VALUE };

/* Outside quotes a key holds no separator, since "1|k|5" or "k 1,234" would raise the wrong key.
 * Spreadsheets save empty columns too. */
static const char KEY_AND_VALUE[] =
    "^(?|\"((?:[^\"]|\"\")+)\"|'([^']+)'|([^\\s\\pC,;|，；\"'][^\\s\\pC,;|，；\"]*?))"
    "(\\s*[,;|，；]\\s*|=|\\s+=\\s+|\\s+)"
    "(?|([0-9]+)|\"([0-9]+)\"|'([0-9]+)')[\\s,;]*$";

static const char HEADER[] = "^\\W*[a-z_ ]*(key|name)\\D*\\b(?!nil|null)[a-z_]+\\W*$";

typedef struct reader {
    GRegex *pattern;
    bz_incr_value_visitor *visit;
    void *context;
    uint64_t keys;
} reader;

/* As in "k=1,234" and "k: 5", where the key may or may not end sooner. */
static bool is_ambiguous(const char *key, const char *separator)
{
    return !g_str_equal(separator, "=") && (strchr(key, '=') || g_str_has_suffix(key, ":"));
}

static bizid_status read_line(reader *self, const char *line, bizid_error *error)
{
    if (!g_utf8_validate(line, -1, NULL)) {
        return bz_fail(error, BIZID_INVALID, "this is not UTF-8 text; save it as UTF-8");
    }
    g_autoptr(GMatchInfo) match = NULL;
    bool matched = g_regex_match(self->pattern, line, 0, &match);
    if (!matched &&
        (!line[strspn(line, ",;\t \"")] ||
         (self->keys == 0 && g_regex_match_simple(HEADER, line, G_REGEX_CASELESS, 0)))) {
        return BIZID_OK;
    }
    g_autofree char *spelled = matched ? g_match_info_fetch(match, KEY) : NULL;
    g_autofree char *separator = matched ? g_match_info_fetch(match, SEPARATOR) : NULL;
    g_autofree char *digits = matched ? g_match_info_fetch(match, VALUE) : NULL;
    guint64 value = 0;
    if (!matched || (!strchr("\"'", *line) && is_ambiguous(spelled, separator)) ||
        !g_ascii_string_to_unsigned(digits, 10, 0, INT64_MAX, &value, NULL)) {
        return bz_fail(
            error, BIZID_INVALID,
            "\"%s\" is not clearly a key and a value; write the key, a space and the "
            "value in plain digits, with the key in quotes if it holds a space, a comma, "
            "a semicolon, a bar or \"=\", or ends with a colon",
            BZ_SHOWN(line));
    }
    g_autoptr(GString) key = g_string_new(spelled);
    if (*line == '"') {
        g_string_replace(key, "\"\"", "\"", 0);
    }
    self->keys++;
    return self->visit(self->context, key->str, value, error);
}

bizid_status bz_incr_values_read(const char *text, bz_incr_value_visitor *visit, void *context,
                                 bizid_error *error)
{
    g_autoptr(GRegex) pattern = g_regex_new(KEY_AND_VALUE, 0, 0, NULL);
    reader self = {pattern, visit, context, 0};
    for (size_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        bz_slice trimmed = bz_text_trim((bz_slice){text, length});
        g_autofree char *line = g_strndup(trimmed.text, trimmed.size);
        if (read_line(&self, line, error) != BIZID_OK) {
            bz_error_prefix(error, "the INCR values: line %zu", number);
            return BIZID_INVALID;
        }
        text += length;
        text += g_str_has_prefix(text, "\r\n") ? 2 : *text != '\0';
    }
    return self.keys ? BIZID_OK
                     : bz_fail(error, BIZID_INVALID,
                               "the INCR values hold no key; check the export that made them or, "
                               "if no key was ever used, give --unused INCR instead");
}

static GString *undo_escapes(const char *text)
{
    static const char letters[] = "abtnr\\";
    GString *bytes = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        const char *letter = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        if (*at == '\\' && at[1] == 'x' && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3])) {
            g_string_append_c(
                bytes, (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3])));
            at += 3;
        } else if (letter) {
            g_string_append_c(bytes, "\a\b\t\n\r\\"[letter - letters]);
            at++;
        } else {
            g_string_append_c(bytes, *at);
        }
    }
    return bytes;
}

static char *as_the_server_passes(const char *bytes, size_t size)
{
    GString *key = g_string_new(NULL);
    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at == '\0' || *at == '%') {
            g_string_append(key, *at ? "%25" : "%00");
        } else {
            g_string_append_c(key, *at);
        }
    }
    return g_string_free(key, false);
}

char **bz_incr_key_readings(const char *text)
{
    g_autoptr(GString) bytes = undo_escapes(text);
    g_autofree char *passed = as_the_server_passes(text, strlen(text));
    g_autofree char *bytes_passed = as_the_server_passes(bytes->str, bytes->len);
    bool has_nul = strlen(bytes->str) < bytes->len;
    return g_strdupv(
        (char *[]){(char *)text, passed, bytes_passed, has_nul ? NULL : bytes->str, NULL});
}
