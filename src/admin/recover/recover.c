/* All input is read and checked first. Then the parts in doubt are halted, raised and resumed. */
#include "admin/recover/export_merge.h"
#include "admin/recover/listing.h"
#include "admin/recover/raises.h"
#include "admin/recover/receipt.h"
#include "admin/report.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/series.h"
#include "client/handle.h"
#include "issue/incr_key.h"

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
    BZ_TRY(BZ_ASK(runtime, halt, resumption.intact ? BZ_HALT_INTACT : BZ_HALT_TO_RECOVER, error));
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
        return stopped ? bz_plan_raises(&run->raising, run->report, NULL, error) : BIZID_OK;
    }
    return halt_raise_resume(run, (bz_resumption){.intact = true}, error);
}

static bizid_status append_entry(bz_runtime *runtime, const char *entry, bizid_error *error)
{
    bizid_status status = BIZID_CONFLICT;
    int64_t deadline = bz_store_deadline(runtime->backend);
    do {
        g_autoptr(GPtrArray) history = g_ptr_array_new();
        size_t length = 0;
        BZ_TRY(bz_refresh_catalog(runtime->store, error));
        BZ_TRY(bz_catalog_history(runtime->store->catalog, history, NULL, &length, error));
        status = BZ_ASK(runtime, append_catalog, length, &entry, 1, error);
    } while (status == BIZID_CONFLICT && g_get_monotonic_time() < deadline);
    bz_refresh_catalog(runtime->store, NULL);
    return status;
}

static bool covers_incr_keys(const recovery_run *run)
{
    return g_hash_table_contains(run->raising.coverage->covers, BZ_INCR_SERIES);
}

/* Nothing is halted: that would move other counters to their ceilings, and would tell hosts to
 * forget what they have seen of counters that were not raised. */
static bizid_status recover_incr_keys(const recovery_run *run, bizid_error *error)
{
    bool was_stopped = bz_catalog_property(run->raising.catalog, BZ_INCR_STOPPED);
    bool stopped = was_stopped && !covers_incr_keys(run);
    json_object_update_new(run->report, json_pack("{si sb sb}", "shards", 0, "incr_stopped",
                                                  stopped, "incr_only", true));
    BZ_TRY(bz_plan_raises(&run->raising, run->report, NULL, error));
    if (run->request->basics.dry_run) {
        return BIZID_OK;
    }
    BZ_TRY(bz_make_raises(&run->raising, run->report, error));
    g_autofree char *running = bz_property_entry(BZ_INCR_STOPPED, 0);
    return stopped == was_stopped ? BIZID_OK : append_entry(run->raising.runtime, running, error);
}

/* A restore may have stopped only some parts. The others are taken to be sound only on the word of
 * a list that none of their counters is behind. */
static bizid_status plan_where_in_doubt(const recovery_run *run, bool all, bizid_error *error)
{
    bz_store *backend = run->raising.runtime->backend;
    bz_damage *damage = &run->assessment->damage;
    all = all || !run->raising.evidence->given || run->request->basics.skip;
    if (damage->parts_in_doubt < BZ_PARTS && !all) {
        BZ_TRY(bz_plan_raises(&run->raising, run->report, &all, error));
        if (!all) {
            return BIZID_OK;
        }
    }
    if (damage->parts_in_doubt < BZ_PARTS) {
        backend->ops->doubt_all(backend);
        damage->parts_in_doubt = BZ_PARTS;
        json_object_set_new(run->report, "shards", json_integer(BZ_PARTS));
    }
    return bz_plan_raises(&run->raising, run->report, NULL, error);
}

static bizid_status recover_all(const recovery_run *run, bizid_error *error)
{
    const bz_damage *damage = run->raising.damage;
    /* Plain keys that have yet to be moved into their series are moved by the raises. */
    const bz_routes *routes = NULL;
    BZ_TRY(bz_catalog_routes(run->raising.catalog, &routes, error));
    bool moves_keys = routes->moved < routes->count;
    BZ_TRY(plan_where_in_doubt(run, moves_keys, error));
    /* Keys that an earlier recovery left stopped need a margin in every part. */
    bool was_stopped = bz_catalog_property(run->raising.catalog, BZ_INCR_STOPPED);
    bool stopped = !covers_incr_keys(run) || (was_stopped && damage->parts_in_doubt < BZ_PARTS);
    if (stopped != was_stopped) {
        g_ptr_array_add(run->assessment->entries, bz_property_entry(BZ_INCR_STOPPED, stopped));
    }
    json_object_set_new(run->report, "incr_stopped", json_boolean(stopped));
    if (moves_keys) {
        g_ptr_array_add(run->assessment->entries,
                        bz_property_entry(BZ_INCR_MOVED, (int64_t)routes->count));
    }
    return run->request->basics.dry_run
               ? BIZID_OK
               : halt_raise_resume(run, (bz_resumption){.by_skip = run->raising.coverage->by_skip},
                                   error);
}

static bizid_status recover_once(const recovery_run *run, bizid_error *error)
{
    const bz_damage *damage = run->raising.damage;
    if (!is_stopped(damage) && bz_receipt_repeats(run->receipt, bz_receipt_read(damage->receipt))) {
        return report_no_change(run, "already_made");
    }
    BZ_TRY(run->raising.incr_only ? recover_incr_keys(run, error) : recover_all(run, error));
    char receipt[BZ_RECEIPT_SIZE];
    bz_receipt_print(run->receipt, receipt);
    return run->request->basics.dry_run
               ? BIZID_OK
               : BZ_ASK(run->raising.runtime, keep_receipt, receipt, error);
}

static bizid_status recover_assessed(bz_runtime *runtime, const bz_recovery_request *request,
                                     bz_assessment *assessment, char **json, bizid_error *error)
{
    const bz_damage *damage = &assessment->damage;
    int64_t now_ms = bz_now_ms(&runtime->store->options);
    const char *export = request->basics.definitions;
    if (export && bz_merge_export(assessment, export, now_ms, error)) {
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
        BZ_TRY(recover_once(&run, error));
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
