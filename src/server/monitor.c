#include "server/monitor.h"

#include "base/error.h"
#include "base/thread.h"
#include "server/log.h"
#include "server/pool.h"

enum {
    MOMENT_US = 500000,
    SILENCE_US = 2000000, /* a probe that is open for this long counts as failed */
    SURVEY_REST = 50,     /* a survey reads every counter, so rest this many times its length */
    SURVEYED_COUNTERS = 20
};

struct bz_monitor {
    bizid_store *store;
    bz_pool *pool;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t probing_since; /* 0 while none is open */
    bizid_error probed;
    int64_t surveying_since;
    int64_t survey_due;
    char *survey;
};

/* With the lock held, waits until `*since` is cleared or a moment old. */
static void wait_a_moment(bz_monitor *monitor, const int64_t *since)
{
    int64_t deadline = *since + MOMENT_US;
    while (*since != 0 && bz_cond_wait_until(&monitor->changed, &monitor->lock, deadline)) {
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

static void probe(void *context, const bizid_error *refusal)
{
    bz_monitor *monitor = context;
    bizid_error result = refusal != NULL ? *refusal : ask_store(monitor->store);
    pthread_mutex_lock(&monitor->lock);
    bool news = result.status != monitor->probed.status;
    monitor->probed = result;
    monitor->probing_since = 0;
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->lock);
    if (news && result.status == BIZID_OK) {
        bz_log(BIZID_LOG_INFO, "ready", NULL);
    } else if (news) {
        bz_log(BIZID_LOG_ERROR, "not ready",
               BIZID_PAIRS({"code", bizid_status_name(result.status)}, {"cause", result.message}));
    }
}

void bz_monitor_probe(bz_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    bool start = monitor->probing_since == 0;
    if (start) {
        monitor->probing_since = g_get_monotonic_time();
    }
    pthread_mutex_unlock(&monitor->lock);
    if (start) {
        bz_pool_submit(monitor->pool, probe, monitor);
    }
}

bizid_status bz_monitor_readiness(bz_monitor *monitor, bizid_error *error)
{
    pthread_mutex_lock(&monitor->lock);
    *error = monitor->probed;
    int64_t since = monitor->probing_since;
    pthread_mutex_unlock(&monitor->lock);
    bool silent = since != 0 && g_get_monotonic_time() - since > SILENCE_US;
    if (error->status == BIZID_NOT_READY || (error->status == BIZID_OK && silent)) {
        return bz_fail(error, BIZID_UNAVAILABLE, "the store has not answered");
    }
    return error->status != BIZID_OK ? error->status : bizid_health(monitor->store, error);
}

static void survey(void *context, const bizid_error *refusal)
{
    bz_monitor *monitor = context;
    char *json = NULL;
    bool surveyed = refusal == NULL && bizid_status_report(monitor->store, NULL, SURVEYED_COUNTERS,
                                                           &json, NULL) == BIZID_OK;
    pthread_mutex_lock(&monitor->lock);
    if (surveyed) {
        int64_t now = g_get_monotonic_time();
        monitor->survey_due = now + (now - monitor->surveying_since) * SURVEY_REST;
        bizid_free(monitor->survey);
        monitor->survey = json;
    }
    monitor->surveying_since = 0;
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->lock);
}

json_t *bz_monitor_survey(bz_monitor *monitor)
{
    int64_t now = g_get_monotonic_time();
    pthread_mutex_lock(&monitor->lock);
    if (monitor->surveying_since == 0 && now >= monitor->survey_due) {
        monitor->surveying_since = now;
        pthread_mutex_unlock(&monitor->lock);
        bz_pool_submit(monitor->pool, survey, monitor);
        pthread_mutex_lock(&monitor->lock);
    }
    wait_a_moment(monitor, &monitor->surveying_since);
    g_autofree char *json = g_strdup(monitor->survey);
    pthread_mutex_unlock(&monitor->lock);
    return json != NULL ? json_loads(json, 0, NULL) : NULL;
}

bz_monitor *bz_monitor_new(bizid_store *store)
{
    bz_monitor *monitor = g_new0(bz_monitor, 1);
    monitor->store = store;
    monitor->pool = bz_pool_new(2, UINT32_MAX);
    monitor->probed.status = BIZID_NOT_READY;
    pthread_mutex_init(&monitor->lock, NULL);
    bz_cond_init(&monitor->changed);
    bz_monitor_probe(monitor);
    pthread_mutex_lock(&monitor->lock);
    wait_a_moment(monitor, &monitor->probing_since);
    pthread_mutex_unlock(&monitor->lock);
    return monitor;
}

void bz_monitor_free(bz_monitor *monitor)
{
    bz_pool_free(monitor->pool);
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->lock);
    bizid_free(monitor->survey);
    g_free(monitor);
}
