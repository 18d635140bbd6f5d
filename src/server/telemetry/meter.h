/* What one event loop has done. Only that loop counts, so counting takes no lock. */
#ifndef BZ_SERVER_TELEMETRY_METER_H
#define BZ_SERVER_TELEMETRY_METER_H

#include <bizid/bizid.h>
#include <glib.h>
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    BZ_OUTCOMES = BIZID_UNINITIALISED + 1,
    BZ_LATENCY_BUCKETS = 12,
    BZ_LABELLED_SERIES_MAX = 200, /* further series are counted together */
    BZ_HISTORY_LENGTH = 90,
    BZ_HISTORY_STEP_SECONDS = 2
};

/* In microseconds. The last bucket has no bound. */
extern const int64_t bz_latency_bounds[BZ_LATENCY_BUCKETS - 1];

typedef _Atomic uint64_t bz_count;

typedef struct bz_series_meter {
    bz_count numbers;
    uint64_t recorded; /* `numbers` at the last step of the history */
    uint64_t history[BZ_HISTORY_LENGTH];
} bz_series_meter;

typedef struct bz_meter {
    const char *protocol;
    bz_count outcomes[BZ_OUTCOMES];
    bz_count refusals;
    bz_count connections;
    bz_count latencies[BZ_LATENCY_BUCKETS];
    bz_count latency_sum_us;
    int64_t sampled_at_ms;
    pthread_mutex_t lock; /* for the histories, for adding a series, and for other threads' reads */
    GHashTable *by_series; /* name to bz_series_meter */
} bz_meter;

static inline uint64_t bz_count_read(const bz_count *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static inline void bz_count_set(bz_count *count, uint64_t value)
{
    atomic_store_explicit(count, value, memory_order_relaxed);
}

static inline void bz_count_add(bz_count *count, uint64_t amount)
{
    bz_count_set(count, bz_count_read(count) + amount);
}

void bz_meter_init(bz_meter *meter, const char *protocol);
void bz_meter_destroy(bz_meter *meter);

/* When a request for numbers began, or 0 for one that is not timed. At most one is timed for each
 * value of the loop's clock, so a quiet server times them all and a busy one pays little. */
static inline int64_t bz_meter_start(bz_meter *meter, int64_t loop_ms)
{
    if (meter->sampled_at_ms == loop_ms) {
        return 0;
    }
    meter->sampled_at_ms = loop_ms;
    return g_get_monotonic_time();
}

/* Counts `requests` that ended alike. */
void bz_meter_finish(bz_meter *meter, int64_t started, bizid_status outcome, uint64_t requests);
void bz_meter_issued(bz_meter *meter, const char *series, uint64_t numbers);

/* These two are for any thread. The second adds each series' history, oldest step first, to the
 * array of that name in `series`. */
void bz_meter_step(bz_meter *meter);
void bz_meter_add_history(bz_meter *meter, json_t *series);

#endif
