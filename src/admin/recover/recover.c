/* All input is read and checked first. Then the parts in doubt are halted, raised and resumed. */
#include "admin/input/series_file.h"
#include "admin/recover/listing.h"
#include "admin/recover/raises.h"
#include "admin/recover/receipt.h"
#include "admin/report.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/series.h"
#include "client/handle.h"
#include "issue/incr_key.h"

/* Properties of the catalog: the receipt of the last recovery of INCR keys alone. */
#define INCR_DIGEST "incr-recovery"
#define INCR_RECOVERED_AT "incr-recovered-at"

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

typedef struct recovery_run {
    const bz_recovery_request *request;
    bz_assessment *assessment;
    bz_raising raising;
    bz_receipt receipt;
    json_t *report;
} recovery_run;

static bool is_stopped(const bz_damage *damage)
{
    return damage->stopped || damage->catalog_stopped || damage->absent;
}

static bizid_status report_no_change(const recovery_run *run, const char *outcome)
{
    json_object_update_new(run->report, json_pack("{ss si}", "outcome", outcome, "shards", 0));
    return BIZID_OK;
}

static bizid_status halt_raise_resume(const recovery_run *run, bz_resumption resumption,
                                      bizid_error *error)
{
    bz_runtime *runtime = run->raising.runtime;
    resumption.catalog = run->assessment->entries;
    BZ_TRY(BZ_ASK(runtime, halt, BZ_HALT_TO_RECOVER, error));
    if (!resumption.intact || is_stopped(run->raising.damage)) {
        BZ_TRY(bz_make_raises(&run->raising, run->report, error));
    }
    BZ_TRY(BZ_ASK(runtime, resume, &resumption, error));
    bz_catalog_invalidate(runtime->store->catalog);
    bz_runtime_revoke(runtime);
    bz_refresh_catalog(runtime->store, NULL); /* if this fails, a later call will read it */
    return BIZID_OK;
}

/* A store that is not stopped may still be waiting for replicas that a move has left behind. */
static bizid_status recover_intact(const recovery_run *run, bizid_error *error)
{
    bool stopped = is_stopped(run->raising.damage);
    if (!stopped && !run->raising.runtime->backend->ops->forget_replica) {
        return report_no_change(run, "nothing_to_do");
    }
    if (!stopped) {
        json_object_set_new(run->report, "shards", json_integer(0));
    }
    if (run->request->basics.dry_run) {
        return stopped ? bz_plan_raises(&run->raising, run->report, error) : BIZID_OK;
    }
    return halt_raise_resume(run, (bz_resumption){.intact = true}, error);
}

static bizid_status append_entries(bz_runtime *runtime, const char *const *entries, size_t count,
                                   bizid_error *error)
{
    bizid_status status = BIZID_CONFLICT;
    int64_t deadline = bz_store_deadline(runtime->backend);
    do {
        g_autoptr(GPtrArray) history = g_ptr_array_new();
        size_t length = 0;
        BZ_TRY(bz_refresh_catalog(runtime->store, error));
        BZ_TRY(bz_catalog_history(runtime->store->catalog, history, NULL, &length, error));
        status = BZ_ASK(runtime, append_catalog, length, entries, count, error);
    } while (status == BIZID_CONFLICT && g_get_monotonic_time() < deadline);
    bz_refresh_catalog(runtime->store, NULL);
    return status;
}

/* Nothing is halted: that would move other counters to their ceilings, and would tell hosts to
 * forget what they have seen of counters that were not raised. So the receipt goes into the
 * catalog. */
static bizid_status recover_incr_keys(const recovery_run *run, bizid_error *error)
{
    bz_catalog *catalog = run->raising.catalog;
    bz_receipt earlier = {bz_catalog_property(catalog, INCR_DIGEST),
                          bz_catalog_property(catalog, INCR_RECOVERED_AT)};
    if (!bz_catalog_property(catalog, BZ_INCR_STOPPED) &&
        bz_receipt_repeats(run->receipt, earlier)) {
        return report_no_change(run, "already_made");
    }
    json_object_update_new(run->report, json_pack("{si sb}", "shards", 0, "incr_stopped", false));
    BZ_TRY(bz_plan_raises(&run->raising, run->report, error));
    if (run->request->basics.dry_run) {
        return BIZID_OK;
    }
    BZ_TRY(bz_make_raises(&run->raising, run->report, error));
    g_autofree char *digest = bz_property_entry(INCR_DIGEST, run->receipt.digest);
    g_autofree char *at = bz_property_entry(INCR_RECOVERED_AT, run->receipt.at_ms);
    g_autofree char *running = bz_property_entry(BZ_INCR_STOPPED, 0);
    return append_entries(run->raising.runtime, (const char *[]){digest, at, running}, 3, error);
}

static bizid_status recover_all(const recovery_run *run, bizid_error *error)
{
    const bz_damage *damage = run->raising.damage;
    const bz_coverage *coverage = run->raising.coverage;
    if (!is_stopped(damage) && bz_receipt_repeats(run->receipt, bz_receipt_read(damage->receipt))) {
        return report_no_change(run, "already_made");
    }
    /* Keys that an earlier recovery left stopped need a margin in every part. */
    bool was_stopped = bz_catalog_property(run->raising.catalog, BZ_INCR_STOPPED);
    bool stopped = !g_hash_table_contains(coverage->covers, BZ_INCR_SERIES) ||
                   (was_stopped && damage->parts_in_doubt < BZ_PARTS);
    if (stopped != was_stopped) {
        g_ptr_array_add(run->assessment->entries, bz_property_entry(BZ_INCR_STOPPED, stopped));
    }
    /* An export does not say that keys were moved into their series. With all lost, none is left to
     * move. */
    const bz_routes *routes = NULL;
    BZ_TRY(bz_catalog_routes(run->raising.catalog, &routes, error));
    if (routes->moved < routes->count && (damage->absent || damage->parts_missing == BZ_PARTS)) {
        g_ptr_array_add(run->assessment->entries,
                        bz_property_entry(BZ_INCR_MOVED, (int64_t)routes->count));
    }
    json_object_set_new(run->report, "incr_stopped", json_boolean(stopped));
    BZ_TRY(bz_plan_raises(&run->raising, run->report, error));
    char receipt[BZ_RECEIPT_SIZE];
    bz_receipt_print(run->receipt, receipt);
    return run->request->basics.dry_run
               ? BIZID_OK
               : halt_raise_resume(
                     run, (bz_resumption){.by_skip = coverage->by_skip, .receipt = receipt}, error);
}

static bizid_status recover_assessed(bz_runtime *runtime, const bz_recovery_request *request,
                                     bz_assessment *assessment, char **json, bizid_error *error)
{
    const bz_damage *damage = &assessment->damage;
    int64_t now_ms = bz_now_ms(&runtime->store->options);
    const char *export = request->basics.definitions;
    if (export && add_export(assessment, export, now_ms, error)) {
        bz_error_prefix(error, "the definitions");
        return error ? error->status : BIZID_INVALID;
    }
    g_autoptr(bz_catalog) catalog = bz_catalog_new(assessment->entries, assessment->secret);
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_auto(bz_evidence) evidence = {0};
    BZ_TRY(bz_catalog_history(catalog, history, NULL, NULL, error));
    BZ_TRY(bz_evidence_read(request, catalog, damage->secret_lost, now_ms, &evidence, error));

    json_auto_t *report =
        json_pack("{sb ss si si sI sb}", "dry_run", request->basics.dry_run, "outcome", "recovered",
                  "shards", runtime->backend->ops->is_in_doubt ? (int)damage->parts_in_doubt : 0,
                  "recreated", (int)damage->parts_missing, "numbers", (json_int_t)evidence.numbers,
                  "incr_stopped", bz_catalog_property(catalog, BZ_INCR_STOPPED) != 0);
    bz_listing_begin(report);
    /* Where INCR keys are all that a store has, recovering them is the last step of a restore. */
    bool incr_only = bz_request_is_for_incr(request) && !is_stopped(damage) && history->len > 0;
    recovery_run run = {request,
                        assessment,
                        {runtime, catalog, damage, &evidence, NULL, incr_only},
                        bz_receipt_of(request, &evidence, now_ms),
                        report};
    g_auto(bz_coverage) coverage = {0};
    if (request->intact) {
        BZ_TRY(recover_intact(&run, error));
    } else {
        BZ_TRY(bz_coverage_find(request, &evidence, catalog, incr_only, &coverage, error));
        run.raising.coverage = &coverage;
        BZ_TRY(incr_only ? recover_incr_keys(&run, error) : recover_all(&run, error));
    }
    return bz_report(json_incref(report), json);
}

bizid_status bizid_recover_with(bizid_store *store, const bizid_recovery *recovery,
                                const bizid_pair *options, char **json, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    g_auto(bz_recovery_request) request = {0};
    g_auto(bz_assessment) assessment = {0};
    BZ_TRY(bz_recovery_request_read(recovery, options, &request, error));
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    if (!request.basics.dry_run) {
        runtime->backend->writes = true;
    }
    BZ_TRY(bz_assess(runtime, &assessment, error));
    BZ_TRY(bz_recovery_request_check(&request, &assessment, error));
    return recover_assessed(runtime, &request, &assessment, json, error);
}

bizid_status bizid_recover(bizid_store *store, const bizid_recovery *recovery, char **json,
                           bizid_error *error)
{
    return bizid_recover_with(store, recovery, NULL, json, error);
}
