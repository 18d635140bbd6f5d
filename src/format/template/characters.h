/* What users' text may hold, and how messages show it. */
#ifndef BZ_FORMAT_TEMPLATE_CHARACTERS_H
#define BZ_FORMAT_TEMPLATE_CHARACTERS_H

#include <glib.h>
#include <stdbool.h>

typedef struct bz_slice {
    const char *text;
    size_t size;
} bz_slice;

static inline char bz_upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

/* Neither a space, a control character nor an invisible one: fit for a parameter. */
bool bz_is_visible(gunichar character);

/* The bytes in the visible character that begins `text`; 0 if there is none. */
size_t bz_visible_size(const char *text, size_t size);

bool bz_equal_ignoring_case(const char *a, const char *b, size_t size);

/* Without the spaces round it, Unicode's too. */
bz_slice bz_trim(const char *text);

/* A short, valid, one-line copy, to quote in a message. */
typedef struct bz_excerpt {
    char text[200];
} bz_excerpt;

bz_excerpt bz_excerpt_of(const char *text, size_t size);
#define BZ_SHOWN(string) (bz_excerpt_of((string), strlen(string)).text)

#endif
