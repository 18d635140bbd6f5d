#include "format/parse/counter_name.h"

#include "format/parse/match.h"
#include "format/time/time_text.h"

typedef struct name_reading {
    const bz_template *compiled;
    const char *name;
    bz_value values[BZ_PARAMS_MAX];
    bz_slice pieces[BZ_FIELDS_MAX];
    bz_minute minute;
    bz_binding *binding;
    bool found;
    char plain[BZ_COUNTER_NAME_MAX + 1]; /* the skeleton and values, without escapes */
} name_reading;

static char read_marker(const char **cursor)
{
    for (bz_date_part part = 0; part < BZ_DATE_PARTS; part++) {
        if (g_str_has_prefix(*cursor, bz_date_parts[part].marker)) {
            *cursor += strlen(bz_date_parts[part].marker);
            return bz_skeleton_placeholder(part);
        }
    }
    return *(*cursor)++;
}

/* Copies the name up to its next bar, which it then passes. */
static bz_slice read_section(const char **cursor, char **out)
{
    char *start = *out;
    while (**cursor && **cursor != '|') {
        if (**cursor == '{') {
            *(*out)++ = read_marker(cursor);
        } else if (**cursor == '#') {
            *(*out)++ = BZ_SKELETON_SERIAL;
            ++*cursor;
        } else {
            *cursor += **cursor == '\\' && (*cursor)[1];
            *(*out)++ = *(*cursor)++;
        }
    }
    *cursor += **cursor == '|';
    return (bz_slice){start, (size_t)(*out - start)};
}

static bool read_period(name_reading *state)
{
    const bz_template *compiled = state->compiled;
    state->minute = compiled->first_minute;
    if (compiled->facts.reset == BZ_NEVER) {
        return true;
    }
    char text[] = "2000-01-01T00:00";
    const char *bar = strrchr(state->name, '|');
    if (!bar || strlen(bar + 1) > strlen(text)) {
        return false;
    }
    memcpy(text, bar + 1, strlen(bar + 1));
    bz_time time;
    if (bz_time_parse(text, &time, NULL) != BIZID_OK || time.civil.year < BZ_FIRST_YEAR ||
        time.civil.year > BZ_LAST_YEAR) {
        return false;
    }
    state->minute = MAX(state->minute, bz_minute_from_civil(time.civil));
    return true;
}

/* Reading skips parts of the name, so the values are bound again and the two names compared. */
static bool try_pieces(void *context, const bz_slice *pieces)
{
    name_reading *state = context;
    bz_pieces_values(state->compiled, pieces, state->values);
    for (size_t i = 0; i < state->compiled->facts.parameter_count; i++) {
        state->values[i].folded = true;
    }
    state->found = bz_bind_values(state->compiled, state->values, pieces, state->minute,
                                  state->binding, NULL) == BIZID_OK &&
                   strcmp(state->binding->name, state->name) == 0;
    if (state->found) {
        memcpy(state->pieces, pieces, sizeof state->pieces);
    }
    return !state->found;
}

static bool read_name(name_reading *state)
{
    const bz_template *compiled = state->compiled;
    const char *cursor = state->name;
    char *out = state->plain;
    if (strlen(cursor) > BZ_COUNTER_NAME_MAX || !read_period(state)) {
        return false;
    }
    bz_slice skeleton = read_section(&cursor, &out);
    if (compiled->name_namespace.size) {
        read_section(&cursor, &out);
    }
    for (size_t i = compiled->first_hidden; i < compiled->facts.parameter_count; i++) {
        bz_slice pair = read_section(&cursor, &out);
        size_t skipped = MIN(strlen(compiled->names[i]) + strlen("="), pair.size);
        state->values[i] = (bz_value){pair.text + skipped, pair.size - skipped, 0, true};
    }
    bz_match(compiled->skeleton, skeleton, BZ_MATCH_EXACT, try_pieces, state);
    return state->found;
}

bool bz_counter_binding(const bz_template *compiled, const char *name, bz_binding *binding)
{
    name_reading state = {.compiled = compiled, .name = name, .binding = binding};
    return read_name(&state);
}

bool bz_counter_binding_at(const bz_template *compiled, const char *name, bz_minute minute,
                           bz_binding *binding)
{
    name_reading state = {.compiled = compiled, .name = name, .binding = binding};
    if (!read_name(&state)) {
        return false;
    }
    bz_binding dated;
    if (bz_bind_values(compiled, state.values, state.pieces, minute, &dated, NULL) == BIZID_OK &&
        strcmp(dated.name, name) == 0) {
        *binding = dated;
    }
    return true;
}

bool bz_counter_belongs(const bz_template *compiled, const char *name)
{
    bz_binding binding;
    return bz_counter_binding(compiled, name, &binding);
}

static void label_field(const name_reading *state, const bz_field *field, GString *label)
{
    const bz_template *compiled = state->compiled;
    unsigned steady = bz_units_implied(compiled->facts.reset, compiled->fiscal_start);
    if (field->kind == BZ_FIELD_LITERAL) {
        g_string_append(label, field->text.text);
    } else if (field->kind == BZ_FIELD_PARAM || field->kind == BZ_FIELD_SHARD) {
        bz_slice piece = state->pieces[field->place];
        g_string_append_len(label, piece.text, (gssize)piece.size);
    } else if (field->kind == BZ_FIELD_DATE && steady & BZ_BIT(bz_date_parts[field->which].unit)) {
        bz_civil civil = bz_civil_from_minute(state->minute);
        g_string_append_printf(
            label, "%0*u", (int)field->longest,
            bz_date_part_value(field->which, compiled->fiscal_start, state->minute, &civil));
    } else {
        for (unsigned i = 0; i < field->shortest; i++) {
            g_string_append_c(label, field->kind == BZ_FIELD_SERIAL ? '#' : '?');
        }
    }
}

char *bz_counter_label(const bz_template *compiled, const char *name)
{
    bz_binding binding;
    name_reading state = {.compiled = compiled, .name = name, .binding = &binding};
    if (!compiled || !read_name(&state)) {
        return g_strdup(name);
    }
    GString *label = g_string_new("");
    for (size_t i = 0; i < compiled->fields.count; i++) {
        label_field(&state, &compiled->fields.at[i], label);
    }
    for (size_t i = compiled->first_hidden; i < compiled->facts.parameter_count; i++) {
        g_string_append_printf(label, " (%s=%.*s)", compiled->names[i], (int)state.values[i].size,
                               state.values[i].text);
    }
    if (!(compiled->units_told & BZ_BIT(compiled->facts.reset))) {
        g_string_append_printf(label, " (%s)", name + binding.stem_length + 1);
    }
    return g_string_free(label, FALSE);
}
