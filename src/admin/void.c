#include "admin/void.h"

#include "admin/input/lookup.h"
#include "admin/input/text.h"
#include "admin/records.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "client/handle.h"
#include "issue/request_details.h"

enum { REASON_BYTES_MAX = 1000 };

typedef struct search {
    bz_runtime *runtime;
    const char *other_series; /* one that prints the number, but keeps no ledger */
    const char *series;       /* a gapless one that prints it */
    const bz_found *candidate;
    char *issued;  /* the details of the candidate's entry, if it printed this number */
    char *details; /* of the entry, once one is found */
    uint64_t serial;
    char counter[BZ_COUNTER_NAME_MAX + 1];
} search;

json_t *bz_void_details_read(const char *text, bizid_entry *entry)
{
    json_t *details = json_loads(text, 0, NULL);
    const char *reason = json_string_value(json_object_get(details, "reason"));
    entry->reason = reason ? reason : "";
    entry->voided_at_ms = json_integer_value(json_object_get(details, "at"));
    return details;
}

/* Numbers that differ in a tail, or in a date finer than the reset, share a counter and serial. */
static bool compare_with_entry(void *context, const bz_record *record)
{
    search *state = context;
    const bz_ledger_entry *entry = &record->entry;
    const bz_definition *definition = state->candidate->definition;
    g_auto(bz_request_details) details = {0};
    bz_binding binding;
    if (bz_request_details_read(entry->details, &details, NULL) == BIZID_OK &&
        bz_request_details_bind(&details, definition, &binding, NULL) == BIZID_OK) {
        bizid_number issued;
        bizid_number given;
        bz_layout_print(&binding.layout, definition->scrambler, entry->serial, &issued);
        bz_layout_print(&state->candidate->reading->binding.layout, definition->scrambler,
                        entry->serial, &given);
        state->issued =
            g_ascii_strcasecmp(issued.text, given.text) == 0 ? g_strdup(entry->details) : NULL;
    }
    return false;
}

static bizid_status consider_reading(void *context, const bz_found *found, bizid_error *error)
{
    search *state = context;
    if (found->definition->settings.mode != BZ_GAPLESS) {
        state->other_series = found->definition->name;
        return BIZID_OK;
    }
    BZ_TRY(bz_found_check_whole(found, error));
    const bz_binding *binding = &found->reading->binding;
    uint64_t serial = found->reading->serial;
    state->series = found->definition->name;
    state->candidate = found;

    bz_scan entry = {BZ_RECORD_ENTRY, .counter = binding->name, serial,
                     serial + 1,      compare_with_entry,       state};
    BZ_TRY(bz_read_records(state->runtime, entry, error));
    g_autofree char *issued = g_steal_pointer(&state->issued);
    if (!issued) {
        return BIZID_OK;
    }
    if (state->details &&
        (state->serial != serial || !g_str_equal(state->counter, binding->name))) {
        return bz_fail(error, BIZID_INVALID,
                       "that number is in more than one ledger; add series=NAME, such as series=%s",
                       state->series);
    }
    g_strlcpy(state->counter, binding->name, sizeof state->counter);
    state->serial = serial;
    g_free(state->details);
    state->details = g_steal_pointer(&issued);
    return BIZID_OK;
}

bizid_status bizid_void(bizid_store *store, const char *number, const char *reason,
                        bizid_error *error)
{
    if (!reason || bz_text_trim(bz_text_of(reason)).size == 0 ||
        strlen(reason) > REASON_BYTES_MAX || !g_utf8_validate(reason, -1, NULL)) {
        return bz_fail(error, BIZID_INVALID,
                       "the ledger records why a number is void; give a reason of 1 to %d bytes of "
                       "UTF-8",
                       REASON_BYTES_MAX);
    }
    search state = {0};
    BZ_TRY(bz_runtime_get(store, &state.runtime, error));
    bizid_status status = bz_lookup_in_store(store, number, consider_reading, &state, error);
    g_autofree char *details = state.details;
    BZ_TRY(status);
    if (!state.series) {
        return bz_fail(error, BIZID_INVALID,
                       "%s belongs to %s, which is not gapless, and so has no ledger to void it in",
                       BZ_SHOWN(number), state.other_series);
    }
    if (!details) {
        return bz_fail(error, BIZID_NOT_FOUND,
                       "%s is not in the ledger of %s; \"bizid audit %s\" lists what was issued",
                       BZ_SHOWN(number), state.series, state.series);
    }
    g_autofree char *why = bz_json_text(
        json_pack("{ss sI}", "reason", reason, "at", (json_int_t)bz_now_ms(&store->options)));
    bz_record voided = {BZ_RECORD_ENTRY, .entry = {state.counter, state.serial, details, why}};
    return BZ_ASK(state.runtime, add_records, &voided, 1, error);
}
