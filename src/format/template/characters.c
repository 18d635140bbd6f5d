#include "format/template/characters.h"

bool bz_is_visible(gunichar character)
{
    return g_unichar_validate(character) && !g_unichar_isspace(character) &&
           !g_unichar_iscntrl(character) && g_unichar_type(character) != G_UNICODE_FORMAT;
}

size_t bz_visible_size(const char *text, size_t size)
{
    if (size == 0) {
        return 0;
    }
    unsigned char first = (unsigned char)*text;
    if (first < 0x80) {
        return first > ' ' && first < 0x7f;
    }
    gunichar character = g_utf8_get_char_validated(text, (gssize)size);
    return bz_is_visible(character) ? (size_t)g_utf8_skip[first] : 0;
}

bool bz_equal_ignoring_case(const char *a, const char *b, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bz_upper(a[i]) != bz_upper(b[i])) {
            return false;
        }
    }
    return true;
}

static bool is_space_at(const char *text)
{
    gunichar character = g_utf8_get_char_validated(text, -1);
    return g_unichar_validate(character) && g_unichar_isspace(character);
}

bz_slice bz_trim(const char *text)
{
    while (is_space_at(text)) {
        text = g_utf8_next_char(text);
    }
    const char *end = text + strlen(text);
    const char *last = NULL;
    while ((last = g_utf8_find_prev_char(text, end)) && is_space_at(last) &&
           g_utf8_next_char(last) == end) {
        end = last;
    }
    return (bz_slice){text, (size_t)(end - text)};
}

bz_excerpt bz_excerpt_of(const char *text, size_t size)
{
    enum { ROOM_TO_FINISH = 16 };
    bz_excerpt excerpt = {""};
    size_t used = 0;
    size_t at = 0;
    while (at < size && used < sizeof excerpt.text - ROOM_TO_FINISH) {
        size_t whole = text[at] == ' ' ? 1 : bz_visible_size(text + at, size - at);
        if (whole) {
            memcpy(excerpt.text + used, text + at, whole);
            used += whole;
            at += whole;
        } else {
            used += (size_t)g_snprintf(excerpt.text + used, ROOM_TO_FINISH, "\\x%02x",
                                       (unsigned char)text[at++]);
        }
    }
    g_strlcpy(excerpt.text + used, at < size ? "..." : "", sizeof excerpt.text - used);
    return excerpt;
}
