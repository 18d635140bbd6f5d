#include "format/template/syntax.h"

#include "base/digits.h"
#include "base/error.h"
#include "base/typed.h"
#include "format/print/check.h"
#include "format/template/date_syntax.h"

enum {
    NAME_LENGTH_MAX = 32,
    FREE_FIELDS_MAX = 8,
    LINKED_FREE_FIELDS_MAX = 2,
    SHARDS_MAX = 1000000
};

typedef struct reader {
    bz_template *compiled;
    bizid_error *error;
    bz_field fields[BZ_FIELDS_MAX];
    size_t count;
    GString *literal; /* not yet made a field */
    bz_slice place;   /* the field being read, with its braces */
    bool after_hour;
} reader;

#define REFUSE(in, ...) bz_fail_at((in)->compiled, (in)->place, (in)->error, __VA_ARGS__)

static size_t count_columns(const char *text, const char *end)
{
    size_t count = 0;
    for (; text < end; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        count += g_unichar_iswide(character) ? 2 : !g_unichar_iszerowidth(character);
    }
    return count;
}

bizid_status bz_fail_at(const bz_template *compiled, bz_slice place, bizid_error *error,
                        const char *format, ...)
{
    enum { CONTEXT = 100 };
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const char *shown = compiled->facts.text;
    while (place.text - shown > CONTEXT) {
        shown = g_utf8_next_char(shown);
    }
    size_t width = count_columns(place.text, place.text + place.size);
    g_autofree char *carets = g_strnfill(CLAMP(width, 1, CONTEXT), '^');
    return bz_fail(error, BIZID_INVALID, "%s\n  %.*s\n  %*s%s", message, 3 * CONTEXT, shown,
                   (int)count_columns(shown, place.text), "", carets);
}

static bizid_status append_field(reader *in, bz_field field)
{
    if (in->count == BZ_FIELDS_MAX) {
        return REFUSE(in, "the template has more than %d fields and pieces of text; shorten it",
                      BZ_FIELDS_MAX);
    }
    field.place = (unsigned)in->count;
    field.source = in->place;
    in->fields[in->count++] = field;
    return BIZID_OK;
}

static bizid_status end_literal(reader *in)
{
    if (in->literal->len == 0) {
        return BIZID_OK;
    }
    const char *text = g_string_chunk_insert(in->compiled->strings, in->literal->str);
    unsigned length = (unsigned)g_utf8_strlen(text, -1);
    g_string_truncate(in->literal, 0);
    return append_field(in, (bz_field){.kind = BZ_FIELD_LITERAL,
                                       .shortest = length,
                                       .longest = length,
                                       .text = {text, strlen(text)}});
}

static bizid_status add_field(reader *in, bz_field field)
{
    BZ_TRY(end_literal(in));
    return append_field(in, field);
}

static const bz_field *find_kind(const bz_field *fields, size_t count, bz_field_kind kind)
{
    for (size_t i = 0; i < count; i++) {
        if (fields[i].kind == kind) {
            return &fields[i];
        }
    }
    return NULL;
}

static bool is_word(const char *text, const char *word)
{
    return g_ascii_strcasecmp(text, word) == 0;
}

static bool read_count(const char *text, unsigned least, unsigned most, unsigned *count)
{
    uint64_t value = 0;
    bool fits = bz_read_digits(text, strlen(text), 10, &value) && value >= least && value <= most;
    *count = (unsigned)value;
    return fits;
}

static bizid_status read_serial_option(reader *in, const char *option, unsigned *radix)
{
    static const char *const options[] = {"base32", "base36", "scramble", NULL};
    bz_template_facts *facts = &in->compiled->facts;
    if (is_word(option, "scramble") && !facts->scrambled) {
        facts->scrambled = true;
    } else if ((is_word(option, "base32") || is_word(option, "base36")) && *radix == 10) {
        *radix = is_word(option, "base32") ? 32 : 36;
    } else if (facts->width || !read_count(option, 1, BZ_SERIAL_WIDTH_MAX, &facts->width)) {
        const char *nearest = bz_nearest_word(option, options);
        if (nearest && !is_word(option, nearest)) {
            return REFUSE(in, "the serial has no option \"%s\"; did you mean %s?", option, nearest);
        }
        return REFUSE(in,
                      "the serial cannot take \"%s\"; it takes one width from 1 to %d, base32 or "
                      "base36, and scramble, as in {seq:5} or {seq:5:base36}",
                      BZ_SHOWN(option), BZ_SERIAL_WIDTH_MAX);
    }
    return BIZID_OK;
}

static bizid_status read_serial(reader *in, char **options)
{
    if (find_kind(in->fields, in->count, BZ_FIELD_SERIAL)) {
        return REFUSE(in, "a template has exactly one serial; take this second one out");
    }
    const bz_template_facts *facts = &in->compiled->facts;
    unsigned radix = 10;
    for (; *options; options++) {
        BZ_TRY(read_serial_option(in, *options, &radix));
    }
    unsigned widest = bz_count_digits(radix, UINT64_MAX) - 1;
    if (facts->scrambled && (facts->width == 0 || facts->width > widest)) {
        return REFUSE(in, "a scrambled serial needs a width from 1 to %u, as in {seq:8:scramble}",
                      widest);
    }
    unsigned longest = facts->width ? facts->width : bz_count_digits(radix, INT64_MAX);
    return add_field(in, (bz_field){.kind = BZ_FIELD_SERIAL,
                                    .which = radix,
                                    .shortest = MAX(facts->width, 1),
                                    .longest = longest,
                                    .name_text = {"#", 1}});
}

static bizid_status read_check(reader *in, char **options)
{
    if (find_kind(in->fields, in->count, BZ_FIELD_CHECK)) {
        return REFUSE(in, "a template has at most one check field; take this second one out");
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const bz_check_scheme *scheme = NULL;
    for (unsigned number = 1; (scheme = bz_check_scheme_at(number)); number++) {
        if (options[0] && !options[1] && is_word(options[0], scheme->name)) {
            return add_field(in, (bz_field){.kind = BZ_FIELD_CHECK,
                                            .which = number,
                                            .shortest = scheme->width,
                                            .longest = scheme->width,
                                            .most = scheme->most});
        }
        g_ptr_array_add(names, (char *)scheme->name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
    const char *nearest = bz_nearest_word(options[0] ? options[0] : "", (void *)names->pdata);
    return REFUSE(in, "a check field names one scheme of %s; did you mean {check:%s}?", all,
                  nearest ? nearest : "luhn");
}

const char *bz_parameter_name_fault(const char *name)
{
    if (is_word(name, "date")) {
        return "it is reserved; print the date with {yyyyMMdd}, and give it with --date";
    }
    if (is_word(name, "count") || is_word(name, "key") || is_word(name, "seq")) {
        return "it is reserved; the serial is {seq:5}, and a parameter needs another name";
    }
    bool fits = *name && g_utf8_validate(name, -1, NULL) &&
                g_utf8_strlen(name, -1) <= NAME_LENGTH_MAX && !g_ascii_isdigit(*name) &&
                *name != '-';
    for (const char *at = name; fits && *at; at = g_utf8_next_char(at)) {
        fits = g_unichar_isalnum(g_utf8_get_char(at)) || *at == '_' || *at == '-';
    }
    return fits ? NULL
                : "a name is up to 32 letters, digits, _ and -, and begins with a letter, as in "
                  "{shop} or {shop:7}";
}

static bizid_status find_parameter(reader *in, const char *name, unsigned *index)
{
    bz_template *compiled = in->compiled;
    const char *fault = bz_parameter_name_fault(name);
    if (fault) {
        return REFUSE(in, "\"%s\" cannot be a parameter: %s", BZ_SHOWN(name), fault);
    }
    for (*index = 0; compiled->names[*index]; ++*index) {
        if (strcmp(compiled->names[*index], name) == 0) {
            return BIZID_OK;
        }
    }
    if (*index == BZ_PARAMS_MAX) {
        return REFUSE(in, "the template has more than %d parameters; join some", BZ_PARAMS_MAX);
    }
    compiled->names[compiled->facts.parameter_count++] =
        g_string_chunk_insert(compiled->strings, name);
    return BIZID_OK;
}

static bool read_derived(const char *option, bz_field *field)
{
    unsigned count = 0;
    if (g_ascii_strncasecmp(option, "tail", 4) == 0 &&
        read_count(option + 4, 1, BZ_PARAM_LENGTH_MAX, &count)) {
        field->kind = BZ_FIELD_TAIL;
        field->shortest = field->longest = count;
    } else if (g_ascii_strncasecmp(option, "shard", 5) == 0 &&
               read_count(option + 5, 2, SHARDS_MAX, &count)) {
        field->kind = BZ_FIELD_SHARD;
        field->most = count - 1;
        field->shortest = field->longest = bz_count_digits(10, field->most);
    }
    return field->kind != BZ_FIELD_PARAM;
}

static bizid_status refuse_parameter_option(reader *in, const char *name)
{
    static const char *const keywords[] = {"seq", "check", "fy", "weekyear", NULL};
    const char *keyword = strlen(name) > 2 ? bz_nearest_word(name, keywords) : NULL;
    if (keyword) {
        return REFUSE(in, "there is no field \"%s\"; did you mean %s?", name, keyword);
    }
    return REFUSE(in,
                  "a parameter takes a width from 1 to %d, a tail or a shard count from 2 to %d: "
                  "{%s:7}, {%s:tail4} or {%s:shard10}",
                  BZ_PARAM_LENGTH_MAX, SHARDS_MAX, name, name, name);
}

static bizid_status read_parameter(reader *in, const char *name, char **options)
{
    bz_field field = {.kind = BZ_FIELD_PARAM};
    BZ_TRY(find_parameter(in, name, &field.which));
    unsigned width = 0;
    if (options[0] && (options[1] || !(read_derived(options[0], &field) ||
                                       read_count(options[0], 1, BZ_PARAM_LENGTH_MAX, &width)))) {
        return refuse_parameter_option(in, name);
    }
    if (field.kind == BZ_FIELD_PARAM) {
        bz_parameter *parameter = &in->compiled->parameters[field.which];
        if (parameter->printed && parameter->width != width) {
            return REFUSE(in, "\"%s\" has another width earlier on; give both the same", name);
        }
        *parameter = (bz_parameter){.width = width, .printed = true};
        field.shortest = MAX(width, 1);
        field.longest = width ? width : BZ_PARAM_LENGTH_MAX;
    }
    return add_field(in, field);
}

static bizid_status add_date(reader *in, const bz_date_token *tokens, size_t count)
{
    for (const bz_date_token *token = tokens; token < tokens + count; token++) {
        if (token->separator.size) {
            g_string_append_len(in->literal, token->separator.text, (gssize)token->separator.size);
        } else {
            BZ_TRY(add_field(in, bz_date_field(token->part)));
            in->compiled->parts |= BZ_BIT(token->part);
            in->after_hour = token->part == BZ_PART_HOUR;
        }
    }
    return BIZID_OK;
}

static bizid_status read_field(reader *in)
{
    g_autofree char *body = g_strstrip(g_strndup(in->place.text + 1, in->place.size - 2));
    g_auto(GStrv) words = g_strsplit(body, ":", -1);
    if (!words[0]) {
        return REFUSE(in,
                      "a field is empty; name it, as in {seq:5}, or write {{}} to print braces");
    }
    bz_date_token tokens[BZ_FIELDS_MAX];
    size_t count = bz_date_tokens(body, in->after_hour, tokens);
    if (count) {
        return add_date(in, tokens, count);
    }
    g_autofree char *advice = bz_date_advice(body);
    if (advice) {
        return REFUSE(in, "{%s} is not a date field: %s", BZ_SHOWN(body), advice);
    }
    for (char **word = words; *word; word++) {
        g_strstrip(*word);
    }
    if (is_word(words[0], "seq")) {
        return read_serial(in, words + 1);
    }
    return is_word(words[0], "check") ? read_check(in, words + 1)
                                      : read_parameter(in, words[0], words + 1);
}

static bizid_status read_text(reader *in)
{
    for (const char *at = in->compiled->facts.text; *at; at += in->place.size) {
        bool is_brace = *at == '{' || *at == '}';
        in->place = (bz_slice){at, is_brace && at[1] == at[0] ? 2 : 1};
        if (!is_brace || in->place.size == 2) {
            g_string_append_c(in->literal, *at);
            continue;
        }
        if (*at == '}') {
            return REFUSE(in, "this } closes no field; add a { before the field's name, or write "
                              "}} to print a brace");
        }
        in->place.size += strcspn(at + 1, "{}");
        if (at[in->place.size] != '}') {
            return REFUSE(in, "this field is not closed; add a }, or write {{ to print a brace");
        }
        in->place.size++;
        BZ_TRY(read_field(in));
    }
    return end_literal(in);
}

static bool resembles_serial(const char *name)
{
    static const char *const words[] = {"seq", "serial", "sequence", "counter", "number", NULL};
    return bz_nearest_word(name, words) || g_ascii_strncasecmp(name, "seq", 3) == 0;
}

static bizid_status refuse_without_serial(reader *in)
{
    const bz_template *compiled = in->compiled;
    for (const bz_field *field = in->fields; field < in->fields + in->count; field++) {
        if (field->kind == BZ_FIELD_PARAM && resembles_serial(compiled->names[field->which])) {
            unsigned width = compiled->parameters[field->which].width;
            in->place = field->source;
            return REFUSE(in, "the template has no serial; did you mean {seq:%u}?",
                          width ? width : 5);
        }
    }
    in->place = (bz_slice){strchr(compiled->facts.text, '\0'), 0};
    return REFUSE(in, "the template has no serial; add one, such as {seq:5}");
}

static bizid_status check_placement(const bz_template *compiled, bizid_error *error)
{
    const bz_field *check = compiled->check;
    const bz_check_scheme *scheme = bz_check_scheme_at(check->which);
    bool follows = check > compiled->serial;
    if (scheme->scope != BZ_CHECKS_SERIAL && follows != (scheme->scope == BZ_CHECKS_BEFORE)) {
        return bz_fail_at(compiled, check->source, error,
                          "{check:%s} would not cover the serial here; move it %s the serial",
                          scheme->name, follows ? "before" : "after");
    }
    if (scheme->scope == BZ_CHECKS_SERIAL && compiled->serial->which != 10) {
        return bz_fail_at(compiled, check->source, error,
                          "{check:%s} needs a decimal serial; {check:mod97} takes letters too",
                          scheme->name);
    }
    if (scheme->serial_width && scheme->serial_width != compiled->facts.width) {
        return bz_fail_at(compiled, compiled->serial->source, error,
                          "{check:%s} is defined for a serial of %u digits; write {seq:%u}",
                          scheme->name, scheme->serial_width, scheme->serial_width);
    }
    return BIZID_OK;
}

static bool reuses_a_printed_parameter(const reader *in)
{
    unsigned used = 0;
    for (const bz_field *field = in->fields; field < in->fields + in->count; field++) {
        if (bz_field_takes_parameter(field) && in->compiled->parameters[field->which].printed) {
            if (used & BZ_BIT(field->which)) {
                return true;
            }
            used |= BZ_BIT(field->which);
        }
    }
    return false;
}

/* The overlap search takes time in the square of their number. Where fields must agree with each
 * other, parsing has to try every way of cutting them. */
static bizid_status limit_free_fields(reader *in)
{
    bool linked = reuses_a_printed_parameter(in);
    int most = linked ? LINKED_FREE_FIELDS_MAX : FREE_FIELDS_MAX;
    int count = 0;
    for (const bz_field *field = in->fields; field < in->fields + in->count; field++) {
        count += field->kind == BZ_FIELD_PARAM && field->shortest != field->longest;
        if (count > most) {
            in->place = field->source;
            return REFUSE(in, "at most %d fields can be of free length%s; give this one a width",
                          most, linked ? " where a parameter is printed twice" : "");
        }
    }
    return BIZID_OK;
}

static bizid_status check_characters(const char *text, bizid_error *error)
{
    if (strlen(text) > BZ_TEMPLATE_MAX) {
        return bz_fail(error, BIZID_INVALID, "template \"%s\" is over %d bytes; shorten it",
                       BZ_SHOWN(text), BZ_TEMPLATE_MAX);
    }
    for (size_t at = 0, size = strlen(text); at < size;) {
        size_t step = text[at] == ' ' ? 1 : bz_visible_size(text + at, size - at);
        if (step == 0) {
            return bz_fail(error, BIZID_INVALID,
                           "template \"%s\" has a control character, an invisible one or text "
                           "that is not UTF-8 at byte %zu; take it out",
                           BZ_SHOWN(text), at + 1);
        }
        at += step;
    }
    return BIZID_OK;
}

bizid_status bz_syntax_read(bz_template *compiled, bizid_error *error)
{
    BZ_TRY(check_characters(compiled->facts.text, error));
    g_autoptr(GString) literal = g_string_new("");
    reader in = {.compiled = compiled, .error = error, .literal = literal};
    BZ_TRY(read_text(&in));
    BZ_TRY(limit_free_fields(&in));

    compiled->fields = (bz_fields){g_memdup2(in.fields, in.count * sizeof *in.fields), in.count};
    compiled->serial = find_kind(compiled->fields.at, in.count, BZ_FIELD_SERIAL);
    compiled->check = find_kind(compiled->fields.at, in.count, BZ_FIELD_CHECK);
    if (!compiled->serial) {
        return refuse_without_serial(&in);
    }
    return compiled->check ? check_placement(compiled, error) : BIZID_OK;
}
