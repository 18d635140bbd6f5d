#include "client/handle.h"

#include "base/error.h"
#include "client/maintenance.h"
#include "issue/incr/parking.h"
#include "issue/issuer.h"
#include "store/open.h"

void bz_runtime_revoke(bz_runtime *runtime)
{
    for (size_t mode = 0; mode < BZ_MODES; mode++) {
        if (runtime->issuers[mode] && bz_issuers[mode]->revoke) {
            bz_issuers[mode]->revoke(runtime->issuers[mode]);
        }
    }
    bz_catalog_doubt(runtime->store->catalog);
    /* Last, so that no cursor takes revoked numbers under the new count. */
    runtime->store->revocations++;
}

static void on_progress(void *context)
{
    bz_dispatcher_progress(((bz_runtime *)context)->dispatcher);
}

static void on_revoked(void *context)
{
    bz_runtime_revoke(context);
}

static void on_catalog_replaced(void *context)
{
    bz_catalog_invalidate(((bz_runtime *)context)->store->catalog);
}

static bizid_status runtime_new(bizid_store *store, const char *address, bz_runtime **result,
                                bizid_error *error)
{
    g_autofree bz_runtime *runtime = g_new0(bz_runtime, 1);
    runtime->store = store;
    runtime->breaker.options = &store->options;
    bz_listener listener = {on_progress, on_revoked, on_catalog_replaced, runtime};
    BZ_TRY(bz_store_open(address, &store->options, &listener, &store->memory, &runtime->backend,
                         error));
    runtime->dispatcher = bz_dispatcher_new(runtime->backend, &runtime->breaker);
    runtime->maintenance = bz_maintenance_new(runtime);
    runtime->parking = bz_parking_new(runtime);
    for (size_t mode = 0; mode < BZ_MODES; mode++) {
        if (bz_issuers[mode] && bz_issuers[mode]->open) {
            runtime->issuers[mode] = bz_issuers[mode]->open(runtime);
        }
    }
    *result = g_steal_pointer(&runtime);
    return BIZID_OK;
}

static void runtime_free(bz_runtime *runtime)
{
    /* Maintenance and parked calls may dispatch, and a callback may submit; none outlasts this. */
    bz_maintenance_stop(runtime->maintenance);
    bz_parking_drain(runtime->parking);
    bz_dispatcher_drain(runtime->dispatcher);
    bz_parking_free(runtime->parking);
    bz_maintenance_free(runtime->maintenance);
    runtime->backend->ops->close(runtime->backend);
    bz_dispatcher_free(runtime->dispatcher);
    for (size_t mode = 0; mode < BZ_MODES; mode++) {
        if (runtime->issuers[mode]) {
            bz_issuers[mode]->close(runtime->issuers[mode]);
        }
    }
    g_free(runtime);
}

bizid_status bz_runtime_get(bizid_store *store, bz_runtime **runtime, bizid_error *error)
{
    *runtime = store->runtime;
    if (!*runtime) {
        bz_runtime *built = NULL;
        BZ_TRY(runtime_new(store, store->address, &built, error));
        if (atomic_compare_exchange_strong(&store->runtime, runtime, built)) {
            *runtime = built;
        } else {
            runtime_free(built);
        }
    }
    bz_maintenance_start((*runtime)->maintenance);
    return BIZID_OK;
}

static bizid_options with_defaults(const bizid_options *given)
{
    bizid_options defaults = bizid_default_options();
    bizid_options options = given ? *given : defaults;
    if (options.timeout_ms == 0) {
        options.timeout_ms = defaults.timeout_ms;
    }
    if (options.cached_counters == 0) {
        options.cached_counters = defaults.cached_counters;
    }
    options.state_dir = options.state_dir ? g_canonicalize_filename(options.state_dir, NULL)
                                          : bizid_default_state_dir();
    return options;
}

/* A child opens the store again, perhaps after changing directory. */
static char *lasting_address(const char *address)
{
    if (!address || !*address || strstr(address, "://") || g_path_is_absolute(address)) {
        return g_strdup(address);
    }
    g_autofree char *directory = g_get_current_dir();
    return g_build_filename(directory, address, NULL);
}

static void abandon_runtime(void *context)
{
    /* Never freed, since their locks may be held for ever; listed, so that they do not look leaked.
     */
    static bz_runtime *abandoned;
    bizid_store *store = context;
    bz_runtime *runtime = atomic_exchange(&store->runtime, NULL);
    if (runtime) {
        runtime->abandoned = abandoned;
        abandoned = runtime;
    }
    bz_catalog_doubt(store->catalog);
    store->revocations++;
}

bizid_status bizid_open(const char *address, const bizid_options *options, bizid_store **store,
                        bizid_error *error)
{
    bizid_store *opened = g_new0(bizid_store, 1);
    opened->options = with_defaults(options);
    opened->address = lasting_address(address);
    opened->catalog = bz_catalog_new(NULL, NULL);
    opened->warned = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    opened->lock = (bz_fork_lock){.in_child = abandon_runtime, .context = opened};
    bz_fork_lock_init(&opened->lock);

    bz_runtime *runtime = NULL;
    bizid_status status = runtime_new(opened, address, &runtime, error);
    opened->runtime = runtime;
    if (status != BIZID_OK) {
        g_clear_pointer(&opened, bizid_close);
    }
    *store = opened;
    return status;
}

void bizid_close(bizid_store *store)
{
    if (!store) {
        return;
    }

    if (store->runtime) {
        runtime_free(store->runtime);
    }
    bz_fork_lock_destroy(&store->lock);
    bz_catalog_free(store->catalog);
    g_hash_table_unref(store->warned);
    g_free((char *)store->options.state_dir);
    g_free(store->address);
    g_free(store);
}

bizid_status bizid_init(bizid_store *store, bool fresh, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    BZ_TRY(BZ_ASK(runtime, init, fresh, NULL, error));
    bz_catalog_invalidate(store->catalog);
    bz_runtime_revoke(runtime);
    return BIZID_OK;
}

bizid_status bizid_address_with_id(bizid_store *store, char **address, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    return BZ_ASK(runtime, address_with_id, address, error);
}
