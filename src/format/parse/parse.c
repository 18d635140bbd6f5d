#include "format/parse/parse.h"

#include "base/digits.h"
#include "base/error.h"
#include "format/parse/match.h"
#include "format/print/check.h"

typedef struct parsing {
    const bz_parser *parser;
    bz_slice number;
    bz_reading_visitor *visit;
    void *context;
    bz_value values[BZ_PARAMS_MAX];
    const char *lacks;
    unsigned readings;
    bool wrong_check;
} parsing;

static bizid_status read_hidden(parsing *state, bizid_error *error)
{
    const bz_template *compiled = state->parser->template;
    for (size_t i = compiled->first_hidden; i < compiled->facts.parameter_count; i++) {
        BZ_TRY(bz_value_find(compiled, i, state->parser->hidden, &state->values[i], error));
        if (!state->values[i].text) {
            state->values[i] = (bz_value){.text = ""};
            state->lacks = state->lacks ? state->lacks : compiled->names[i];
        }
    }
    return BIZID_OK;
}

/* Matching checks each field alone. Printing the number again checks what links them: the date, a
 * parameter that is printed twice, and the check digits. */
static bool prints_again(parsing *state, const bz_slice *pieces, const bz_binding *binding,
                         uint64_t shown)
{
    const bz_field *check = state->parser->template->check;
    bz_layout layout;
    memcpy(&layout, &binding->layout, bz_layout_size(&binding->layout));
    layout.scrambled = false;
    bizid_number printed;
    bz_layout_print(&layout, NULL, shown, &printed);

    const char *number = state->number.text;
    if (printed.length != state->number.size) {
        return false;
    }
    if (bz_equal_ignoring_case(printed.text, number, printed.length)) {
        return true;
    }
    if (check) {
        bz_slice digits = pieces[check->place];
        memcpy(printed.text + (digits.text - number), digits.text, digits.size);
        state->wrong_check |= bz_equal_ignoring_case(printed.text, number, printed.length);
    }
    return false;
}

/* A number's pieces, and every hidden value, fit in a counter's name and a number. */
enum { PARAMS_TEXT_SIZE = BZ_COUNTER_NAME_MAX + BIZID_NUMBER_MAX + BZ_PARAMS_MAX };

static void list_params(const parsing *state, const bz_slice *pieces, bizid_pair *params,
                        char text[PARAMS_TEXT_SIZE])
{
    const bz_template *compiled = state->parser->template;
    for (size_t i = 0; i < compiled->facts.parameter_count; i++) {
        bz_slice value = {state->values[i].text, state->values[i].size};
        for (uint64_t rest = compiled->parameter_fields; rest && !value.text; rest &= rest - 1) {
            const bz_field *field = &compiled->fields.at[__builtin_ctzll(rest)];
            value = field->which == i ? pieces[field->place] : value;
        }
        if (value.text && value.size) {
            *params++ = (bizid_pair){compiled->names[i], text};
            text = mempcpy(text, value.text, value.size);
            *text++ = '\0';
        }
    }
    *params = (bizid_pair){NULL, NULL};
}

static bool try_pieces(void *context, const bz_slice *pieces)
{
    parsing *state = context;
    const bz_parser *parser = state->parser;
    const bz_template *compiled = parser->template;
    bz_slice serial = pieces[compiled->serial->place];
    bz_date_clues clues = bz_pieces_clues(compiled->fields, pieces);
    bz_pieces_values(compiled, pieces, state->values);

    bz_reading reading;
    bz_binding *binding = &reading.binding;
    uint64_t shown = 0;
    if (!bz_read_digits(serial.text, serial.size, compiled->serial->which, &shown) ||
        !bz_date_solve(&clues, compiled->fiscal_start, parser->today, &reading.minute) ||
        bz_bind_values(compiled, state->values, pieces, reading.minute, binding, NULL) !=
            BIZID_OK ||
        shown >= binding->end || !prints_again(state, pieces, binding, shown)) {
        return true;
    }
    char params_text[PARAMS_TEXT_SIZE];
    list_params(state, pieces, reading.params, params_text);
    reading.serial = bz_layout_scramble(&binding->layout, parser->scrambler, shown, true);
    reading.precision = bz_finest_unit(compiled->units_told);
    reading.lacks = state->lacks;
    reading.period_guessed = !(compiled->units_told & BZ_BIT(compiled->facts.reset));
    state->readings++;
    return state->visit(state->context, &reading) && state->readings < BZ_READINGS_MAX;
}

bizid_status bz_parse(const bz_parser *parser, const char *number, size_t length,
                      bz_reading_visitor *visit, void *context, bizid_error *error)
{
    const bz_template *compiled = parser->template;
    parsing state = {parser, {number, length}, visit, context, .readings = 0};
    BZ_TRY(read_hidden(&state, error));
    bz_match(compiled->fields, state.number, BZ_MATCH_EXACT, try_pieces, &state);
    if (state.readings) {
        return BIZID_OK;
    }
    if (!error) {
        return state.wrong_check ? BIZID_INVALID : BIZID_NOT_FOUND;
    }
    if (state.wrong_check) {
        return bz_fail(error, BIZID_INVALID,
                       "\"%s\" has a wrong check digit (%s); look for a mistyped character",
                       bz_excerpt_of(number, length).text,
                       bz_check_scheme_at(compiled->check->which)->name);
    }
    return bz_fail(error, BIZID_NOT_FOUND, "\"%s\" is not a number that %s prints",
                   bz_excerpt_of(number, length).text, BZ_SHOWN(compiled->facts.text));
}
