#include "format/print/layout.h"

#include "base/digits.h"
#include "format/print/check.h"
#include "format/print/copy.h"

#include <glib.h>

const bz_layout bz_decimal_layout = {.radix = 10, .plain = true};

uint64_t bz_layout_scramble(const bz_layout *layout, bz_scrambler *scrambler, uint64_t serial,
                            bool undo)
{
    if (!layout->scrambled) {
        return serial;
    }
    bz_domain domain = {layout->radix, layout->width, layout->tweak, sizeof layout->tweak};
    return bz_scramble(scrambler, &domain, serial, undo);
}

/* Ids that follow each other differ only in their last eight digits, so each thread keeps the
 * others from its last call. */
void bz_print_integer(uint64_t value, bizid_number *number)
{
    enum { LOW_DIGITS = 8, LOW_END = 100000000 };
    static _Thread_local struct {
        uint64_t high;
        size_t length;
        char text[16];
    } last;
    uint64_t high = value / LOW_END;
    number->serial = (int64_t)value;
    if (high == 0) {
        bz_layout_print(&bz_decimal_layout, NULL, value, number);
        return;
    }
    if (high != last.high) {
        last.high = high;
        last.length = bz_count_decimal(high);
        bz_put_decimal(last.text, last.length, high);
    }
    size_t length = last.length;
    memcpy(number->text, last.text, sizeof last.text);
    bz_put_eight(number->text + length, value % LOW_END);
    number->text[length + LOW_DIGITS] = '\0';
    number->length = length + LOW_DIGITS;
}

static void put_check(const bz_layout *layout, size_t digits, bizid_number *number)
{
    const bz_check_scheme *scheme = bz_check_scheme_at(layout->check);
    size_t at = layout->check_at + (layout->check_follows ? digits - layout->width : 0);
    size_t first = 0;
    size_t end = at;
    if (scheme->scope == BZ_CHECKS_SERIAL) {
        first = layout->serial_at;
        end = first + digits;
    } else if (scheme->scope == BZ_CHECKS_AFTER) {
        first = at + scheme->width;
        end = number->length;
    }
    bz_put_decimal(number->text + at, scheme->width,
                   scheme->compute(number->text + first, end - first));
}

static void put_fancy(const bz_layout *layout, bz_scrambler *scrambler, size_t digits,
                      bizid_number *number)
{
    bz_put_digits(number->text + layout->serial_at, digits, layout->radix,
                  bz_layout_scramble(layout, scrambler, (uint64_t)number->serial, false));
    if (layout->check) {
        put_check(layout, digits, number);
    }
}

static inline size_t count_digits(const bz_layout *layout, uint64_t serial)
{
    if (layout->width) {
        return layout->width;
    }
    return layout->plain ? bz_count_decimal(serial) : bz_count_digits(layout->radix, serial);
}

/* The `width` bytes before `end` are zeros already, and most serials leave many of them so. */
static inline void put_over_zeros(char *end, size_t width, uint64_t serial)
{
    for (; width >= 4 && serial > 0; width -= 4, serial /= 10000) {
        unsigned four = (unsigned)(serial % 10000);
        end -= 4;
        bz_put_pair(end, four / 100);
        bz_put_pair(end + 2, four % 100);
    }
    if (serial > 0) {
        bz_put_decimal(end - width, width, serial);
    }
}

/* Apart, so that the usual number needs no stack frame. */
__attribute__((noinline)) static void print_any(const bz_layout *layout, bz_scrambler *scrambler,
                                                uint64_t serial, bizid_number *number)
{
    size_t digits = count_digits(layout, serial);
    char *place = bz_put_short(number->text, layout->text, layout->serial_at);
    char *end = bz_put_short(place + digits, layout->text + layout->serial_at + layout->width,
                             layout->after);
    number->serial = (int64_t)serial;
    number->length = (size_t)(end - number->text);
    *end = '\0';
    if (layout->plain) {
        bz_put_decimal(place, digits, serial);
    } else {
        put_fancy(layout, scrambler, digits, number);
    }
}

void bz_layout_print(const bz_layout *layout, bz_scrambler *scrambler, uint64_t serial,
                     bizid_number *number)
{
    if (!layout->plain || !layout->width) {
        print_any(layout, scrambler, serial, number);
        return;
    }
    *bz_put_short(number->text, layout->text, layout->length) = '\0';
    number->serial = (int64_t)serial;
    number->length = layout->length;
    put_over_zeros(number->text + layout->serial_at + layout->width, layout->width, serial);
}

size_t bz_layout_print_run(const bz_layout *layout, bz_scrambler *scrambler, uint64_t *next,
                           uint64_t end, char separator, char *buffer, size_t size)
{
    enum { SHORT = 32 };
    uint64_t serial = *next;
    size_t used = 0;
    bizid_number number;
    memset(number.text, 0, SHORT);
    while (serial < end) {
        /* The copies are changed, and not the number: reading bytes just written is slow. */
        bz_layout_print(layout, scrambler, serial, &number);
        bz_hundred like = bz_layout_hundred(layout, &number);
        size_t length = number.length;
        for (uint64_t last = MIN(end, like.end); serial < last; serial++) {
            if (length >= size - used) {
                *next = serial;
                return used;
            }
            /* A copy of a fixed size needs no call. */
            if (length <= SHORT && size - used >= SHORT) {
                memcpy(buffer + used, number.text, SHORT);
            } else {
                bz_put_short(buffer + used, number.text, length);
            }
            if (serial != (uint64_t)number.serial) {
                bz_put_pair(buffer + used + like.pair_at, (unsigned)(serial - like.first));
            }
            used += length;
            buffer[used++] = separator;
        }
    }
    *next = serial;
    return used;
}
