/* All input is read and checked first. Then the parts in doubt are halted, raised and resumed. */
#include "admin/input/series_file.h"
#include "admin/records.h"
#include "admin/recover/raises.h"
#include "admin/report.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/series.h"
#include "client/handle.h"

static bizid_status check_request(const bizid_recovery *recovery, const bz_assessment *assessment,
                                  bizid_error *error)
{
    const bz_damage *damage = &assessment->damage;
    if (damage->retired) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store was retired when it was copied to %s, and recovering it would "
                       "repeat that store's numbers; use that store",
                       damage->successor);
    }
    if (damage->copy_unfinished && !recovery->evidence) {
        return bz_fail(
            error, BIZID_INVALID,
            "a copy into this store was cut short, so no skip can be known to be enough; run the "
            "same "
            "\"bizid copy\" again or, if its source is lost, \"bizid recover - < numbers.txt\"");
    }
    bool missing = damage->parts_missing || damage->absent;
    if (!recovery->evidence && (missing || recovery->skip == 0)) {
        return bz_fail(error, BIZID_INVALID,
                       "%s; export the numbers in your own database, one a line, and run \"bizid "
                       "recover - < numbers.txt\"%s",
                       missing ? "counters are missing, so no skip can be known to be enough"
                               : "recovery needs to know how far the counters had gone",
                       missing ? ""
                               : ", or use --skip N, with N more than any counter can have lost");
    }
    if (damage->catalog_stopped && assessment->entries->len == 0 && !recovery->definitions) {
        return bz_fail(error, BIZID_INVALID,
                       "the series are lost, and this host has no copy; recover from a host that "
                       "has used the store, or give --definitions with a file from \"bizid series "
                       "export\"");
    }
    return BIZID_OK;
}

static bool is_known(const GPtrArray *history, const bz_change *change)
{
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        if (g_str_equal(definition->name, change->name) &&
            g_strcmp0(definition->facts ? definition->facts->text : NULL, change->template_text) ==
                0) {
            return true;
        }
    }
    return false;
}

/* Either may be the older, so the export only adds what the catalog has never had. */
static void choose_changes(const bz_series_file *file, const GPtrArray *history, GArray *changes)
{
    for (guint i = 0; history->len == 0 && i < file->former->len; i++) {
        const bz_change *former = &g_array_index(file->former, bz_change, i);
        bz_change pair[] = {*former, {.action = BZ_REMOVE, .name = former->name}};
        g_array_append_vals(changes, pair, G_N_ELEMENTS(pair));
    }
    for (guint i = 0; i < file->current->len; i++) {
        const bz_change *change = &g_array_index(file->current, bz_change, i);
        if (!is_known(history, change)) {
            g_array_append_vals(changes, change, 1);
        }
    }
}

static bizid_status add_export(bz_assessment *assessment, const char *export, int64_t now_ms,
                               bizid_error *error)
{
    g_auto(bz_series_file) file = {0};
    g_autoptr(bz_catalog) catalog = bz_catalog_new(assessment->entries, assessment->secret);
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(bz_change));
    g_auto(bz_plan) plan = {0};
    BZ_TRY(bz_series_file_read(export, &file, error));
    BZ_TRY(bz_catalog_history(catalog, history, NULL, NULL, error));
    choose_changes(&file, history, changes);
    BZ_TRY(bz_plan_changes(catalog, (void *)changes->data, changes->len, now_ms, &plan, error));
    g_ptr_array_extend_and_steal(assessment->entries, g_steal_pointer(&plan.entries));
    return BIZID_OK;
}

static bizid_status carry_out(const bz_raising *raising, const bz_assessment *assessment,
                              guint stored, json_t *report, bizid_error *error)
{
    bz_runtime *runtime = raising->runtime;
    BZ_TRY(BZ_ASK(runtime, halt, BZ_HALT_TO_RECOVER, error));
    if (!assessment->damage.catalog_stopped) {
        BZ_TRY(bz_assessment_append(assessment, stored, runtime, error));
    }
    BZ_TRY(bz_raise_counters(raising, report, error));
    BZ_TRY(BZ_ASK(runtime, resume, &(bz_resumption){.catalog = assessment->entries}, error));
    bz_catalog_invalidate(runtime->store->catalog);
    bz_runtime_revoke(runtime);
    bz_refresh_catalog(runtime->store, NULL); /* if this fails, a later call will read it */
    return BIZID_OK;
}

bizid_status bizid_recover(bizid_store *store, const bizid_recovery *recovery, char **json,
                           bizid_error *error)
{
    bz_runtime *runtime = NULL;
    g_auto(bz_assessment) assessment = {0};
    int64_t now_ms = bz_now_ms(&store->options);
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    BZ_TRY(bz_assess(runtime, &assessment, error));
    BZ_TRY(check_request(recovery, &assessment, error));

    guint stored = assessment.entries->len;
    if (recovery->definitions && add_export(&assessment, recovery->definitions, now_ms, error)) {
        bz_error_prefix(error, "the definitions");
        return error ? error->status : BIZID_INVALID;
    }
    const bz_damage *damage = &assessment.damage;
    g_autoptr(bz_catalog) catalog = bz_catalog_new(assessment.entries, assessment.secret);
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_auto(bz_evidence) evidence = {0};
    BZ_TRY(bz_catalog_history(catalog, history, NULL, NULL, error));
    BZ_TRY(bz_evidence_read(recovery, catalog, damage->secret_lost, now_ms, &evidence, error));

    bz_raising raising = {runtime,          history, &evidence, recovery->skip, damage->secret_lost,
                          recovery->dry_run};
    json_auto_t *report = json_pack(
        "{sb si si sI}", "dry_run", recovery->dry_run, "shards", (int)damage->parts_in_doubt,
        "recreated", (int)damage->parts_missing, "numbers", (json_int_t)evidence.numbers);
    BZ_TRY(recovery->dry_run ? bz_raise_counters(&raising, report, error)
                             : carry_out(&raising, &assessment, stored, report, error));
    return bz_report(json_incref(report), json);
}
