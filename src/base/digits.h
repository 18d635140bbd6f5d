/* Integers as digits in base 10, base 36 or Crockford's base 32. */
#ifndef BZ_BASE_DIGITS_H
#define BZ_BASE_DIGITS_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BZ_DIGITS_END (UINT64_C(1) << 63)

extern const char bz_digit_pairs[201] __attribute__((visibility("hidden")));

static inline void bz_put_pair(char *out, unsigned value)
{
    memcpy(out, bz_digit_pairs + (size_t)value * 2, 2);
}

/* Splits the lanes of one word three times, into fours, pairs and digits. Each multiplication and
 * shift is a division, by 100 and then by 10, that is exact for values so small. */
static inline void bz_put_eight(char *out, uint64_t value)
{
    uint64_t fours = value / 10000 | (value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    uint64_t digits = htole64(tens | (pairs - tens * 10) << 8 | UINT64_C(0x3030303030303030));
    memcpy(out, &digits, sizeof digits);
}

/* The last `width` digits. */
static inline void bz_put_decimal(char *out, size_t width, uint64_t value)
{
    for (; width >= 8; value /= 100000000) {
        width -= 8;
        bz_put_eight(out + width, value % 100000000);
    }
    for (; width >= 2; value /= 100) {
        width -= 2;
        bz_put_pair(out + width, (unsigned)(value % 100));
    }
    if (width) {
        *out = (char)('0' + value % 10);
    }
}

extern const uint64_t bz_powers_of_ten[20] __attribute__((visibility("hidden")));

static inline unsigned bz_count_decimal(uint64_t value)
{
    /* 1233 / 4096 is just under log10(2). */
    unsigned estimate = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 / 4096;
    return estimate + ((value | 1) >= bz_powers_of_ten[estimate]);
}

/* Unpadded. Returns the end. */
static inline char *bz_put_number(char *out, uint64_t value)
{
    size_t width = bz_count_decimal(value);
    bz_put_decimal(out, width, value);
    return out + width;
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
