#include "base/glob.h"

#include <glib.h>

/* `*at` is just after the bracket, and is moved past the set. */
static bool set_has(const guchar **at, const guchar *end, guchar byte)
{
    const guchar *item = *at;
    bool negated = item < end && *item == '^';
    bool found = false;
    for (item += negated; item < end && *item != ']'; item++) {
        if (*item == '\\' && end - item > 1) {
            found |= *++item == byte;
        } else if (end - item > 2 && item[1] == '-') {
            found |= byte >= MIN(item[0], item[2]) && byte <= MAX(item[0], item[2]);
            item += 2;
        } else {
            found |= *item == byte;
        }
    }
    *at = item < end ? item + 1 : end;
    return found != negated;
}

/* Moves `*at` past one item that is not a star. */
static bool item_matches(const guchar **at, const guchar *end, guchar byte)
{
    guchar first = *(*at)++;
    if (first == '[') {
        return set_has(at, end, byte);
    }
    return first == '\\' && *at < end ? *(*at)++ == byte : first == '?' || first == byte;
}

bool bz_glob_matches(const char *pattern, size_t pattern_size, const char *text, size_t size)
{
    const guchar *at = (const guchar *)pattern;
    const guchar *end = at + pattern_size;
    /* Only the last star need ever take more, so no pattern is slow. */
    const guchar *after_star = NULL;
    size_t star_end = 0;
    for (size_t used = 0; used < size || at < end;) {
        if (at < end && *at == '*') {
            after_star = ++at;
            star_end = used;
        } else if (at < end && used < size && item_matches(&at, end, (guchar)text[used])) {
            used++;
        } else if (after_star && star_end < size) {
            at = after_star;
            used = ++star_end;
        } else {
            return false;
        }
    }
    return true;
}
