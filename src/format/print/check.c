#include "format/print/check.h"

#include "base/digits.h"

#include <glib.h>

/* Every other digit, from the last, is worth `odd[digit]`. */
static unsigned alternating_mod10(const char *text, size_t length, const uint8_t odd[10])
{
    unsigned sum = 0;
    bool is_odd = true;
    while (length > 0) {
        unsigned digit = (unsigned)(text[--length] - '0');
        if (digit < 10) {
            sum += is_odd ? odd[digit] : digit;
            is_odd = !is_odd;
        }
    }
    return (10 - sum % 10) % 10;
}

static unsigned luhn(const char *text, size_t length)
{
    static const uint8_t doubled[] = {0, 2, 4, 6, 8, 1, 3, 5, 7, 9};
    return alternating_mod10(text, length, doubled);
}

static unsigned gs1(const char *text, size_t length)
{
    static const uint8_t tripled[] = {0, 3, 6, 9, 12, 15, 18, 21, 24, 27};
    return alternating_mod10(text, length, tripled);
}

/* Carries `remainder` on through the text, where A stands for 10 and Z for 35. */
static unsigned divide(unsigned remainder, const char *text, size_t length, unsigned divisor)
{
    uint64_t rest = remainder;
    for (size_t i = 0; i < length; i++) {
        int value = bz_digit_value(36, text[i]);
        if (value >= 0) {
            rest = rest * (value < 10 ? 10 : 100) + (unsigned)value;
        }
        if (rest > UINT64_MAX / 1000) {
            rest %= divisor;
        }
    }
    return (unsigned)(rest % divisor);
}

static unsigned mod97(const char *text, size_t length)
{
    return 98 - divide(0, text, length, 97) * 100 % 97;
}

static unsigned creditor_reference(const char *text, size_t length)
{
    return 98 - divide(divide(0, text, length, 97), "RF00", 4, 97);
}

static unsigned mod7(const char *text, size_t length)
{
    return divide(0, text, length, 7);
}

static unsigned s10(const char *text, size_t length)
{
    static const unsigned weights[] = {8, 6, 4, 2, 3, 5, 9, 7};
    unsigned sum = 0;
    for (size_t i = 0; i < MIN(length, G_N_ELEMENTS(weights)); i++) {
        sum += weights[i] * (unsigned)(text[i] - '0');
    }
    return sum % 11 == 0 ? 5 : (11 - sum % 11) % 10;
}

const bz_check_scheme *bz_check_scheme_at(unsigned number)
{
    static const bz_check_scheme schemes[] = {
        {"luhn", luhn, BZ_CHECKS_BEFORE, .width = 1, .most = 9},
        {"gs1", gs1, BZ_CHECKS_BEFORE, .width = 1, .most = 9},
        {"mod97", mod97, BZ_CHECKS_BEFORE, .width = 2, .most = 98, .takes_letters = true},
        {"s10", s10, BZ_CHECKS_SERIAL, .width = 1, .most = 9, .serial_width = 8},
        {"mod7", mod7, BZ_CHECKS_SERIAL, .width = 1, .most = 6},
        {"rf", creditor_reference, BZ_CHECKS_AFTER, .width = 2, .most = 98, .takes_letters = true},
    };
    return number >= 1 && number <= G_N_ELEMENTS(schemes) ? &schemes[number - 1] : NULL;
}
