#include "client/maintenance.h"

#include "base/clock.h"
#include "base/thread.h"
#include "catalog/counter.h"
#include "issue/issuer.h"

enum {
    HEAD_START_MINUTES = 15, /* before midnight */
    USED_LATELY_HOURS = 96,  /* spans a long weekend */
    FIRST_PRUNE_SECONDS = 30,
    PRUNE_EVERY_SECONDS = 60, /* the store says whether anything is due */
    PRUNE_FOR_US = 900000,    /* of each second, while there is more */
    PRUNE_PAUSE_US = 2000     /* between steps, which leaves the store to callers */
};

struct bz_maintenance {
    bz_runtime *runtime;
    _Atomic bool started;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t closed;
    bool closing;
    unsigned seconds_to_prune;
    bool behind; /* with pruning, so it does not rest */
};

bz_maintenance *bz_maintenance_new(bz_runtime *runtime)
{
    bz_maintenance *maintenance = g_new0(bz_maintenance, 1);
    maintenance->runtime = runtime;
    maintenance->started = runtime->store->options.one_shot;
    maintenance->seconds_to_prune = FIRST_PRUNE_SECONDS;
    pthread_mutex_init(&maintenance->lock, NULL);
    bz_cond_init(&maintenance->closed);
    return maintenance;
}

static void prepare_tomorrow(bz_runtime *runtime, bizid_series *series, int64_t now)
{
    const bz_definition *definition = series->definition;
    bz_minute minute = 0;
    if (!definition || !bz_takes_head_start(definition, runtime->backend) ||
        now / 3600 - definition->used_in_hour > USED_LATELY_HOURS ||
        bz_definition_minute(definition, now, &minute, NULL) != BIZID_OK) {
        return;
    }
    bz_minute midnight = (minute / BZ_DAY_MINUTES + 1) * BZ_DAY_MINUTES;
    if (midnight - minute <= HEAD_START_MINUTES && series->head_started_on != midnight &&
        bz_head_start(definition, runtime->backend, midnight, NULL) == BIZID_OK) {
        series->head_started_on = midnight;
    }
}

/* If this fails, the next round tries again, or the next process to date a number so far ahead. */
static void save_lead(bz_runtime *runtime, const bizid_series *series)
{
    const bz_definition *definition = series->definition;
    int32_t days = definition ? definition->lead_days : 0;
    g_autofree char *name = days ? bz_lead_property(definition) : NULL;
    bz_catalog *catalog = series->catalog;
    bz_store *backend = runtime->backend;
    if (!name || days <= bz_catalog_property(catalog, name)) {
        return;
    }
    g_autofree char *entry = bz_property_entry(name, days);
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    size_t length = 0;
    if (bz_catalog_read(catalog, backend, NULL) == BIZID_OK &&
        bz_catalog_history(catalog, history, NULL, &length, NULL) == BIZID_OK &&
        days > bz_catalog_property(catalog, name) &&
        backend->ops->append_catalog(backend, length, (const char *[]){entry}, 1, NULL) ==
            BIZID_OK) {
        bz_catalog_read(catalog, backend, NULL); /* so that this host's copy has it too */
    }
}

/* Takes steps for that long, and at least one. Says whether more is left to do. */
static bool prune_for(bz_runtime *runtime, int64_t duration_us)
{
    bz_store *backend = runtime->backend;
    int64_t until = g_get_monotonic_time() + duration_us;
    bool more = false;
    while (backend->ops->prune(backend, bz_now_ms(&backend->options), &more, NULL) == BIZID_OK &&
           more && g_get_monotonic_time() < until) {
        g_usleep(PRUNE_PAUSE_US);
    }
    return more;
}

/* Failures are left for callers to meet and report; each task comes round again. */
static void maintain(bz_maintenance *maintenance)
{
    bz_runtime *runtime = maintenance->runtime;
    for (size_t mode = 0; mode < BZ_MODES; mode++) {
        if (runtime->issuers[mode] && bz_issuers[mode]->maintain) {
            bz_issuers[mode]->maintain(runtime->issuers[mode]);
        }
    }
    bz_catalog *catalog = runtime->store->catalog;
    if (bz_catalog_read(catalog, runtime->backend, NULL) != BIZID_OK) {
        return;
    }
    bz_breaker_close(&runtime->breaker, BZ_WHOLE_STORE);

    int64_t now = bz_now_seconds(&runtime->store->options);
    bizid_series *series = bz_catalog_handles(catalog);
    for (; series; series = series->older) {
        prepare_tomorrow(runtime, series, now);
        save_lead(runtime, series);
    }
    if (--maintenance->seconds_to_prune == 0) {
        maintenance->behind = prune_for(runtime, PRUNE_FOR_US);
        maintenance->seconds_to_prune = maintenance->behind ? 1 : PRUNE_EVERY_SECONDS;
    }
}

/* False once the store is closing. */
static bool wait_for_next_round(bz_maintenance *maintenance)
{
    int64_t until =
        g_get_monotonic_time() + G_USEC_PER_SEC - (maintenance->behind ? PRUNE_FOR_US : 0);
    maintenance->behind = false;
    pthread_mutex_lock(&maintenance->lock);
    while (!maintenance->closing && g_get_monotonic_time() < until) {
        bz_cond_wait_until(&maintenance->closed, &maintenance->lock, until);
    }
    bool closing = maintenance->closing;
    pthread_mutex_unlock(&maintenance->lock);
    return !closing;
}

static void *run_thread(void *maintenance)
{
    while (wait_for_next_round(maintenance)) {
        maintain(maintenance);
    }
    return NULL;
}

void bz_maintenance_start(bz_maintenance *maintenance)
{
    if (!maintenance->started && !atomic_exchange(&maintenance->started, true)) {
        maintenance->has_thread = bz_thread_start(&maintenance->thread, run_thread, maintenance);
        maintenance->started = maintenance->has_thread;
    }
}

void bz_maintenance_stop(bz_maintenance *maintenance)
{
    if (atomic_exchange(&maintenance->started, true) && maintenance->has_thread) {
        pthread_mutex_lock(&maintenance->lock);
        maintenance->closing = true;
        pthread_cond_signal(&maintenance->closed);
        pthread_mutex_unlock(&maintenance->lock);
        pthread_join(maintenance->thread, NULL);
    }
}

void bz_maintenance_free(bz_maintenance *maintenance)
{
    bz_runtime *runtime = maintenance->runtime;
    if (runtime->backend->writes &&
        runtime->backend->ops->health(runtime->backend, &(unsigned){0}, NULL) == BIZID_OK) {
        bizid_series *series = bz_catalog_handles(runtime->store->catalog);
        for (; series; series = series->older) {
            save_lead(runtime, series);
        }
        if (runtime->store->options.one_shot &&
            bz_dispatcher_round_trips(runtime->dispatcher) > 0) {
            prune_for(runtime, 0);
        }
    }
    pthread_cond_destroy(&maintenance->closed);
    pthread_mutex_destroy(&maintenance->lock);
    g_free(maintenance);
}
