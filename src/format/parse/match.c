/* Matching goes from left to right and backtracks: a field tries each length that it can have, and
 * the fields after it try the rest of the text. A field and a position that led to no match are
 * remembered as a dead end, and not tried again. Each piece is checked on its own, so 31 February
 * matches, and the visitor must check what links the fields. */
#include "format/parse/match.h"

#include "base/digits.h"

/* Only parameters of free length that stand side by side can be cut in so many ways. */
enum { MATCHES_MAX = 2048, POSITION_WORDS = (BIZID_NUMBER_MAX + 1) / 64 };

typedef struct matcher {
    bz_fields fields;
    bz_slice text;
    bz_match_style style;
    bz_match_visitor *visit;
    void *context;
    unsigned matches;
    bool stopped;
    bz_slice pieces[BZ_FIELDS_MAX];
    uint64_t dead_ends[BZ_FIELDS_MAX][POSITION_WORDS];
} matcher;

bool bz_is_key_separator(char c)
{
    return c && strchr(BZ_KEY_SEPARATORS, c);
}

static void match_from(matcher *state, size_t index, size_t at);

static void take_piece(matcher *state, size_t index, size_t at, size_t size)
{
    state->pieces[state->fields.at[index].place] = (bz_slice){state->text.text + at, size};
    match_from(state, index + 1, at + size);
}

/* The bytes in the next character, if the field can print it; otherwise 0. */
static size_t character_size(const matcher *state, const bz_field *field, size_t at)
{
    const char *text = state->text.text + at;
    if (at == state->text.size) {
        return 0;
    }
    if (field->kind == BZ_FIELD_SERIAL) {
        return bz_digit_value(field->which, *text) >= 0;
    }
    return state->style != BZ_MATCH_EXACT && *text == ':'
               ? 0
               : bz_visible_size(text, state->text.size - at);
}

static void match_run(matcher *state, size_t index, size_t at)
{
    const bz_field *field = &state->fields.at[index];
    const char *text = state->text.text + at;
    size_t size = 0;
    for (unsigned length = 1; length <= field->longest && !state->stopped; length++) {
        size_t step = character_size(state, field, at + size);
        if (step == 0) {
            return;
        }
        size += step;
        bool ragged = state->style != BZ_MATCH_EXACT &&
                      (bz_is_key_separator(text[0]) || bz_is_key_separator(text[size - 1]));
        if (length >= field->shortest && !ragged) {
            take_piece(state, index, at, size);
        }
        if (field->kind == BZ_FIELD_SERIAL && field->shortest != field->longest && *text == '0') {
            return;
        }
    }
}

static void match_field(matcher *state, size_t index, size_t at)
{
    const bz_field *field = &state->fields.at[index];
    const char *text = state->text.text + at;
    size_t left = state->text.size - at;
    uint64_t value = 0;
    if (field->kind == BZ_FIELD_LITERAL) {
        if (field->text.size <= left &&
            bz_equal_ignoring_case(text, field->text.text, field->text.size)) {
            take_piece(state, index, at, field->text.size);
        }
    } else if (!bz_field_is_range(field)) {
        match_run(state, index, at);
    } else if (field->longest <= left && bz_read_digits(text, field->longest, 10, &value)) {
        /* Any check digits will do, so that wrong ones can be reported as such. */
        if (field->kind == BZ_FIELD_CHECK || (value >= field->least && value <= field->most)) {
            take_piece(state, index, at, field->longest);
        }
    }
}

static void match_from(matcher *state, size_t index, size_t at)
{
    if (state->stopped) {
        return;
    }
    if (index == state->fields.count) {
        if (at == state->text.size) {
            state->stopped =
                ++state->matches > MATCHES_MAX || !state->visit(state->context, state->pieces);
        }
        return;
    }
    uint64_t *dead_ends = &state->dead_ends[index][at / 64];
    uint64_t bit = UINT64_C(1) << at % 64;
    if (*dead_ends & bit) {
        return;
    }
    unsigned matches_before = state->matches;
    match_field(state, index, at);
    if (state->style == BZ_MATCH_SPACED_KEY && index > 0 && at < state->text.size &&
        bz_is_key_separator(state->text.text[at])) {
        match_field(state, index, at + 1);
    }
    if (state->matches == matches_before) {
        *dead_ends |= bit;
    }
}

void bz_match(bz_fields fields, bz_slice text, bz_match_style style, bz_match_visitor *visit,
              void *context)
{
    if (text.size > BIZID_NUMBER_MAX) {
        return;
    }
    matcher state = {
        .fields = fields, .text = text, .style = style, .visit = visit, .context = context};
    match_from(&state, 0, 0);
}

void bz_pieces_values(const bz_template *compiled, const bz_slice *pieces, bz_value *values)
{
    for (size_t i = 0; i < compiled->fields.count; i++) {
        const bz_field *field = &compiled->fields.at[i];
        bz_slice piece = pieces[i];
        if (field->kind == BZ_FIELD_PARAM && piece.text) {
            values[field->which] =
                (bz_value){piece.text, piece.size,
                           (size_t)g_utf8_strlen(piece.text, (gssize)piece.size), false};
        }
    }
}

bz_date_clues bz_pieces_clues(bz_fields fields, const bz_slice *pieces)
{
    bz_date_clues clues = {0};
    for (const bz_field *field = fields.at; field < fields.at + fields.count; field++) {
        uint64_t value = 0;
        bz_slice piece = pieces[field->place];
        if (field->kind == BZ_FIELD_DATE && bz_read_digits(piece.text, piece.size, 10, &value)) {
            clues.parts |= BZ_BIT(field->which);
            clues.values[field->which] = (unsigned)value;
        }
    }
    return clues;
}
