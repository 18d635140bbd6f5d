#include "catalog/series.h"

#include "base/clock.h"
#include "base/error.h"
#include "catalog/counter.h"
#include "client/handle.h"
#include "issue/incr/move.h"

/* A large apply would pay more for head starts than its first calls could save. */
enum { HEAD_STARTS_MAX = 16 };

bizid_status bz_refresh_catalog(bizid_store *store, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    return BZ_RETRY(runtime, bz_catalog_read(store->catalog, runtime->backend, error));
}

bizid_status bz_check_store_suits(bz_runtime *runtime, const GPtrArray *definitions,
                                  bizid_error *error)
{
    for (guint i = 0; i < definitions->len; i++) {
        const bz_definition *definition = definitions->pdata[i];
        if (definition->settings.mode == BZ_GAPLESS && runtime->backend->ops->check_gapless) {
            return BZ_ASK(runtime, check_gapless, error);
        }
    }
    return BIZID_OK;
}

/* Before the append, so that one confirmation covers both. A failure only makes first calls slow.
 */
static void give_head_starts(bz_runtime *runtime, const GPtrArray *definitions)
{
    int64_t now = bz_now_seconds(&runtime->store->options);
    for (guint i = 0; i < definitions->len && definitions->len <= HEAD_STARTS_MAX; i++) {
        const bz_definition *definition = definitions->pdata[i];
        bz_minute minute = 0;
        if (bz_takes_head_start(definition, runtime->backend) &&
            bz_definition_minute(definition, now, &minute, NULL) == BIZID_OK &&
            bz_head_start(definition, runtime->backend, minute, NULL) != BIZID_OK) {
            return;
        }
    }
}

static void log_warnings(const bz_store *backend, const GPtrArray *definitions)
{
    for (guint i = 0; i < definitions->len; i++) {
        const bz_definition *definition = definitions->pdata[i];
        g_auto(GStrv) warnings =
            definition->template ? bz_template_warnings(definition->template) : NULL;
        for (char **warning = warnings; warning && *warning; warning++) {
            bz_store_log(backend, BIZID_LOG_WARNING, "%s: %s", definition->name, *warning);
        }
        if (definition->settings.block && definition->settings.mode != BZ_BLOCK) {
            bz_store_log(backend, BIZID_LOG_WARNING,
                         "%s: --block has no effect without --mode block", definition->name);
        }
    }
}

/* Whether the series must not issue yet, since INCR keys have values that its counters lack. */
static bool awaits_move(bizid_store *store, const char *name)
{
    const bz_routes *routes = NULL;
    if (bz_catalog_routes(store->catalog, &routes, NULL) == BIZID_OK) {
        return bz_routes_lead_to(routes, routes->moved, name);
    }
    /* A definition that this host cannot use must not stop series that have no pattern. */
    const bz_definition *definition = NULL;
    return bz_catalog_find(store->catalog, name, &definition, NULL) == BIZID_OK &&
           definition->settings.given[BZ_OPTION_INCR_MATCH];
}

static bizid_status finish_move(bizid_store *store, const char *name, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    bizid_status status = awaits_move(store, name) ? bz_incr_finish_move(runtime, error) : BIZID_OK;
    if (status != BIZID_OK) {
        bz_error_prefix(error, "%s is defined, but waits for its INCR keys to be moved in", name);
    }
    return status;
}

/* `*overtaken` says that another host changed the catalog first. */
static bizid_status try_changes(bz_runtime *runtime, bz_change *changes, size_t count, bool dry_run,
                                bool *overtaken, bizid_error *error)
{
    bizid_store *store = runtime->store;
    g_auto(bz_plan) plan = {0};
    *overtaken = false;
    BZ_TRY(bz_refresh_catalog(store, error));
    BZ_TRY(
        bz_plan_changes(store->catalog, changes, count, bz_now_ms(&store->options), &plan, error));
    BZ_TRY(bz_check_store_suits(runtime, plan.definitions, error));
    BZ_TRY(bz_incr_check_move(runtime, plan.definitions, error));
    if (!dry_run && plan.entries->len > 0) {
        give_head_starts(runtime, plan.definitions);
        bizid_status status =
            BZ_ASK(runtime, append_catalog, plan.length, (const char *const *)plan.entries->pdata,
                   plan.entries->len, error);
        *overtaken = status == BIZID_CONFLICT;
        BZ_TRY(status);
        BZ_TRY(bz_refresh_catalog(store, error));
    }
    log_warnings(runtime->backend, plan.definitions);
    for (size_t i = 0; i < count && !dry_run; i++) {
        BZ_TRY(finish_move(store, changes[i].name, error));
    }
    return BIZID_OK;
}

bizid_status bz_change_catalog(bizid_store *store, bz_change *changes, size_t count, bool dry_run,
                               bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    runtime->backend->writes |= !dry_run;
    int64_t deadline = bz_retry_begin(&store->options).deadline;
    for (;;) {
        bool overtaken = false;
        bool last_try = g_get_monotonic_time() >= deadline;
        bizid_status status = try_changes(runtime, changes, count, dry_run, &overtaken, error);
        if (!overtaken) {
            return status;
        }
        if (last_try) {
            return bz_fail(error, BIZID_UNAVAILABLE,
                           "other hosts kept changing the definitions; try again");
        }
    }
}

bizid_series *bizid_series_cached(bizid_store *store, const char *name_or_template)
{
    bizid_series *series =
        name_or_template ? bz_catalog_series(store->catalog, store, name_or_template) : NULL;
    return series && awaits_move(store, name_or_template) ? NULL : series;
}

/* Says why, if this process knows no usable series of that name. */
static bizid_status look_up(bizid_store *store, const char *name, bizid_series **series,
                            bizid_error *error)
{
    const bz_definition *definition = NULL;
    BZ_TRY(bz_catalog_find(store->catalog, name, &definition, error));
    BZ_TRY(finish_move(store, name, error));
    *series = bz_catalog_series(store->catalog, store, name);
    return *series ? BIZID_OK : bz_fail(error, BIZID_NOT_FOUND, "%s was just removed", name);
}

bizid_status bizid_series_find(bizid_store *store, const char *name_or_template,
                               bizid_series **series, bizid_error *error)
{
    *series = bizid_series_cached(store, name_or_template);
    if (*series) {
        return BIZID_OK;
    }
    if (!name_or_template) {
        return bz_fail(error, BIZID_INVALID, "no series was named; give a name or a template");
    }
    BZ_TRY(bz_refresh_catalog(store, error));
    return look_up(store, name_or_template, series, error);
}

bizid_status bizid_series_get(bizid_store *store, const char *name_or_template,
                              bizid_series **series, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    runtime->backend->writes = true;
    bizid_status status = bizid_series_find(store, name_or_template, series, error);
    if (status != BIZID_NOT_FOUND || !bz_is_template(name_or_template)) {
        return status;
    }
    bz_change change = {
        .action = BZ_DEFINE, .name = name_or_template, .template_text = name_or_template};
    BZ_TRY(bz_change_catalog(store, &change, 1, false, error));
    return look_up(store, name_or_template, series, error);
}

bizid_status bizid_series_define(bizid_store *store, const char *name, const char *template_text,
                                 const bizid_pair *options, bizid_series **series,
                                 bizid_error *error)
{
    if (name && bz_is_template(name)) {
        return bz_fail(error, BIZID_INVALID,
                       "\"%.100s\" looks like a template; give a name first, then the template",
                       name);
    }
    bz_change change = {
        .action = BZ_DEFINE, .name = name, .template_text = template_text, .options = options};
    BZ_TRY(bz_change_catalog(store, &change, 1, false, error));
    return series ? look_up(store, name, series, error) : BIZID_OK;
}

bizid_status bizid_series_set(bizid_store *store, const char *name, const char *template_text,
                              const bizid_pair *options, bizid_error *error)
{
    bz_change change = {
        .action = BZ_AMEND, .name = name, .template_text = template_text, .options = options};
    return bz_change_catalog(store, &change, 1, false, error);
}

bizid_status bizid_series_remove(bizid_store *store, const char *name, bizid_error *error)
{
    bz_change change = {.action = BZ_REMOVE, .name = name};
    bizid_status status = bz_change_catalog(store, &change, 1, false, error);
    /* It was there at first, so an attempt whose reply was lost, or another host, removed it. */
    return status == BIZID_NOT_FOUND && change.outcome == BZ_REMOVED ? BIZID_OK : status;
}
