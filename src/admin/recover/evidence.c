#include "admin/recover/evidence.h"

#include "admin/input/incr_values.h"
#include "admin/input/lookup.h"
#include "admin/input/number_list.h"
#include "base/error.h"
#include "base/hash.h"
#include "catalog/counter.h"
#include "issue/incr_key.h"

typedef struct hearing {
    bz_evidence *evidence;
    const bz_routes *routes;
    bz_lookup lookup;
    bool secret_lost;
    bool unknown_line; /* of the last one read */
    bool scrambled_line;
} hearing;

static bizid_status note_number(void *context, const bz_found *found, bizid_error *error)
{
    hearing *state = context;
    bz_evidence *evidence = state->evidence;
    const bz_reading *reading = found->reading;
    if (!reading) {
        return bz_found_note_time(found, state->lookup.now_ms, &evidence->latest_id_ms, error);
    }
    state->scrambled_line = reading->binding.layout.scrambled;
    /* Each counter scrambles in its own way. */
    if (reading->binding.layout.scrambled && !state->secret_lost) {
        BZ_TRY(bz_found_check_whole(found, error));
    }
    bz_counter_spec counter =
        bz_counter_spec_of(found->definition, &reading->binding, reading->minute);
    g_hash_table_add(evidence->series, found->definition->name);
    bz_tally_add(reading->lacks ? &evidence->untold : &evidence->counters, found->definition,
                 &counter, reading->serial, reading->serial);
    return BIZID_OK;
}

static bizid_status note_key(const hearing *state, const char *key, uint64_t value,
                             bool may_be_plain, bizid_error *error)
{
    bz_incr_target target;
    BZ_TRY(bz_incr_key_target(state->routes, key, state->lookup.now_ms / 1000, &target, error));
    const bz_definition *series = target.bound.definition;
    if (!series && !may_be_plain) {
        return BIZID_NOT_FOUND;
    }
    g_hash_table_add(state->evidence->series, series ? series->name : BZ_INCR_SERIES);
    bz_tally_add(&state->evidence->counters, series, &target.counter, value, value);
    return BIZID_OK;
}

/* Raising a key too many does no harm, so every key that the text may stand for is raised; but only
 * those of a series, if there are any. */
static bizid_status note_incr_value(void *context, const char *text, uint64_t value,
                                    bizid_error *error)
{
    g_auto(GStrv) keys = bz_incr_key_readings(text);
    bool noted = false;
    for (int plain = 0; plain <= 1 && !noted; plain++) {
        for (char **key = keys; *key; key++) {
            noted |= note_key(context, *key, value, plain, NULL) == BIZID_OK;
        }
    }
    return noted ? BIZID_OK : note_key(context, text, value, true, error);
}

/* A key with a space in it would be taken from a mistyped "NUMBER tenant=7". */
static bool note_incr_line(hearing *state, bz_slice line)
{
    g_autofree char *key = g_strndup(line.text, line.size);
    char *equals = strrchr(key, '=');
    guint64 value = 0;
    if (!equals || equals == key || strlen(key) != line.size || strpbrk(key, " \t") ||
        !g_ascii_string_to_unsigned(equals + 1, 10, 0, INT64_MAX, &value, NULL)) {
        return false;
    }
    *equals = '\0';
    return note_incr_value(state, key, value, NULL) == BIZID_OK;
}

static bizid_status accept_line(void *context, bz_slice line, bizid_error *error)
{
    hearing *state = context;
    state->scrambled_line = false;
    bizid_status status = bz_lookup_qualified(&state->lookup, line, error);
    status = status == BIZID_NOT_FOUND && note_incr_line(state, line) ? BIZID_OK : status;
    state->evidence->scrambled_digest +=
        state->scrambled_line ? bz_hash_text(line.text, line.size) : 0;
    state->unknown_line = status == BIZID_NOT_FOUND;
    return status;
}

bizid_status bz_evidence_read(const bz_recovery_request *request, bz_catalog *catalog,
                              bool secret_lost, int64_t now_ms, bz_evidence *evidence,
                              bizid_error *error)
{
    *evidence = (bz_evidence){.counters = bz_tally_new(),
                              .untold = bz_tally_new(),
                              .series = g_hash_table_new(g_str_hash, g_str_equal)};
    const bizid_recovery *recovery = &request->basics;
    g_autoptr(GPtrArray) definitions = g_ptr_array_new();
    hearing state = {evidence,    NULL,  {definitions, NULL, now_ms, note_number, &state},
                     secret_lost, false, false};
    BZ_TRY(bz_catalog_routes(catalog, &state.routes, error));
    if (request->incr_values) {
        BZ_TRY(bz_incr_values_read(request->incr_values, note_incr_value, &state, error));
    }
    if (!recovery->evidence) {
        return BIZID_OK;
    }
    BZ_TRY(bz_lookup_definitions(catalog, definitions, error));
    const char *advice = "check the export that made it or, if nothing was ever issued, add "
                         "--unused SERIES for each series";
    bool may_be_empty = recovery->skip || bz_request_names_series(request);
    bz_number_list list = {recovery->evidence, recovery->context,
                           accept_line,        &state,
                           definitions,        .if_empty = may_be_empty ? NULL : advice};
    bizid_error cause;
    bizid_status status = bz_number_list_read(&list, &cause);
    if (status != BIZID_OK) {
        return bz_fail(error, status, "%s%s", cause.message,
                       state.unknown_line && !recovery->definitions
                           ? ". If the store lacks its series, or has it from before it was "
                             "widened, add --definitions with a file from \"bizid series export\""
                           : "");
    }
    evidence->given = true;
    evidence->numbers = list.numbers;
    return BIZID_OK;
}

void bz_evidence_clear(bz_evidence *evidence)
{
    bz_tally_clear(&evidence->counters);
    bz_tally_clear(&evidence->untold);
    g_clear_pointer(&evidence->series, g_hash_table_unref);
}
