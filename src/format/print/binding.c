#include "format/print/binding.h"

#include "base/digits.h"
#include "base/error.h"
#include "base/hash.h"
#include "format/print/copy.h"
#include "format/print/name_text.h"
#include "format/print/values.h"

static uint32_t crc32_of(const bz_value *value)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < value->size; i++) {
        crc ^= (unsigned char)value->text[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        }
    }
    return ~crc;
}

static unsigned shard_digits(const bz_value *value, unsigned modulus)
{
    unsigned remainder = 0;
    for (size_t i = 0; i < value->size; i++) {
        if (!g_ascii_isdigit(value->text[i])) {
            return crc32_of(value) % modulus;
        }
        remainder = (remainder * 10 + (unsigned)(value->text[i] - '0')) % modulus;
    }
    return remainder;
}

static inline char *put_slice(char *out, bz_slice slice)
{
    return bz_put_short(out, slice.text, slice.size);
}

/* What a field takes from a parameter: zeros, then text. A shard's digits are not yet among it. */
typedef struct taken {
    size_t zeros;
    bz_slice slice;
} taken;

static inline taken take(const bz_field *field, const bz_value *value, const bz_slice *pieces)
{
    if (!value->text || (field->kind == BZ_FIELD_SHARD && value->folded)) {
        bz_slice piece = pieces ? pieces[field->place] : (bz_slice){0};
        return (taken){piece.text ? 0 : field->longest, piece};
    }
    if (field->kind == BZ_FIELD_SHARD) {
        return (taken){field->longest, {0}};
    }
    const char *start = value->text;
    size_t zeros = 0;
    if (field->kind == BZ_FIELD_TAIL) {
        zeros = field->longest - MIN(value->characters, field->longest);
        start =
            g_utf8_offset_to_pointer(start, (glong)(value->characters + zeros - field->longest));
    }
    return (taken){zeros, {start, (size_t)(value->text + value->size - start)}};
}

/* Makes sure that the number and the name fit, and finds how far the serial can run. */
static bizid_status measure(const bz_template *compiled, const bz_value *values,
                            const bz_slice *pieces, bz_binding *binding, bizid_error *error)
{
    size_t bytes = compiled->shortest_bytes;
    size_t characters = compiled->text_fingerprint.shortest;
    size_t name_bytes = compiled->name_bytes;
    for (uint64_t rest = compiled->parameter_fields; rest; rest &= rest - 1) {
        const bz_field *field = &compiled->fields.at[__builtin_ctzll(rest)];
        taken part = take(field, &values[field->which], pieces);
        bytes += part.zeros + part.slice.size - field->shortest;
        name_bytes += 2 * (part.zeros + part.slice.size);
        if (field->kind == BZ_FIELD_PARAM) {
            characters += values[field->which].characters - field->shortest;
        }
    }
    for (size_t i = compiled->first_hidden; i < compiled->facts.parameter_count; i++) {
        name_bytes += 2 * values[i].size;
    }
    if (bytes > BIZID_NUMBER_MAX || name_bytes > BZ_COUNTER_NAME_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "these parameters make the number longer than %d bytes, or its counter's "
                       "name longer than %d; shorten them",
                       BIZID_NUMBER_MAX, BZ_COUNTER_NAME_MAX);
    }
    if (characters > compiled->max_length) {
        return bz_fail(error, BIZID_INVALID,
                       "these parameters make a number of %zu characters, and --max-length is %u; "
                       "shorten them",
                       characters, compiled->max_length);
    }
    const bz_field *serial = compiled->serial;
    size_t room =
        serial->shortest + MIN(compiled->max_length - characters, BIZID_NUMBER_MAX - bytes);
    binding->end =
        room >= serial->longest ? compiled->facts.end : bz_digits_end(serial->which, room);
    return BIZID_OK;
}

static inline char *put_zeros(char *out, size_t count)
{
    return bz_put_short(out, "0000000000000000000000000000000000000000000000000000000000000000",
                        count);
}

static char *put_parameter(char *out, const bz_field *field, const bz_value *value,
                           const bz_slice *pieces)
{
    taken part = take(field, value, pieces);
    char *end = put_slice(put_zeros(out, part.zeros), part.slice);
    if (field->kind == BZ_FIELD_SHARD && value->text && !value->folded) {
        bz_put_decimal(out, field->longest, shard_digits(value, field->most + 1));
    }
    return end;
}

/* Writes the layout's text and the text of the name, and returns the end of the latter. */
static char *put_fields(const bz_template *compiled, const bz_value *values, const bz_slice *pieces,
                        bz_minute minute, bz_binding *binding)
{
    bz_layout *layout = &binding->layout;
    bz_civil civil = bz_civil_from_minute(minute);
    char *text = layout->text;
    char *name = binding->name;
    const bz_field *end = compiled->fields.at + compiled->fields.count;
    for (const bz_field *field = compiled->fields.at; field < end; field++) {
        char *start = text;
        name = put_slice(name, field->name_text);
        if (field->kind == BZ_FIELD_DATE) {
            bz_put_decimal(
                text, field->longest,
                bz_date_part_value(field->which, compiled->fiscal_start, minute, &civil));
            text += field->longest;
        } else if (field->kind == BZ_FIELD_LITERAL) {
            text = put_slice(text, field->text);
        } else if (field->kind == BZ_FIELD_SERIAL) {
            layout->serial_at = (uint8_t)(text - layout->text);
            text = put_zeros(text, compiled->facts.width);
        } else if (field->kind == BZ_FIELD_CHECK) {
            layout->check_at = (uint8_t)(text - layout->text);
            text = put_zeros(text, field->longest);
        } else {
            text = put_parameter(text, field, &values[field->which], pieces);
            if (field->kind != BZ_FIELD_TAIL) {
                name = bz_name_escape(name, (bz_slice){start, (size_t)(text - start)});
            }
        }
    }
    layout->length = (uint8_t)(text - layout->text);
    layout->after = (uint8_t)(layout->length - layout->serial_at - compiled->facts.width);
    return name;
}

static void finish_name(const bz_template *compiled, const bz_value *values, bz_minute minute,
                        char *name, bz_binding *binding)
{
    if (binding->name[0] == '*' || binding->name[0] == '=' || binding->name[0] == '!') {
        memmove(binding->name + 1, binding->name, (size_t)(name++ - binding->name));
        binding->name[0] = '\\';
    }
    name = put_slice(name, compiled->name_namespace);
    for (size_t i = compiled->first_hidden; i < compiled->facts.parameter_count; i++) {
        *name++ = '|';
        name = stpcpy(name, compiled->names[i]);
        *name++ = '=';
        name = bz_name_escape(name, (bz_slice){values[i].text, values[i].size});
    }
    name = put_slice(name, compiled->name_calendar);
    binding->stem_length = (size_t)(name - binding->name);

    bz_unit reset = compiled->facts.reset;
    binding->period = -1;
    if (reset != BZ_NEVER) {
        bz_minute start = bz_period_start(reset, compiled->fiscal_start, minute);
        binding->period = MAX(start, 0); /* the first week or fiscal year may begin in 1999 */
        *name++ = '|';
        name += bz_minute_text(binding->period, reset, name);
    }
    *name = '\0';
    binding->name_length = (size_t)(name - binding->name);

    uint64_t stem_hash = bz_hash_text(binding->name, binding->stem_length);

    binding->hash = bz_hash_mix(stem_hash, (uint32_t)binding->period);
}

static bizid_status refuse_date(const bz_template *compiled, bizid_error *error)
{
    char first[BZ_DATE_TEXT_SIZE];
    bz_minute_text(compiled->first_minute, BZ_DAY, first);
    return bz_fail(error, BIZID_INVALID, "%s prints only dates from %s to %d-12-31",
                   BZ_SHOWN(compiled->facts.text), first, BZ_LAST_YEAR);
}

bizid_status bz_bind_values(const bz_template *compiled, const bz_value *values,
                            const bz_slice *pieces, bz_minute minute, bz_binding *binding,
                            bizid_error *error)
{
    if (minute < compiled->first_minute || minute >= BZ_MINUTE_END) {
        return refuse_date(compiled, error);
    }
    BZ_TRY(measure(compiled, values, pieces, binding, error));
    bz_layout *layout = &binding->layout;
    const bz_field *check = compiled->check;
    layout->width = (uint8_t)compiled->facts.width;
    layout->radix = (uint8_t)compiled->serial->which;
    layout->check = (uint8_t)(check ? check->which : 0);
    layout->check_at = 0;
    layout->check_follows = check && check > compiled->serial;
    layout->scrambled = compiled->facts.scrambled;
    layout->plain = layout->radix == 10 && !layout->scrambled && !check;

    finish_name(compiled, values, minute, put_fields(compiled, values, pieces, minute, binding),
                binding);
    uint64_t tweak = GUINT64_TO_LE(binding->hash);
    memcpy(layout->tweak, &tweak, sizeof layout->tweak);
    return BIZID_OK;
}

bizid_status bz_bind(const bz_template *compiled, const bizid_pair *params, bz_minute minute,
                     bz_binding *binding, bizid_error *error)
{
    bz_value values[BZ_PARAMS_MAX];
    BZ_TRY(bz_values_read(compiled, params, values, error));
    return bz_bind_values(compiled, values, NULL, minute, binding, error);
}

char *bz_params_canonical(const bz_template *compiled, const bizid_pair *params)
{
    bz_value values[BZ_PARAMS_MAX] = {{0}};
    GString *out = g_string_new("");
    bool fit = bz_values_read(compiled, params, values, NULL) == BIZID_OK;
    for (size_t i = 0; fit && i < compiled->facts.parameter_count; i++) {
        g_string_append(out, i ? " " : "");
        g_string_append_len(out, values[i].text, (gssize)values[i].size);
    }
    return g_string_free(g_string_ascii_up(out), FALSE);
}
