/* The target is halted before the source is retired, and resumed only when it is whole. So at no
 * moment can both issue, and an interrupted copy is known by its halted target. */
#include "admin/records.h"
#include "admin/report.h"
#include "base/error.h"
#include "catalog/series.h"
#include "client/handle.h"

#include <string.h>

typedef struct side {
    bz_runtime *runtime;
    const char *address;
    bz_assessment assessment;
} side;

static void clear_side(side *it)
{
    bz_assessment_clear(&it->assessment);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(side, clear_side)

static bizid_status open_side(bizid_store *store, side *it, bizid_error *error)
{
    BZ_TRY(bz_runtime_get(store, &it->runtime, error));
    it->address = it->runtime->backend->address;
    it->runtime->backend->writes = true;
    return BIZID_OK;
}

static bool note_any(void *any, G_GNUC_UNUSED const bz_record *record)
{
    *(bool *)any = true;
    return false;
}

static bizid_status check_used(const side *it, bool *used, bizid_error *error)
{
    *used = it->assessment.entries->len > 0;
    return *used ? BIZID_OK
                 : bz_read_records(it->runtime,
                                   (bz_scan){BZ_RECORD_COUNTER, .visit = note_any, .context = used},
                                   error);
}

static bizid_status check_source(side *source, bizid_error *error)
{
    BZ_TRY(bz_assess(source->runtime, &source->assessment, error));
    const bz_damage *damage = &source->assessment.damage;
    if (damage->parts_missing ||
        (!damage->retired && (damage->stopped || damage->catalog_stopped))) {
        return bz_fail(error, BIZID_STOPPED,
                       "%s is stopped or not initialised, so its counters cannot be trusted; see "
                       "\"bizid doctor\"",
                       source->address);
    }
    bool used = false;
    BZ_TRY(check_used(source, &used, error));
    if (!used) {
        return bz_fail(error, BIZID_INVALID, "%s holds nothing to copy; check its address",
                       source->address);
    }
    return BIZID_OK;
}

/* Only the store that it was retired for may have its counters, and only until that is whole. */
static bizid_status check_unfinished(const side *source, side *target, bizid_error *error)
{
    const char *successor = source->assessment.damage.successor;
    const bz_damage *damage = &target->assessment.damage;
    if (g_str_equal(successor, target->address)) {
        BZ_TRY(bz_assess(target->runtime, &target->assessment, error));
    }
    if (!damage->copy_unfinished || damage->parts_missing || damage->rolled_back ||
        damage->retired) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s was retired when it was copied to %s, and another copy would repeat "
                       "that store's numbers; use that store, or copy from it",
                       source->address, successor);
    }
    return BIZID_OK;
}

static bizid_status check_suitable(const side *source, const side *target, bizid_error *error)
{
    g_autoptr(bz_catalog) catalog =
        bz_catalog_new(source->assessment.entries, source->assessment.secret);
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    BZ_TRY(bz_catalog_live(catalog, live, error));
    BZ_TRY(bz_catalog_history(catalog, history, NULL, NULL, error));
    bool same_secret =
        memcmp(source->assessment.secret, target->assessment.secret, BZ_SECRET_SIZE) == 0;
    for (guint i = 0; !same_secret && i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        if (definition->scrambler) {
            return bz_fail(error, BIZID_CONFLICT,
                           "%s has a secret of its own, with which %s would repeat its scrambled "
                           "numbers; copy to a store that was never initialised, such as a new "
                           "file or another database number",
                           target->address, definition->name);
        }
    }
    return bz_check_store_suits(target->runtime, live, error);
}

static bizid_status check_unused(side *target, const bizid_error *refusal, bizid_error *error)
{
    BZ_TRY(bz_assess(target->runtime, &target->assessment, error));
    if (target->assessment.damage.parts_missing) {
        return bz_fail(error, BIZID_CONFLICT, "%s", refusal->message);
    }
    bool used = false;
    BZ_TRY(check_used(target, &used, error));
    if (used || target->assessment.damage.retired) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s has been used, and stores cannot be merged; copy to a new one",
                       target->address);
    }
    return BIZID_OK;
}

static bizid_status hand_over(side *source, side *target, bizid_error *error)
{
    bizid_error refusal = {.message = "the target has lost part of its store"};
    bizid_status status = BZ_ASK(target->runtime, init, false, source->assessment.secret, &refusal);
    if (status != BIZID_OK && status != BIZID_CONFLICT) {
        return bz_fail(error, status, "%s", refusal.message);
    }
    BZ_TRY(check_unused(target, &refusal, error));
    BZ_TRY(check_suitable(source, target, error));
    BZ_TRY(BZ_ASK(target->runtime, halt, BZ_HALT_TO_COPY, error));
    BZ_TRY(check_unused(target, &refusal, error));

    BZ_TRY(BZ_ASK(source->runtime, retire, target->address, error));
    /* Series may have been added, or another copy have come first, up to that moment. */
    BZ_TRY(check_source(source, error));
    return check_unfinished(source, target, error);
}

typedef struct transfer {
    bz_writer writer;
    json_int_t counters;
    json_int_t entries;
    bizid_status status;
    bizid_error *error;
} transfer;

static bool move_record(void *context, const bz_record *record)
{
    transfer *state = context;
    state->counters += record->kind == BZ_RECORD_COUNTER;
    state->entries += record->kind == BZ_RECORD_ENTRY;
    state->status = bz_writer_add(&state->writer, record, state->error);
    return state->status == BIZID_OK;
}

/* A store may give the same floor for each of its parts. */
static bool gather_group(void *groups, const bz_record *record)
{
    const bz_group *given = &record->group;
    g_auto(GStrv) names = g_strsplit(given->name, ",", -1);
    for (char **name = names; *name && (given->floor || given->pruned_through != BZ_NO_PERIOD);
         name++) {
        g_autofree char *key = g_strdup_printf("%d %s", given->floor_through, *name);
        bz_record *whole = g_hash_table_lookup(groups, key);
        if (!whole) {
            whole = g_memdup2(record, sizeof *record);
            whole->group.name = strchr(key, ' ') + 1;
            g_hash_table_insert(groups, g_steal_pointer(&key), whole);
        }
        bz_group_raise(&whole->group, given);
    }
    return true;
}

static bizid_status move_all(const side *source, transfer *state)
{
    const bz_record_kind kinds[] = {BZ_RECORD_COUNTER, BZ_RECORD_REQUEST, BZ_RECORD_ENTRY};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        BZ_TRY(bz_read_records(source->runtime,
                               (bz_scan){kinds[i], .visit = move_record, .context = state},
                               state->error));
        BZ_TRY(state->status);
        BZ_TRY(bz_writer_flush(&state->writer, state->error));
    }
    /* Groups go last, or their floors and marks would raise or refuse counters that were there
     * first. */
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    BZ_TRY(bz_read_records(source->runtime,
                           (bz_scan){BZ_RECORD_GROUP, .visit = gather_group, .context = groups},
                           state->error));
    g_autoptr(GList) gathered = g_hash_table_get_values(groups);
    for (const GList *link = gathered; link; link = link->next) {
        BZ_TRY(bz_writer_add(&state->writer, link->data, state->error));
    }
    return bz_writer_flush(&state->writer, state->error);
}

/* Before the counters, so that a copy that is cut short can be recovered from a list. */
static bizid_status move_catalog(const side *source, const side *target, bizid_error *error)
{
    const GPtrArray *entries = source->assessment.entries;
    guint length = target->assessment.entries->len;
    return length >= entries->len
               ? BIZID_OK
               : BZ_ASK(target->runtime, append_catalog, length,
                        (const char *const *)entries->pdata + length, entries->len - length, error);
}

static bizid_status fill_target(const side *source, const side *target, char **json,
                                bizid_error *error)
{
    /* Only the caller that halted a store may resume it, and that may have been an earlier run. */
    BZ_TRY(BZ_ASK(target->runtime, halt, BZ_HALT_TO_COPY, error));
    BZ_TRY(move_catalog(source, target, error));
    transfer state = {.writer = {.runtime = target->runtime, .rule = bz_rule_copy}, .error = error};
    bizid_status status = move_all(source, &state);
    bz_writer_clear(&state.writer);
    BZ_TRY(status);

    g_autoptr(bz_catalog) catalog =
        bz_catalog_new(source->assessment.entries, source->assessment.secret);
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    BZ_TRY(bz_catalog_live(catalog, live, error));
    BZ_TRY(BZ_ASK(target->runtime, resume, &(bz_resumption){.catalog = source->assessment.entries},
                  error));
    return bz_report(json_pack("{sI sI sI}", "series", (json_int_t)live->len, "counters",
                               state.counters, "entries", state.entries),
                     json);
}

bizid_status bizid_copy(bizid_store *source_store, bizid_store *target_store, char **json,
                        bizid_error *error)
{
    g_auto(side) source = {0};
    g_auto(side) target = {0};
    BZ_TRY(open_side(source_store, &source, error));
    BZ_TRY(open_side(target_store, &target, error));
    BZ_TRY(check_source(&source, error));
    BZ_TRY(source.assessment.damage.retired ? check_unfinished(&source, &target, error)
                                            : hand_over(&source, &target, error));
    bz_runtime_revoke(source.runtime);
    bizid_status status = fill_target(&source, &target, json, error);
    bz_catalog_invalidate(target_store->catalog);
    if (status != BIZID_OK) {
        bz_error_prefix(error, "neither store can issue until the same copy is run again");
    }
    return status;
}
