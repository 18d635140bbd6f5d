#include "format/form.h"

#include "format/check.h"
#include "format/digits.h"

const bz_form bz_decimal_form = {.radix = 10, .plain = true};

uint64_t bz_form_scramble(const bz_form *form, bz_scrambler *scrambler, uint64_t serial, bool undo)
{
    if (!form->scrambled) {
        return serial;
    }
    bz_domain domain = {form->radix, form->width, form->tweak, sizeof form->tweak};
    return bz_scramble(scrambler, &domain, serial, undo);
}

void bz_print_integer(uint64_t value, bizid_number *number)
{
    size_t length = bz_count_decimal(value);
    number->serial = (int64_t)value;
    number->length = length;
    number->text[length] = '\0';
    bz_put_decimal(number->text, length, value);
}

static void put_check(const bz_form *form, size_t digits, bizid_number *number)
{
    const bz_check_scheme *scheme = bz_check_scheme_at(form->check);
    size_t at = form->check_at + (form->check_follows ? digits - form->width : 0);
    size_t first = 0;
    size_t end = at;
    if (scheme->scope == BZ_CHECKS_SERIAL) {
        first = form->serial_at;
        end = first + digits;
    } else if (scheme->scope == BZ_CHECKS_AFTER) {
        first = at + scheme->width;
        end = number->length;
    }
    bz_put_decimal(number->text + at, scheme->width,
                   scheme->compute(number->text + first, end - first));
}

void bz_form_print(const bz_form *form, bz_scrambler *scrambler, uint64_t serial,
                   bizid_number *number)
{
    size_t digits = form->width ? form->width : bz_count_digits(form->radix, serial);
    char *place = number->text + form->serial_at;
    memcpy(number->text, form->text, form->serial_at);
    if (form->after) {
        memcpy(place + digits, form->text + form->serial_at + form->width, form->after);
    }
    number->serial = (int64_t)serial;
    number->length = form->serial_at + digits + form->after;
    number->text[number->length] = '\0';
    if (form->plain) {
        bz_put_decimal(place, digits, serial);
        return;
    }
    bz_put_digits(place, digits, form->radix, bz_form_scramble(form, scrambler, serial, false));
    if (form->check) {
        put_check(form, digits, number);
    }
}

size_t bz_form_print_run(const bz_form *form, bz_scrambler *scrambler, uint64_t *next, uint64_t end,
                         char separator, char *buffer, size_t size)
{
    enum { SHORT = 32 };
    uint64_t serial = *next;
    if (serial >= end) {
        return 0;
    }
    size_t used = 0;
    bizid_number number = {0};
    bz_form_print(form, scrambler, serial, &number);
    while (number.length < size - used) {
        /* A copy of a fixed size needs no call. */
        if (number.length <= SHORT && size - used >= SHORT) {
            memcpy(buffer + used, number.text, SHORT);
        } else {
            memcpy(buffer + used, number.text, number.length);
        }
        used += number.length;
        buffer[used++] = separator;
        if (++serial == end) {
            break;
        }
        bz_form_advance(form, scrambler, &number);
    }
    *next = serial;
    return used;
}
