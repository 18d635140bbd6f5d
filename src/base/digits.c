#include "base/digits.h"

#include <glib.h>

const char bz_digit_pairs[201] = "00010203040506070809101112131415161718192021222324"
                                 "25262728293031323334353637383940414243444546474849"
                                 "50515253545556575859606162636465666768697071727374"
                                 "75767778798081828384858687888990919293949596979899";

const uint64_t bz_powers_of_ten[20] = {1,
                                       10,
                                       100,
                                       1000,
                                       10000,
                                       100000,
                                       1000000,
                                       10000000,
                                       100000000,
                                       1000000000,
                                       10000000000,
                                       100000000000,
                                       1000000000000,
                                       10000000000000,
                                       100000000000000,
                                       1000000000000000,
                                       10000000000000000,
                                       100000000000000000,
                                       1000000000000000000,
                                       10000000000000000000U};

const char *bz_alphabet(unsigned radix)
{
    return radix == 32 ? "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
                       : "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
}

void bz_put_digits(char *out, size_t width, unsigned radix, uint64_t value)
{
    if (radix == 10) {
        bz_put_decimal(out, width, value);
        return;
    }
    const char *alphabet = bz_alphabet(radix);
    while (width > 0) {
        /* Constant divisors become multiplications. */
        uint64_t rest = radix == 32 ? value / 32 : value / 36;
        out[--width] = alphabet[value - rest * radix];
        value = rest;
    }
}

unsigned bz_count_digits(unsigned radix, uint64_t value)
{
    if (radix == 10) {
        return bz_count_decimal(value);
    }
    unsigned count = 1;
    uint64_t end = radix;
    while (value >= end) {
        count++;
        if (__builtin_mul_overflow(end, radix, &end)) {
            break;
        }
    }
    return count;
}

uint64_t bz_digits_end(unsigned radix, size_t width)
{
    uint64_t end = 1;
    for (size_t i = 0; i < width; i++) {
        if (__builtin_mul_overflow(end, radix, &end) || end > BZ_DIGITS_END) {
            return BZ_DIGITS_END;
        }
    }
    return end;
}

int bz_digit_value(unsigned radix, char digit)
{
    if (digit >= '0' && digit <= '9') {
        return digit - '0';
    }
    const char *alphabet = bz_alphabet(radix);
    const char *found = memchr(alphabet, g_ascii_toupper(digit), radix);
    return found ? (int)(found - alphabet) : -1;
}

bool bz_read_digits(const char *text, size_t length, unsigned radix, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++) {
        int digit = bz_digit_value(radix, text[i]);
        if (digit < 0 || __builtin_mul_overflow(sum, radix, &sum) ||
            __builtin_add_overflow(sum, (unsigned)digit, &sum)) {
            return false;
        }
    }
    *value = sum;
    return length > 0 && sum < BZ_DIGITS_END;
}
