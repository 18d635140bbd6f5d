/* Integers as digits in base 10, base 36 or Crockford's base 32. */
#ifndef BZ_FORMAT_DIGITS_H
#define BZ_FORMAT_DIGITS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BZ_DIGITS_END (UINT64_C(1) << 63)

extern const char bz_digit_pairs[201];

static inline void bz_put_pair(char *out, unsigned value)
{
    memcpy(out, bz_digit_pairs + (size_t)value * 2, 2);
}

/* The last `width` digits. */
static inline void bz_put_decimal(char *out, size_t width, uint64_t value)
{
    for (; width >= 2; value /= 100) {
        width -= 2;
        bz_put_pair(out + width, (unsigned)(value % 100));
    }
    if (width) {
        *out = (char)('0' + value % 10);
    }
}

const char *bz_alphabet(unsigned radix);
void bz_put_digits(char *out, size_t width, unsigned radix, uint64_t value);
unsigned bz_count_digits(unsigned radix, uint64_t value);

/* radix^width, but at most 2^63. */
uint64_t bz_digits_end(unsigned radix, size_t width);

/* -1 if it is no digit. Either letter case will do. */
int bz_digit_value(unsigned radix, char digit);

/* False unless all are digits and the value is below 2^63. */
bool bz_read_digits(const char *text, size_t length, unsigned radix, uint64_t *value);

#endif
