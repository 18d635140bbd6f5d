/* The keys of INCR recipes, read as counters. */
#include "base/error.h"
#include "format/parse/match.h"
#include "format/parse/parse.h"

/* The ways in which a key may end, from the most telling to the least. */
typedef struct ending {
    bool literals;   /* the text before the serial; otherwise the fields on both sides of it */
    bool parameters; /* otherwise they must be among the hidden values */
    bool usual_date; /* as yyyyMMdd, down to the reset, whatever the template prints */
} ending;

static const ending endings[] = {
    {.literals = true, .parameters = true},
    {.parameters = true},
    {.parameters = true, .usual_date = true},
    {.parameters = false},
    {.usual_date = true},
};

typedef struct key_reading {
    const bz_parser *parser;
    bz_value hidden[BZ_PARAMS_MAX];
    bz_field fields[BZ_FIELDS_MAX];
    size_t count;
    bz_binding *binding;
    bool found;
} key_reading;

/* Its parts take the places that the template leaves free. */
static void add_usual_date(key_reading *state)
{
    static const bz_date_part parts[] = {BZ_PART_YEAR, BZ_PART_MONTH, BZ_PART_DAY, BZ_PART_HOUR,
                                         BZ_PART_MINUTE};
    const bz_template *compiled = state->parser->template;
    size_t place = compiled->fields.count;
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && place < BZ_FIELDS_MAX; i++) {
        if (bz_date_parts[parts[i]].unit <= compiled->facts.reset) {
            state->fields[state->count] = bz_date_field(parts[i]);
            state->fields[state->count++].place = (unsigned)place++;
        }
    }
}

static void list_fields(key_reading *state, ending style)
{
    const bz_template *compiled = state->parser->template;
    size_t end = style.literals ? compiled->serial->place : compiled->fields.count;
    state->count = 0;
    for (const bz_field *field = compiled->fields.at; field < compiled->fields.at + end; field++) {
        bool is_parameter = field->kind == BZ_FIELD_PARAM || field->kind == BZ_FIELD_SHARD;
        if (style.literals || (is_parameter && style.parameters) ||
            (field->kind == BZ_FIELD_DATE && !style.usual_date)) {
            state->fields[state->count++] = *field;
        }
    }
    if (style.usual_date) {
        add_usual_date(state);
    }
}

static bool names_a_counter(const bz_template *compiled, const bz_value *values,
                            const bz_slice *pieces, unsigned parts)
{
    for (size_t i = 0; i < compiled->skeleton.count; i++) {
        const bz_field *field = &compiled->skeleton.at[i];
        if (field->kind != BZ_FIELD_LITERAL && !pieces[field->place].text &&
            !values[field->which].text) {
            return false;
        }
    }
    return bz_units_told(parts, compiled->fiscal_start) & BZ_BIT(compiled->facts.reset);
}

static bool try_pieces(void *context, const bz_slice *pieces)
{
    key_reading *state = context;
    const bz_template *compiled = state->parser->template;
    bz_value values[BZ_PARAMS_MAX];
    memcpy(values, state->hidden, sizeof values);
    bz_pieces_values(compiled, pieces, values);
    for (size_t i = 0; i < compiled->facts.parameter_count; i++) {
        const bz_value *given = &state->hidden[i];
        if (given->text && (given->size != values[i].size ||
                            !bz_equal_ignoring_case(given->text, values[i].text, given->size))) {
            return true;
        }
    }
    bz_date_clues clues = bz_pieces_clues((bz_fields){state->fields, state->count}, pieces);
    bz_minute minute = 0;
    state->found =
        names_a_counter(compiled, values, pieces, clues.parts) &&
        bz_date_solve(&clues, compiled->fiscal_start, state->parser->today, &minute) &&
        bz_bind_values(compiled, values, pieces, minute, state->binding, NULL) == BIZID_OK;
    return !state->found;
}

static bool may_begin_at(const key_reading *state, const char *key, const char *start)
{
    const bz_field *first = &state->fields[0];
    if (state->count == 0 || first->kind == BZ_FIELD_LITERAL) {
        return true;
    }
    if (first->kind != BZ_FIELD_PARAM) {
        return start == key || bz_is_key_separator(start[-1]);
    }
    /* The key's prefix must not be taken for a parameter, which may hold separators itself. */
    if (strchr(key, ':')) {
        return start > key && start[-1] == ':';
    }
    return start == key || (first->shortest == first->longest && bz_is_key_separator(start[-1]) &&
                            strcspn(start, BZ_KEY_SEPARATORS) >= first->longest);
}

/* The longest end comes first, since a parameter may well hold the literal that precedes it. */
static void match_end(key_reading *state, const char *key, bz_match_style style)
{
    const char *end = key + strlen(key);
    const char *earliest = end - MIN(end - key, BIZID_NUMBER_MAX);
    for (const char *start = earliest; start <= end && !state->found; start++) {
        if (may_begin_at(state, key, start)) {
            bz_match((bz_fields){state->fields, state->count},
                     (bz_slice){start, (size_t)(end - start)}, style, try_pieces, state);
        }
    }
}

bizid_status bz_parse_key(const bz_parser *parser, const char *key, bz_binding *binding,
                          bizid_error *error)
{
    const bz_template *compiled = parser->template;
    key_reading state = {.parser = parser, .binding = binding};
    for (size_t i = 0; i < compiled->facts.parameter_count; i++) {
        BZ_TRY(bz_value_find(compiled, i, parser->hidden, &state.hidden[i], error));
        if (i >= compiled->first_hidden && !state.hidden[i].text) {
            return bz_fail(error, BIZID_INVALID, "keys do not tell the parameter \"%s\"; give it",
                           compiled->names[i]);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(endings) && !state.found; i++) {
        list_fields(&state, endings[i]);
        match_end(&state, key, endings[i].literals ? BZ_MATCH_KEY : BZ_MATCH_SPACED_KEY);
    }
    if (!state.found) {
        return bz_fail(error, BIZID_NOT_FOUND,
                       "key \"%s\" ends neither with the text before the serial of %s nor with its "
                       "parameters and date",
                       BZ_SHOWN(key), BZ_SHOWN(compiled->facts.text));
    }
    return BIZID_OK;
}
