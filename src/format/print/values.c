#include "format/print/values.h"

#include "base/error.h"
#include "base/typed.h"

static bizid_status read_unusual(const char *name, const char *text, bz_value *value,
                                 bizid_error *error)
{
    bz_slice trimmed = bz_trim(text);
    *value = (bz_value){trimmed.text, trimmed.size, 0, false};
    for (size_t at = 0; at < value->size && value->characters <= BZ_PARAM_LENGTH_MAX;) {
        size_t step = bz_visible_size(value->text + at, value->size - at);
        if (step == 0) {
            bool valid = g_utf8_validate(text, -1, NULL);
            return bz_fail(error, BIZID_INVALID, "parameter %s=\"%s\" %s", name, BZ_SHOWN(text),
                           valid ? "has a space, a control character or an invisible one inside "
                                   "it; take that out"
                                 : "is not UTF-8; convert it");
        }
        at += step;
        value->characters++;
    }
    return BIZID_OK;
}

static bizid_status read_value(const bz_template *compiled, size_t index, const char *text,
                               bz_value *value, bizid_error *error)
{
    const char *name = compiled->names[index];
    size_t size = 0;
    text = text ? text : "";
    while (text[size] > ' ' && text[size] < 0x7f) {
        size++;
    }
    *value = (bz_value){text, size, size, false};
    if (text[size]) {
        BZ_TRY(read_unusual(name, text, value, error));
    }
    if (value->characters == 0 || value->characters > BZ_PARAM_LENGTH_MAX) {
        return bz_fail(error, BIZID_INVALID, "parameter %s=\"%s\" is %s; give 1 to %d characters",
                       name, BZ_SHOWN(text), value->characters ? "too long" : "empty",
                       BZ_PARAM_LENGTH_MAX);
    }
    unsigned width = compiled->parameters[index].width;
    if (width && value->characters != width) {
        return bz_fail(error, BIZID_INVALID,
                       "parameter %s=\"%s\" has %zu characters, and {%s:%u} takes exactly %u", name,
                       BZ_SHOWN(text), value->characters, name, width, width);
    }
    return BIZID_OK;
}

bizid_status bz_value_find(const bz_template *compiled, size_t index, const bizid_pair *params,
                           bz_value *value, bizid_error *error)
{
    for (const bizid_pair *pair = params; pair && pair->name; pair++) {
        if (strcmp(pair->name, compiled->names[index]) == 0) {
            return read_value(compiled, index, pair->value, value, error);
        }
    }
    return BIZID_OK;
}

static bizid_status refuse_unknown(const bz_template *compiled, const char *name,
                                   bizid_error *error)
{
    const char *nearest = bz_nearest_word(name, compiled->names);
    if (nearest) {
        return bz_fail(error, BIZID_INVALID, "unknown parameter \"%s\"; did you mean %s?",
                       BZ_SHOWN(name), nearest);
    }
    g_autofree char *all = g_strjoinv(", ", (char **)compiled->names);
    return bz_fail(error, BIZID_INVALID, "unknown parameter \"%s\"; %s takes %s", BZ_SHOWN(name),
                   BZ_SHOWN(compiled->facts.text), *all ? all : "none");
}

static bizid_status refuse_missing(const bz_template *compiled, size_t index, bizid_error *error)
{
    static const char *const date_words[] = {"year", "month", "day", "y", "m", "d", "M", NULL};
    const bizid_pair *sample = &compiled->samples[index];
    return bz_fail(error, BIZID_INVALID, "parameter \"%s\" is missing; give it, as in %s=%s%s",
                   sample->name, sample->name, sample->value,
                   g_strv_contains(date_words, sample->name)
                       ? ", or print the date with {yyyy}, {MM} and {dd}"
                       : "");
}

bizid_status bz_values_read(const bz_template *compiled, const bizid_pair *params,
                            bz_value values[BZ_PARAMS_MAX], bizid_error *error)
{
    size_t count = compiled->facts.parameter_count;
    unsigned missing = BZ_BIT(count) - 1;
    for (const bizid_pair *pair = params; pair && pair->name; pair++) {
        size_t index = 0;
        while (index < count && strcmp(pair->name, compiled->names[index]) != 0) {
            index++;
        }
        if (index == count) {
            return refuse_unknown(compiled, pair->name, error);
        }
        if (!(missing & BZ_BIT(index))) {
            return bz_fail(error, BIZID_INVALID, "parameter \"%s\" is given twice; give it once",
                           pair->name);
        }
        missing &= ~BZ_BIT(index);
        BZ_TRY(read_value(compiled, index, pair->value, &values[index], error));
    }
    return missing ? refuse_missing(compiled, (size_t)__builtin_ctz(missing), error) : BIZID_OK;
}
