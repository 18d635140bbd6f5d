#include "issue/incr/view.h"

#include "base/clock.h"
#include "base/error.h"
#include "issue/incr/move.h"

bizid_status bz_incr_view_take(bz_runtime *runtime, bz_incr_view *view, bizid_error *error)
{
    /* In this order, so that the routes are no older than the time says. */
    view->as_of = bz_catalog_as_of(runtime->store->catalog);
    return bz_catalog_routes(runtime->store->catalog, &view->routes, error);
}

static bizid_status read_once(bz_runtime *runtime, bz_incr_view *view, bizid_error *error)
{
    /* The first read may be the one that learns of a recovery, which puts itself in doubt. */
    for (int reads = 0; reads < 2; reads++) {
        BZ_TRY(bz_catalog_read(runtime->store->catalog, runtime->backend, error));
        BZ_TRY(bz_incr_view_take(runtime, view, error));
        if (view->as_of != 0) {
            return BIZID_OK;
        }
    }
    return bz_fail(error, BIZID_UNAVAILABLE, "the store is being stopped or recovered; try again");
}

bizid_status bz_incr_view_read(bz_runtime *runtime, bz_incr_view *view, bizid_error *error)
{
    return BZ_RETRY(runtime, read_once(runtime, view, error));
}

bool bz_incr_view_covers(const bz_incr_view *view, const char *key, int64_t at)
{
    return (view->as_of != 0 && at - view->as_of < BZ_INCR_FRESH_US) ||
           bz_routes_match(view->routes, key) < view->routes->count;
}

bool bz_incr_view_allows_plain(const bz_incr_view *view, const char *key)
{
    return !view->routes->stopped && bz_routes_match(view->routes, key) == view->routes->count;
}

/* The maintenance gives tomorrow's head start only to series whose handles have a definition. */
static void note_use(bizid_store *store, const bz_definition *definition, int64_t now)
{
    if (definition->used_in_hour != now / 3600) {
        bz_definition_note_use(definition, now);
        bizid_series *series = bz_catalog_series(store->catalog, store, definition->name);
        if (series) {
            (void)bz_series_definition(series, &definition, NULL);
        }
    }
}

bizid_status bz_incr_view_target(const bz_incr_view *view, const bz_runtime *runtime,
                                 const char *key, bz_incr_target *target, bizid_error *error)
{
    const bz_routes *routes = view->routes;
    int64_t now = routes->count ? bz_now_seconds(&runtime->store->options) : 0;
    BZ_TRY(bz_incr_key_target(routes, key, now, target, error));
    if (!target->bound.definition) {
        return routes->stopped ? bz_fail_incr_stopped(error) : BIZID_OK;
    }
    note_use(runtime->store, target->bound.definition, now);
    bz_request_note_lead(&target->bound, now);
    return target->route < routes->moved ? BIZID_OK : BIZID_NOT_READY;
}
