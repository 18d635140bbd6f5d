/* A number with all but its serial and check digits filled in, and the printers that finish it. */
#ifndef BZ_FORMAT_PRINT_LAYOUT_H
#define BZ_FORMAT_PRINT_LAYOUT_H

#include "format/print/scramble.h"

/* It points at nothing, so it may be copied, and outlive its template. A cache need keep only the
 * first bz_form_size() bytes: no function reads beyond them. */
typedef struct bz_form {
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
} bz_form;

static inline size_t bz_form_size(const bz_form *form)
{
    return offsetof(bz_form, text) + form->length;
}

/* `serial` must be below the frame's `end`. `scrambler` may be NULL unless the form is scrambled.
 */
void bz_form_print(const bz_form *form, bz_scrambler *scrambler, uint64_t serial,
                   bizid_number *number);

/* The serials from a printed number's own up to `end` print as it does, but for the two digits at
 * `pair_at`, which count from `first`. */
typedef struct bz_hundred {
    uint64_t first;
    uint64_t end;
    size_t pair_at;
} bz_hundred;

static inline bz_hundred bz_form_hundred(const bz_form *form, const bizid_number *number)
{
    uint64_t serial = (uint64_t)number->serial;
    if (!form->plain || (serial < 10 && form->width < 2)) {
        return (bz_hundred){.end = serial + 1};
    }
    uint64_t first = serial / 100 * 100;
    return (bz_hundred){first, first + 100, number->length - form->after - 2};
}

/* Prints serials from `*next` up to `end`, each followed by `separator`, while they fit. Moves
 * `*next` on, and returns the bytes written. It may scribble on the rest of `buffer`. */
size_t bz_form_print_run(const bz_form *form, bz_scrambler *scrambler, uint64_t *next, uint64_t end,
                         char separator, char *buffer, size_t size);

/* The value whose digits stand for `serial`, or with `undo`, the reverse. */
uint64_t bz_form_scramble(const bz_form *form, bz_scrambler *scrambler, uint64_t serial, bool undo);

/* `value`, which is below 2^63, alone and in decimal. */
void bz_print_integer(uint64_t value, bizid_number *number);

/* A form that prints the serial alone, in decimal. */
extern const bz_form bz_decimal_form;

#endif
