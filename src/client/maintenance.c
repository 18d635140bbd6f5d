#include "client/maintenance.h"

#include "catalog/counter.h"
#include "issue/issuer.h"
#include "base/clock.h"
#include "base/thread.h"

enum {
    HEAD_START_MINUTES = 15, /* before midnight */
    USED_LATELY_HOURS = 96,  /* spans a long weekend */
    FIRST_PRUNE_SECONDS = 30,
    PRUNE_EVERY_SECONDS = 3600,
    PRUNE_STEPS = 32,      /* in one second */
    PRUNE_PAUSE_US = 2000, /* between steps, or callers would wait for them all */
    ONE_SHOTS_PER_PRUNE = 61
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
    if (!definition || !bz_takes_head_start(definition) ||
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

/* Says whether more is left to do. */
static bool prune(bz_runtime *runtime, int steps)
{
    bz_store *backend = runtime->backend;
    bool more = true;
    for (int i = 0; more && i < steps; i++) {
        if (i > 0) {
            g_usleep(PRUNE_PAUSE_US);
        }
        if (backend->ops->prune(backend, bz_now_ms(&backend->options), &more, NULL) != BIZID_OK) {
            return false;
        }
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
    }
    if (--maintenance->seconds_to_prune == 0) {
        maintenance->seconds_to_prune = prune(runtime, PRUNE_STEPS) ? 1 : PRUNE_EVERY_SECONDS;
    }
}

/* False once the store is closing. */
static bool rest(bz_maintenance *maintenance)
{
    int64_t until = g_get_monotonic_time() + G_USEC_PER_SEC;
    pthread_mutex_lock(&maintenance->lock);
    while (!maintenance->closing && g_get_monotonic_time() < until) {
        bz_cond_wait_until(&maintenance->closed, &maintenance->lock, until);
    }
    bool closing = maintenance->closing;
    pthread_mutex_unlock(&maintenance->lock);
    return !closing;
}

static void *keep(void *maintenance)
{
    while (rest(maintenance)) {
        maintain(maintenance);
    }
    return NULL;
}

void bz_maintenance_start(bz_maintenance *maintenance)
{
    if (!maintenance->started && !atomic_exchange(&maintenance->started, true)) {
        maintenance->has_thread = bz_thread_start(&maintenance->thread, keep, maintenance);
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
    if (runtime->store->options.one_shot && bz_dispatcher_round_trips(runtime->dispatcher) > 0 &&
        g_get_monotonic_time() % ONE_SHOTS_PER_PRUNE == 0 &&
        bizid_health(runtime->store, NULL) == BIZID_OK) {
        prune(runtime, 1);
    }
    pthread_cond_destroy(&maintenance->closed);
    pthread_mutex_destroy(&maintenance->lock);
    g_free(maintenance);
}
