#include "base/typed.h"

#include "base/error.h"

#include <glib.h>
#include <string.h>

/* Whether at most `slips` additions, losses, changes or swaps of letters turn `a` into `b`. */
static bool is_within(const char *a, const char *b, int slips)
{
    while (*a && g_ascii_toupper(*a) == g_ascii_toupper(*b)) {
        a++;
        b++;
    }
    if (!*a || !*b) {
        return strlen(a) + strlen(b) <= (size_t)slips;
    }
    if (slips == 0) {
        return false;
    }
    bool swapped = g_ascii_toupper(a[0]) == g_ascii_toupper(b[1]) &&
                   g_ascii_toupper(a[1]) == g_ascii_toupper(b[0]);
    return is_within(a + 1, b, slips - 1) || is_within(a, b + 1, slips - 1) ||
           is_within(a + 1, b + 1, slips - 1) || (swapped && is_within(a + 2, b + 2, slips - 1));
}

const char *bz_nearest_word(const char *typed, const char *const *words)
{
    int most = strlen(typed) > 4 ? 2 : 1;
    for (int slips = 0; slips <= most; slips++) {
        for (const char *const *word = words; *word; word++) {
            if (is_within(typed, *word, slips)) {
                return *word;
            }
        }
    }
    return NULL;
}

size_t bz_byte_order_mark(const char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    return g_str_has_prefix(text, mark) ? strlen(mark) : 0;
}

bizid_status bz_read_secret(const char *path, char **secret, bizid_error *error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, &failure)) {
        return bz_fail(error, BIZID_INVALID, "%s", failure->message);
    }
    bool is_text = g_utf8_validate_len(text, size, NULL);
    const char *line = g_strstrip(text + bz_byte_order_mark(text));
    if (!is_text || !*line || strpbrk(line, "\r\n")) {
        return bz_fail(error, BIZID_INVALID, "%s must hold one line of UTF-8", path);
    }
    *secret = g_strdup(line);
    return BIZID_OK;
}
