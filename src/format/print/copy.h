/* Copying the few bytes of a number's pieces. */
#ifndef BZ_FORMAT_PRINT_COPY_H
#define BZ_FORMAT_PRINT_COPY_H

#include <string.h>

/* Returns the end. Two overlapping moves of a fixed size beat both a call and the string
 * instruction that compilers choose for a length that they know to be small. With
 * memcpy(), a call in block mode is a fifth slower. */
static inline char *bz_put_short(char *out, const char *text, size_t size)
{
    if (size >= 16) {
        for (size_t at = 0; at + 16 < size; at += 16) {
            memcpy(out + at, text + at, 16);
        }
        memcpy(out + size - 16, text + size - 16, 16);
    } else if (size >= 8) {
        memcpy(out, text, 8);
        memcpy(out + size - 8, text + size - 8, 8);
    } else if (size >= 4) {
        memcpy(out, text, 4);
        memcpy(out + size - 4, text + size - 4, 4);
    } else if (size > 0) {
        out[0] = text[0];
        out[size / 2] = text[size / 2];
        out[size - 1] = text[size - 1];
    }
    return out + size;
}

#endif
