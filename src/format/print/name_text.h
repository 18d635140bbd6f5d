/* How text is written in a counter's name; see format/print/binding.h. */
#ifndef BZ_FORMAT_PRINT_NAME_TEXT_H
#define BZ_FORMAT_PRINT_NAME_TEXT_H

#include "format/template/characters.h"

/* Writes at most twice the size, and returns the end. */
static inline char *bz_name_escape(char *out, bz_slice slice)
{
    for (size_t i = 0; i < slice.size; i++) {
        char c = slice.text[i];
        if (G_UNLIKELY(c == '\\' || c == '{' || c == '#' || c == '|')) {
            *out++ = '\\';
        }
        *out++ = bz_upper(c);
    }
    return out;
}

#endif
