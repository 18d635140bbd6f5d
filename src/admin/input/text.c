#include "admin/input/text.h"

#include <glib.h>
#include <string.h>

enum { BYTE_ORDER_MARK = 0xFEFF, ZERO_WIDTH_SPACE = 0x200B };

bz_slice bz_text_of(const char *string)
{
    return (bz_slice){string, strlen(string)};
}

static bool is_blank(const char *at, const char *end)
{
    if ((unsigned char)*at < 0x80) {
        return g_ascii_isspace(*at);
    }
    gunichar character = g_utf8_get_char_validated(at, end - at);
    return character == BYTE_ORDER_MARK || character == ZERO_WIDTH_SPACE ||
           (g_unichar_validate(character) && g_unichar_isspace(character));
}

bz_slice bz_text_trim(bz_slice slice)
{
    const char *start = slice.text;
    const char *end = start + slice.size;
    while (start < end && is_blank(start, end)) {
        start = g_utf8_next_char(start);
    }
    for (const char *last = NULL; (last = g_utf8_find_prev_char(start, end)) &&
                                  g_utf8_next_char(last) == end && is_blank(last, end);) {
        end = last;
    }
    return (bz_slice){start, (size_t)(end - start)};
}

bz_slice bz_text_unquote(bz_slice slice)
{
    bool quoted = slice.size >= 2 && (slice.text[0] == '"' || slice.text[0] == '\'') &&
                  slice.text[slice.size - 1] == slice.text[0];
    return quoted ? (bz_slice){slice.text + 1, slice.size - 2} : slice;
}

bool bz_text_is_utf16(bz_slice slice)
{
    const char *bytes = slice.text;
    return slice.size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 ||
                               memcmp(bytes, "\xFE\xFF", 2) == 0 || !bytes[0] != !bytes[1]);
}
