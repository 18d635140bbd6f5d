#include "server/telemetry/health.h"

#include "base/error.h"
#include "base/thread.h"
#include "server/pool.h"
#include "server/telemetry/log.h"

enum {
    MOMENT_US = 500000,
    SILENCE_US = 2000000, /* a probe that is open for this long counts as failed */
    REPORT_REST = 50,     /* a report reads every counter, so rest this many times its length */
    REPORTED_COUNTERS = 20
};

struct bz_health {
    bizid_store *store;
    bz_pool *pool;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t probing_since; /* 0 while none is open */
    bizid_error probed;
    int64_t reporting_since;
    int64_t report_due;
    char *report;
};

/* With the lock held, waits until `*since` is cleared or a moment old. */
static void wait_a_moment(bz_health *health, const int64_t *since)
{
    int64_t deadline = *since + MOMENT_US;
    while (*since != 0 && bz_cond_wait_until(&health->changed, &health->lock, deadline)) {
    }
}

/* Reading a counter that need not exist is the cheapest call that always reaches the store. */
static bizid_error ask_store(bizid_store *store)
{
    bizid_error error = {BIZID_OK, ""};
    int64_t value = 0;
    int64_t expiry = 0;
    bizid_status status = bizid_counter_get(store, "readyz", &value, &expiry, &error);
    error.status = status == BIZID_NOT_FOUND ? BIZID_OK : status;
    return error;
}

static void probe_store(void *context, const bizid_error *refusal)
{
    bz_health *health = context;
    bizid_error result = refusal != NULL ? *refusal : ask_store(health->store);
    pthread_mutex_lock(&health->lock);
    bool news = result.status != health->probed.status;
    health->probed = result;
    health->probing_since = 0;
    pthread_cond_broadcast(&health->changed);
    pthread_mutex_unlock(&health->lock);
    if (news && result.status == BIZID_OK) {
        bz_log(BIZID_LOG_INFO, "ready", NULL);
    } else if (news) {
        bz_log(BIZID_LOG_ERROR, "not ready",
               BIZID_PAIRS({"code", bizid_status_name(result.status)}, {"cause", result.message}));
    }
}

void bz_health_probe(bz_health *health)
{
    pthread_mutex_lock(&health->lock);
    bool start = health->probing_since == 0;
    if (start) {
        health->probing_since = g_get_monotonic_time();
    }
    pthread_mutex_unlock(&health->lock);
    if (start) {
        bz_pool_submit(health->pool, probe_store, health);
    }
}

bizid_status bz_health_readiness(bz_health *health, bizid_error *error)
{
    pthread_mutex_lock(&health->lock);
    *error = health->probed;
    int64_t since = health->probing_since;
    pthread_mutex_unlock(&health->lock);
    bool silent = since != 0 && g_get_monotonic_time() - since > SILENCE_US;
    if (error->status == BIZID_NOT_READY || (error->status == BIZID_OK && silent)) {
        return bz_fail(error, BIZID_UNAVAILABLE, "the store has not answered");
    }
    return error->status != BIZID_OK ? error->status : bizid_health(health->store, error);
}

static void fetch_report(void *context, const bizid_error *refusal)
{
    bz_health *health = context;
    char *json = NULL;
    bool reported = refusal == NULL && bizid_status_report(health->store, NULL, REPORTED_COUNTERS,
                                                           &json, NULL) == BIZID_OK;
    pthread_mutex_lock(&health->lock);
    if (reported) {
        int64_t now = g_get_monotonic_time();
        health->report_due = now + (now - health->reporting_since) * REPORT_REST;
        bizid_free(health->report);
        health->report = json;
    }
    health->reporting_since = 0;
    pthread_cond_broadcast(&health->changed);
    pthread_mutex_unlock(&health->lock);
}

json_t *bz_health_status_report(bz_health *health)
{
    int64_t now = g_get_monotonic_time();
    pthread_mutex_lock(&health->lock);
    if (health->reporting_since == 0 && now >= health->report_due) {
        health->reporting_since = now;
        pthread_mutex_unlock(&health->lock);
        bz_pool_submit(health->pool, fetch_report, health);
        pthread_mutex_lock(&health->lock);
    }
    wait_a_moment(health, &health->reporting_since);
    g_autofree char *json = g_strdup(health->report);
    pthread_mutex_unlock(&health->lock);
    return json != NULL ? json_loads(json, 0, NULL) : NULL;
}

bz_health *bz_health_new(bizid_store *store)
{
    bz_health *health = g_new0(bz_health, 1);
    health->store = store;
    health->pool = bz_pool_new(2, UINT32_MAX);
    health->probed.status = BIZID_NOT_READY;
    pthread_mutex_init(&health->lock, NULL);
    bz_cond_init(&health->changed);
    bz_health_probe(health);
    pthread_mutex_lock(&health->lock);
    wait_a_moment(health, &health->probing_since);
    pthread_mutex_unlock(&health->lock);
    return health;
}

void bz_health_free(bz_health *health)
{
    bz_pool_free(health->pool);
    pthread_cond_destroy(&health->changed);
    pthread_mutex_destroy(&health->lock);
    bizid_free(health->report);
    g_free(health);
}
