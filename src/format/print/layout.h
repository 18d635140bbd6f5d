/* A number with all but its serial and check digits filled in, and the printers that finish it. */
#ifndef BZ_FORMAT_PRINT_LAYOUT_H
#define BZ_FORMAT_PRINT_LAYOUT_H

#include "format/print/scramble.h"

/* It points at nothing, so it may be copied, and outlive its template. A cache need keep only the
 * first bz_layout_size() bytes: no function reads beyond them. */
typedef struct bz_layout {
    uint8_t tweak[8];  /* from the counter's name, if scrambled */
    uint8_t length;    /* of `text`, which has room for `width` digits and the check digits */
    uint8_t serial_at; /* where the serial begins */
    uint8_t after;     /* how many bytes follow the serial */
    uint8_t width;     /* 0 if unpadded */
    uint8_t radix;
    uint8_t check; /* 0, or a scheme of format/print/check.h */
    uint8_t check_at;
    bool check_follows; /* the check digits come after the serial */
    bool scrambled;
    bool plain; /* decimal, not scrambled, and with no check digits */
    char text[BIZID_NUMBER_MAX + 1];
} bz_layout;

static inline size_t bz_layout_size(const bz_layout *layout)
{
    return offsetof(bz_layout, text) + layout->length;
}

/* `serial` must be below the binding's `end`. `scrambler` may be NULL unless the layout is
 * scrambled.
 */
void bz_layout_print(const bz_layout *layout, bz_scrambler *scrambler, uint64_t serial,
                     bizid_number *number);

/* The serials from a printed number's own up to `end` print as it does, but for the two digits at
 * `pair_at`, which count from `first`. */
typedef struct bz_hundred {
    uint64_t first;
    uint64_t end;
    size_t pair_at;
} bz_hundred;

static inline bz_hundred bz_layout_hundred(const bz_layout *layout, const bizid_number *number)
{
    uint64_t serial = (uint64_t)number->serial;
    if (!layout->plain || (serial < 10 && layout->width < 2)) {
        return (bz_hundred){.end = serial + 1};
    }
    uint64_t first = serial / 100 * 100;
    return (bz_hundred){first, first + 100, number->length - layout->after - 2};
}

/* Prints serials from `*next` up to `end`, each followed by `separator`, while they fit. Moves
 * `*next` on, and returns the bytes written. It may scribble on the rest of `buffer`. */
size_t bz_layout_print_run(const bz_layout *layout, bz_scrambler *scrambler, uint64_t *next,
                           uint64_t end, char separator, char *buffer, size_t size);

/* The value whose digits stand for `serial`, or with `undo`, the reverse. */
uint64_t bz_layout_scramble(const bz_layout *layout, bz_scrambler *scrambler, uint64_t serial,
                            bool undo);

/* `value`, which is below 2^63, alone and in decimal. */
void bz_print_integer(uint64_t value, bizid_number *number);

/* A layout that prints the serial alone, in decimal. */
extern const bz_layout bz_decimal_layout;

#endif
