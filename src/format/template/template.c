#include "format/template/template.h"

#include "base/error.h"
#include "format/overlap/overlap.h"
#include "format/print/check.h"
#include "format/print/name_text.h"
#include "format/template/syntax.h"
#include "format/template/template_options.h"

static bz_slice keep_text(bz_template *compiled, const char *text, size_t size)
{
    return (bz_slice){g_string_chunk_insert_len(compiled->strings, text, (gssize)size), size};
}

static void name_fields(bz_template *compiled)
{
    for (size_t i = 0; i < compiled->fields.count; i++) {
        bz_field *field = &compiled->fields.at[i];
        if (field->kind == BZ_FIELD_LITERAL) {
            char escaped[2 * BZ_TEMPLATE_MAX];
            size_t size = (size_t)(bz_name_escape(escaped, field->text) - escaped);
            field->name_text = keep_text(compiled, escaped, size);
        }
        compiled->name_bytes += field->name_text.size;
        if (bz_field_takes_parameter(field)) {
            compiled->parameter_fields |= UINT64_C(1) << i;
        }
    }
}

static void name_scope(bz_template *compiled)
{
    const bz_template_facts *facts = &compiled->facts;
    g_autoptr(GString) scope = g_string_new("");
    if (*facts->namespace_name) {
        g_string_printf(scope, "|@%s", facts->namespace_name);
    }
    compiled->name_namespace = keep_text(compiled, scope->str, scope->len);
    for (size_t i = compiled->first_hidden; i < facts->parameter_count; i++) {
        g_string_append_printf(scope, "|%s=", compiled->names[i]);
    }
    size_t calendar = scope->len;
    if (compiled->units_used & BZ_BIT(BZ_FISCAL_YEAR)) {
        g_string_append_printf(scope, "|from %02d-%02d", compiled->fiscal_start.month,
                               compiled->fiscal_start.day);
    }
    if (facts->reset != BZ_NEVER) {
        g_string_append_printf(scope, "|%s", bz_unit_name(facts->reset));
    }
    compiled->name_calendar = keep_text(compiled, scope->str + calendar, scope->len - calendar);
    compiled->scope = keep_text(compiled, scope->str, scope->len).text;
    compiled->name_bytes += strlen("\\") + scope->len + strlen("|") + BZ_DATE_TEXT_SIZE;
}

static void build_skeleton(bz_template *compiled)
{
    bz_fields *skeleton = &compiled->skeleton;
    skeleton->at = g_new(bz_field, compiled->fields.count);
    for (size_t i = 0; i < compiled->fields.count; i++) {
        bz_field field = compiled->fields.at[i];
        if (field.kind == BZ_FIELD_DATE || field.kind == BZ_FIELD_SERIAL) {
            const char placeholder[] = {(char)(field.kind == BZ_FIELD_DATE
                                                   ? bz_skeleton_placeholder(field.which)
                                                   : BZ_SKELETON_SERIAL)};
            field.kind = BZ_FIELD_LITERAL;
            field.text = keep_text(compiled, placeholder, 1);
            field.shortest = field.longest = 1;
        }
        if (field.kind != BZ_FIELD_TAIL && field.kind != BZ_FIELD_CHECK) {
            skeleton->at[skeleton->count++] = field;
        }
        compiled->facts.spread |= field.kind == BZ_FIELD_PARAM || field.kind == BZ_FIELD_SHARD;
        compiled->facts.has_tail |= field.kind == BZ_FIELD_TAIL;
        compiled->facts.has_shard |= field.kind == BZ_FIELD_SHARD;
    }
    compiled->facts.spread |= compiled->first_hidden < compiled->facts.parameter_count;
}

static void spell_field(const bz_template *compiled, const bz_field *field, GString *out)
{
    switch (field->kind) {
    case BZ_FIELD_LITERAL:
        for (const char *at = field->text.text; *at; at++) {
            const char doubled[] = {*at, *at};
            g_string_append_len(out, doubled, *at == '{' || *at == '}' ? 2 : 1);
        }
        break;
    case BZ_FIELD_SERIAL:
        g_string_append_printf(out, "{seq:base%u%s}", field->which,
                               compiled->facts.scrambled ? ":scramble" : "");
        break;
    case BZ_FIELD_DATE:
        g_string_append(out, field->name_text.text);
        break;
    case BZ_FIELD_PARAM:
        g_string_append_printf(out, "{%s:%u}", compiled->names[field->which],
                               compiled->parameters[field->which].width);
        break;
    case BZ_FIELD_TAIL:
        g_string_append_printf(out, "{%s:tail%u}", compiled->names[field->which], field->longest);
        break;
    case BZ_FIELD_SHARD:
        g_string_append_printf(out, "{%s:shard%u}", compiled->names[field->which], field->most + 1);
        break;
    case BZ_FIELD_CHECK:
        g_string_append_printf(out, "{check:%s}", bz_check_scheme_at(field->which)->name);
        break;
    }
}

static void spell_canonically(bz_template *compiled)
{
    g_autoptr(GString) out = g_string_new("");
    for (size_t i = 0; i < compiled->fields.count; i++) {
        spell_field(compiled, &compiled->fields.at[i], out);
    }
    g_string_append_printf(out, "{options %s%s}", compiled->scope,
                           compiled->allow_repeats ? "|repeats" : "");
    compiled->shape = keep_text(compiled, out->str, out->len).text;
    g_string_append_printf(out, "{width %u}", compiled->facts.width);
    compiled->facts.canonical = keep_text(compiled, out->str, out->len).text;
}

static void choose_samples(bz_template *compiled)
{
    for (size_t i = 0; i < compiled->facts.parameter_count; i++) {
        const bz_parameter *parameter = &compiled->parameters[i];
        /* One character is all that a tight --max-length is sure to leave room for. */
        size_t free_length = compiled->max_length < compiled->text_fingerprint.longest ? 1 : 3;
        size_t length = parameter->width ? parameter->width : free_length;
        char sample[BZ_PARAM_LENGTH_MAX];
        memset(sample, '0', length);
        sample[length - 1] = '1';
        sample[0] = 'A';
        bool derived = !parameter->printed && i < compiled->first_hidden;
        compiled->samples[i] = (bizid_pair){
            compiled->names[i], derived ? "1234" : keep_text(compiled, sample, length).text};
    }
}

bizid_status bz_template_load(const char *text, const bz_template_options *options,
                              bz_template **result, bizid_error *error)
{
    static const bz_template_options defaults;
    g_autoptr(bz_template) compiled = g_new0(bz_template, 1);
    *result = NULL;
    compiled->strings = g_string_chunk_new(256);
    compiled->facts.text = g_string_chunk_insert(compiled->strings, text);
    compiled->facts.parameters = compiled->names;
    compiled->facts.samples = compiled->samples;
    BZ_TRY(bz_syntax_read(compiled, error));
    BZ_TRY(bz_template_apply_options(compiled, options ? options : &defaults, error));

    name_fields(compiled);
    name_scope(compiled);
    build_skeleton(compiled);
    spell_canonically(compiled);
    bz_fingerprint_take(&compiled->text_fingerprint, compiled->fields);
    bz_fingerprint_take(&compiled->skeleton_fingerprint, compiled->skeleton);
    choose_samples(compiled);
    *result = g_steal_pointer(&compiled);
    return BIZID_OK;
}

/* A template that can be read in two ways has at least one. */
static const bz_field *first_free_parameter(const bz_template *compiled)
{
    for (size_t i = 0; i < compiled->fields.count; i++) {
        const bz_field *field = &compiled->fields.at[i];
        if (field->kind == BZ_FIELD_PARAM && field->shortest != field->longest) {
            return field;
        }
    }
    return NULL;
}

bizid_status bz_template_compile(const char *text, const bz_template_options *options,
                                 bz_template **result, bizid_error *error)
{
    BZ_TRY(bz_template_load(text, options, result, error));
    char example[BIZID_NUMBER_MAX + 1];
    const bz_field *loose = first_free_parameter(*result);
    if (!loose || (*result)->allow_repeats || !bz_overlaps_itself(*result, example)) {
        return BIZID_OK;
    }
    g_autoptr(bz_template) refused = g_steal_pointer(result);
    const char *name = refused->names[loose->which];
    return bz_fail_at(refused, loose->source, error,
                      "the template could print the same number twice, such as %s, because "
                      "nothing shows where {%s} ends. Give it a width, as in {%s:4}%s; or use "
                      "--allow-repeats if repeats are wanted",
                      example, name, name,
                      refused->facts.width ? "" : ", or give the serial one, as in {seq:5}");
}

void bz_template_free(bz_template *compiled)
{
    if (compiled) {
        g_string_chunk_free(compiled->strings);
        g_free(compiled->fields.at);
        g_free(compiled->skeleton.at);
        g_free(compiled);
    }
}

const bz_template_facts *bz_template_describe(const bz_template *compiled)
{
    return &compiled->facts;
}

bool bz_template_widens(const bz_template *compiled, const bz_template *wider)
{
    unsigned width = compiled->facts.width;
    return width && (wider->facts.width > width || wider->facts.width == 0) &&
           strcmp(compiled->shape, wider->shape) == 0;
}

char *bz_template_widened_text(const bz_template *compiled)
{
    const bz_template_facts *facts = &compiled->facts;
    const bz_field *serial = compiled->serial;
    bool fixed = compiled->check && bz_check_scheme_at(compiled->check->which)->serial_width;
    if (facts->width == 0 || facts->end > INT64_MAX || fixed) {
        return NULL;
    }
    const char *base = serial->which == 10 ? "" : serial->which == 32 ? ":base32" : ":base36";
    return g_strdup_printf("%.*s{seq:%u%s%s}%s", (int)(serial->source.text - facts->text),
                           facts->text, facts->width + 1, base, facts->scrambled ? ":scramble" : "",
                           serial->source.text + serial->source.size);
}

bz_minute bz_template_period_end(const bz_template *compiled, bz_minute minute)
{
    return bz_period_end(compiled->facts.reset, compiled->fiscal_start, minute);
}

int64_t bz_template_next_change(const bz_template *compiled, bz_zone *zone, int64_t now_ms)
{
    bz_minute minute = 0;
    if (compiled->facts.finest == BZ_NEVER) {
        return INT64_MAX;
    }
    if (bz_zone_minute(zone, now_ms, &minute, NULL) != BIZID_OK) {
        return now_ms; /* a clock so wrong gives no date to keep */
    }
    bz_minute first = 0;
    bz_minute end = BZ_MINUTE_END;
    for (bz_unit unit = BZ_YEAR; unit < BZ_UNITS; unit++) {
        if (compiled->units_used & BZ_BIT(unit)) {
            first = MAX(first, bz_period_start(unit, compiled->fiscal_start, minute));
            end = MIN(end, bz_period_end(unit, compiled->fiscal_start, minute));
        }
    }
    return bz_zone_leaves(zone, now_ms, first, end);
}
