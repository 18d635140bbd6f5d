#include "format/template/template_options.h"

#include "base/digits.h"
#include "base/error.h"
#include "format/template/syntax.h"
#include "format/time/time_text.h"

#include <stdlib.h>

enum { NAMESPACE_MAX = 64 };

static bool is_given(const char *option)
{
    return option && *option;
}

static bizid_status apply_length(bz_template *compiled, unsigned max_length, bizid_error *error)
{
    size_t characters = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < compiled->fields.count; i++) {
        const bz_field *field = &compiled->fields.at[i];
        characters += field->shortest;
        bytes += MAX(field->shortest, field->text.size);
    }
    if (max_length && characters > max_length) {
        return bz_fail(error, BIZID_INVALID,
                       "%s prints at least %zu characters, and --max-length is %u; shorten its "
                       "text, date or serial",
                       BZ_SHOWN(compiled->facts.text), characters, max_length);
    }
    if (bytes > BIZID_NUMBER_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "%s prints at least %zu bytes, and a number has at most %d; shorten it",
                       BZ_SHOWN(compiled->facts.text), bytes, BIZID_NUMBER_MAX);
    }
    compiled->shortest_bytes = bytes;
    compiled->max_length = max_length ? max_length : BIZID_NUMBER_MAX;
    size_t spare = MIN(compiled->max_length - characters, BIZID_NUMBER_MAX - bytes);
    const bz_field *serial = compiled->serial;
    compiled->facts.end =
        bz_digits_end(serial->which, MIN(serial->longest, serial->shortest + spare));
    return BIZID_OK;
}

static bizid_status apply_namespace(bz_template *compiled, const char *name, bizid_error *error)
{
    name = name ? name : "";
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.");
    if (name[length] || length > NAMESPACE_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "--namespace \"%s\" must be up to %d ASCII letters, digits, _, - and .",
                       BZ_SHOWN(name), NAMESPACE_MAX);
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    compiled->facts.namespace_name = g_string_chunk_insert(compiled->strings, lower);
    return BIZID_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bizid_status add_hidden(bz_template *compiled, const char *name, bizid_error *error)
{
    const char *fault = bz_parameter_name_fault(name);
    if (fault) {
        return bz_fail(error, BIZID_INVALID, "--per \"%s\" cannot be a parameter: %s",
                       BZ_SHOWN(name), fault);
    }
    if (g_strv_contains(compiled->names, name)) {
        return bz_fail(error, BIZID_INVALID,
                       "--per %s names a parameter that the series already has; --per is for one "
                       "that is not printed, so leave it out",
                       name);
    }
    size_t index = compiled->facts.parameter_count;
    if (index == BZ_PARAMS_MAX) {
        return bz_fail(error, BIZID_INVALID, "with --per %s there are more than %d parameters",
                       name, BZ_PARAMS_MAX);
    }
    compiled->names[index] = g_string_chunk_insert(compiled->strings, name);
    compiled->facts.parameter_count++;
    return BIZID_OK;
}

static bizid_status apply_per(bz_template *compiled, const char *list, bizid_error *error)
{
    compiled->first_hidden = compiled->facts.parameter_count;
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", BZ_PARAMS_MAX + 2);
    for (char **name = names; *name; name++) {
        BZ_TRY(add_hidden(compiled, g_strstrip(*name), error));
    }
    qsort(compiled->names + compiled->first_hidden, g_strv_length(names), sizeof(char *),
          compare_names);
    return BIZID_OK;
}

static bizid_status read_reset(const char *name, bz_unit *reset, bizid_error *error)
{
    const char *names[BZ_UNITS + 1] = {NULL};
    for (bz_unit unit = BZ_NEVER; unit < BZ_UNITS; unit++) {
        names[unit] = bz_unit_name(unit);
        if (g_ascii_strcasecmp(name, names[unit]) == 0) {
            *reset = unit;
            return BIZID_OK;
        }
    }
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return bz_fail(error, BIZID_INVALID, "--reset \"%s\" is not one of %s", BZ_SHOWN(name), all);
}

static bizid_status apply_fiscal_start(bz_template *compiled, const char *text, bool needed,
                                       bizid_error *error)
{
    bz_month_day start = {1, 1};
    if (is_given(text) && !bz_month_day_parse(text, &start)) {
        return bz_fail(error, BIZID_INVALID,
                       "--fiscal-start \"%s\" must be a month and day that every year has, such "
                       "as 04-01",
                       BZ_SHOWN(text));
    }
    if (needed && !is_given(text)) {
        return bz_fail(error, BIZID_INVALID,
                       "%s uses the fiscal year, but does not say when that begins; define the "
                       "series with --fiscal-start MM-DD, such as 04-01",
                       BZ_SHOWN(compiled->facts.text));
    }
    compiled->fiscal_start = start;
    compiled->fiscal_start_unused = is_given(text) && !needed;
    return BIZID_OK;
}

static bizid_status refuse_reset(const bz_template *compiled, bizid_error *error)
{
    static const char *const telling[BZ_UNITS] = {
        [BZ_YEAR] = "{yyyy}",       [BZ_WEEK_YEAR] = "{weekyear}",  [BZ_FISCAL_YEAR] = "{fy:yyyy}",
        [BZ_MONTH] = "{yyyyMM}",    [BZ_WEEK] = "{weekyear}{week}", [BZ_DAY] = "{yyyyMMdd}",
        [BZ_HOUR] = "{yyyyMMddHH}", [BZ_MINUTE] = "{yyyyMMddHHmm}"};
    const char *unit = bz_unit_name(compiled->facts.reset);
    return bz_fail(error, BIZID_INVALID,
                   "%s would print the same number twice: its serial restarts every %s, and the "
                   "number does not tell which %s it is from. Print %s, or use --reset %s, or "
                   "--allow-repeats if repeats are wanted",
                   BZ_SHOWN(compiled->facts.text), unit, unit, telling[compiled->facts.reset],
                   bz_unit_name(bz_finest_unit(compiled->units_told)));
}

static bizid_status apply_calendar(bz_template *compiled, const bz_template_options *options,
                                   bizid_error *error)
{
    bz_template_facts *facts = &compiled->facts;
    unsigned printed = bz_units_printed(compiled->parts);
    facts->reset = bz_finest_unit(printed);
    if (is_given(options->reset)) {
        BZ_TRY(read_reset(options->reset, &facts->reset, error));
    }
    compiled->units_used = printed | BZ_BIT(facts->reset);
    BZ_TRY(apply_fiscal_start(compiled, options->fiscal_start,
                              compiled->units_used & BZ_BIT(BZ_FISCAL_YEAR), error));
    facts->finest = bz_finest_unit(compiled->units_used);
    facts->daily = facts->reset >= BZ_DAY;
    compiled->units_told = bz_units_told(compiled->parts, compiled->fiscal_start);
    compiled->first_minute = bz_first_printable(compiled->parts, compiled->fiscal_start);
    if (!(compiled->units_told & BZ_BIT(facts->reset)) && !options->allow_repeats) {
        return refuse_reset(compiled, error);
    }
    return BIZID_OK;
}

bizid_status bz_template_apply_options(bz_template *compiled, const bz_template_options *options,
                                       bizid_error *error)
{
    compiled->allow_repeats = options->allow_repeats;
    BZ_TRY(apply_length(compiled, options->max_length, error));
    BZ_TRY(apply_namespace(compiled, options->namespace_name, error));
    BZ_TRY(apply_per(compiled, options->per, error));
    return apply_calendar(compiled, options, error);
}
