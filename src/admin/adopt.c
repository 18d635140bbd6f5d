/* Everything is read and checked before anything is written. */
#include "admin/input/lookup.h"
#include "admin/input/number_list.h"
#include "admin/records.h"
#include "admin/report.h"
#include "admin/tally.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/counter.h"
#include "catalog/series.h"
#include "client/handle.h"
#include "format/parse/counter_name.h"
#include "store/redis/redis.h"

typedef struct adoption {
    bz_runtime *runtime;
    const bz_definition *definition;
    GPtrArray *versions; /* the definition, and those that it was widened from */
    bz_lookup lookup;
    bz_tally tally;
    int64_t latest_id_ms; /* of a Snowflake series */
    uint64_t numbers;
    uint64_t already_past; /* counters */
    bizid_status status;   /* of a visitor */
    bizid_error *error;
} adoption;

static void clear_adoption(adoption *state)
{
    g_clear_pointer(&state->versions, g_ptr_array_unref);
    bz_tally_clear(&state->tally);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(adoption, clear_adoption)

static bizid_status note_number(void *context, const bz_found *found, bizid_error *error)
{
    adoption *state = context;
    const bz_reading *reading = found->reading;
    if (!reading) {
        return bz_found_note_time(found, state->lookup.now_ms, &state->latest_id_ms, error);
    }
    BZ_TRY(bz_found_check_whole(found, error));
    bz_counter_spec counter =
        bz_counter_spec_of(state->definition, &reading->binding, reading->minute);
    bz_tally_add(&state->tally, state->definition, &counter, reading->serial, reading->serial);
    return BIZID_OK;
}

static bizid_status check_hidden(const bz_definition *definition, const bizid_pair *hidden,
                                 bizid_error *error)
{
    for (const bizid_pair *pair = hidden; pair && pair->name; pair++) {
        if (!definition->facts || !g_strv_contains(definition->facts->parameters, pair->name)) {
            return bz_fail(error, BIZID_INVALID, "%s has no parameter \"%s\"; leave it out",
                           definition->name, BZ_SHOWN(pair->name));
        }
    }
    return BIZID_OK;
}

static bizid_status find_versions(adoption *state, bz_catalog *catalog, bizid_error *error)
{
    const bz_definition *current = state->definition;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    BZ_TRY(bz_lookup_definitions(catalog, all, error));
    g_ptr_array_add(state->versions, (void *)current);
    for (guint i = 0; current->template && i < all->len; i++) {
        bz_definition *other = all->pdata[i];
        if (other->template && g_str_equal(other->name, current->name) &&
            bz_template_widens(other->template, current->template)) {
            g_ptr_array_add(state->versions, other);
        }
    }
    return BIZID_OK;
}

static bizid_status begin(adoption *state, bizid_series *series, const bizid_pair *hidden,
                          bizid_error *error)
{
    int64_t now_ms = bz_now_ms(&series->store->options);
    state->versions = g_ptr_array_new();
    state->tally = bz_tally_new();
    state->lookup = (bz_lookup){state->versions, hidden, now_ms, note_number, state};
    state->error = error;
    BZ_TRY(bz_runtime_get(series->store, &state->runtime, error));
    BZ_TRY(bz_refresh_catalog(series->store, error));
    BZ_TRY(bz_series_definition(series, &state->definition, error));
    if (state->definition->settings.mode == BZ_UUID7) {
        return bz_fail(error, BIZID_INVALID, "%s is random, and has no counter to raise",
                       state->definition->name);
    }
    BZ_TRY(check_hidden(state->definition, hidden, error));
    return find_versions(state, series->catalog, error);
}

static bizid_status check_counter(const bz_tallied *tallied, const bz_counter *stored,
                                  bizid_error *error)
{
    uint64_t next = tallied->counter.next;
    bool in_block = tallied->lowest < stored->block_end && next > stored->block_first;
    bool leaves_hole = bz_leaves_hole(stored, next);
    if (!in_block && !leaves_hole) {
        return BIZID_OK;
    }
    g_autofree char *label = bz_counter_label(tallied->definition->template, stored->name);
    if (leaves_hole) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: counter %s has issued numbers already, and raising it would leave a "
                       "hole in its ledger; if a hole is better than a repeat, give the list to "
                       "\"bizid recover\"",
                       tallied->definition->name, label);
    }
    return bz_fail(error, BIZID_CONFLICT,
                   "%s: counter %s has handed out serials %" G_GUINT64_FORMAT
                   " to %" G_GUINT64_FORMAT " in blocks, which hosts may still be issuing, and the "
                   "list reaches among them; give it to \"bizid recover\", which makes hosts drop "
                   "their blocks",
                   tallied->definition->name, label, stored->block_first, stored->block_end - 1);
}

static bool compare_with_stored(void *context, const bz_record *record)
{
    adoption *state = context;
    const bz_counter *stored = &record->counter;
    const bz_tallied *tallied = g_hash_table_lookup(state->tally.counters, stored->name);
    if (tallied) {
        state->status = check_counter(tallied, stored, state->error);
        state->already_past += stored->next >= tallied->counter.next;
    }
    return state->status == BIZID_OK;
}

static bizid_status report(const adoption *state, size_t counters, char **json)
{
    return bz_report(json_pack("{sI sI sI}", "numbers", (json_int_t)state->numbers, "counters",
                               (json_int_t)counters, "raised",
                               (json_int_t)(counters - state->already_past)),
                     json);
}

static bizid_status finish(adoption *state, char **json, bizid_error *error)
{
    bz_scan stored = {BZ_RECORD_COUNTER, state->definition->groups, .visit = compare_with_stored,
                      .context = state};
    BZ_TRY(bz_read_records(state->runtime, stored, error));
    BZ_TRY(state->status);
    g_auto(bz_writer) writer = {.runtime = state->runtime, .rule = bz_rule_adopt};
    g_autoptr(GPtrArray) all = bz_tally_in_order(&state->tally);
    for (guint i = 0; i < all->len; i++) {
        const bz_tallied *tallied = all->pdata[i];
        bz_definition_note_lead(state->definition, tallied->counter.period,
                                state->lookup.now_ms / 1000);
        BZ_TRY(bz_writer_add(&writer, &(bz_record){BZ_RECORD_COUNTER, .counter = tallied->counter},
                             error));
    }
    BZ_TRY(bz_writer_flush(&writer, error));
    if (state->definition->scrambler) {
        bz_store_log(state->runtime->backend, BIZID_LOG_WARNING,
                     "%s scrambles its serials, so numbers from elsewhere fall all over their "
                     "range; \"bizid status\" shows what is left",
                     state->definition->name);
    }
    return report(state, g_hash_table_size(state->tally.counters), json);
}

static bizid_status accept_number(void *context, bz_slice number, bizid_error *error)
{
    return bz_lookup_number(&((adoption *)context)->lookup, number, error);
}

bizid_status bizid_adopt(bizid_series *series, const bizid_pair *hidden, bizid_line_reader *read,
                         void *context, char **json, bizid_error *error)
{
    g_auto(adoption) state = {0};
    BZ_TRY(begin(&state, series, hidden, error));
    bz_number_list list = {read,           context,
                           accept_number,  &state,
                           state.versions, .if_empty = "check it, or the export that made it"};
    BZ_TRY(bz_number_list_read(&list, error));
    state.numbers = list.numbers;
    if (state.definition->template) {
        return finish(&state, json, error);
    }
    size_t slots = 0;
    BZ_TRY(bz_snowflake_adopt(state.runtime, state.definition, state.latest_id_ms, &slots, error));
    return report(&state, slots, json);
}

/* ---- From the keys of an INCR recipe ---- */

/* The key names a counter, and its value is the last serial issued. */
static bizid_status note_counter(adoption *state, const char *key, const char *value,
                                 bizid_error *error)
{
    const bz_definition *definition = state->definition;
    bz_parser parser = {definition->template, definition->scrambler, state->lookup.hidden, 0};
    bz_binding binding;
    guint64 last = 0;
    BZ_TRY(bz_definition_minute(definition, state->lookup.now_ms / 1000, &parser.today, error));
    BZ_TRY(bz_parse_key(&parser, key, &binding, error));
    if (!g_ascii_string_to_unsigned(value, 10, 0, binding.end - 1, &last, NULL)) {
        return bz_fail(error, BIZID_INVALID, "key \"%s\" holds \"%s\", which is no serial of %s",
                       BZ_SHOWN(key), BZ_SHOWN(value), definition->name);
    }
    bz_counter_spec counter = bz_counter_spec_of(definition, &binding, MAX(binding.period, 0));
    bz_tally_add(&state->tally, definition, &counter, 0, last);
    return BIZID_OK;
}

/* Where a key reads both as a counter and as a whole number, both are raised. */
static bool accept_key(void *context, const char *key, const char *value)
{
    adoption *state = context;
    bizid_error cause;
    bool whole = accept_number(state, bz_text_of(value), NULL) == BIZID_OK;
    if (note_counter(state, key, value, &cause) != BIZID_OK && !whole) {
        state->status =
            bz_fail(state->error, BIZID_INVALID,
                    "%s, and its value is not a whole number of the series; nothing was "
                    "adopted, so narrow the pattern or correct the series",
                    cause.message);
    }
    state->numbers++;
    return state->status == BIZID_OK;
}

bizid_status bizid_adopt_from_redis(bizid_series *series, const bizid_pair *hidden, const char *url,
                                    const char *match, char **json, bizid_error *error)
{
    g_auto(adoption) state = {0};
    BZ_TRY(begin(&state, series, hidden, error));
    if (!state.definition->template || state.definition->scrambler) {
        return bz_fail(error, BIZID_INVALID,
                       "%s does not print a plain count, so the value of a key tells nothing of "
                       "its numbers; adopt the numbers themselves",
                       state.definition->name);
    }
    BZ_TRY(bz_scan_foreign_redis(url, match, &series->store->options, accept_key, &state, error));
    BZ_TRY(state.status);
    if (state.numbers == 0) {
        return bz_fail(error, BIZID_NOT_FOUND,
                       "no string key matches \"%s\"; check the pattern, which may need a *, and "
                       "the database number",
                       BZ_SHOWN(match));
    }
    return finish(&state, json, error);
}
