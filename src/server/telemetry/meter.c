#include "server/telemetry/meter.h"

#include <string.h>

const int64_t bz_latency_bounds[] = {10,    50,    250,    1000,    2500,   5000,
                                     10000, 50000, 250000, 1000000, 5000000};

void bz_meter_init(bz_meter *meter, const char *protocol)
{
    *meter = (bz_meter){.protocol = protocol};
    pthread_mutex_init(&meter->lock, NULL);
    meter->by_series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void bz_meter_destroy(bz_meter *meter)
{
    g_hash_table_destroy(meter->by_series);
    pthread_mutex_destroy(&meter->lock);
}

void bz_meter_finish(bz_meter *meter, int64_t started, bizid_status outcome, uint64_t requests)
{
    bz_count_add(&meter->outcomes[MIN((int)outcome, BZ_OUTCOMES - 1)], requests);
    if (started == 0) {
        return;
    }
    int64_t elapsed = g_get_monotonic_time() - started;
    size_t bucket = 0;
    while (bucket < BZ_LATENCY_BUCKETS - 1 && elapsed > bz_latency_bounds[bucket]) {
        bucket++;
    }
    bz_count_add(&meter->latencies[bucket], 1);
    bz_count_add(&meter->latency_sum_us, (uint64_t)elapsed);
}

void bz_meter_issued(bz_meter *meter, const char *series, uint64_t numbers)
{
    bz_series_meter *counts = g_hash_table_lookup(meter->by_series, series);
    if (counts == NULL && g_hash_table_size(meter->by_series) >= BZ_LABELLED_SERIES_MAX) {
        series = "(other)";
        counts = g_hash_table_lookup(meter->by_series, series);
    }
    if (counts == NULL) {
        counts = g_new0(bz_series_meter, 1);
        pthread_mutex_lock(&meter->lock);
        g_hash_table_insert(meter->by_series, g_strdup(series), counts);
        pthread_mutex_unlock(&meter->lock);
    }
    bz_count_add(&counts->numbers, numbers);
}

static void step_history(void *name, void *value, void *context)
{
    (void)name;
    (void)context;
    bz_series_meter *counts = value;
    uint64_t numbers = bz_count_read(&counts->numbers);
    memmove(counts->history, counts->history + 1, sizeof counts->history - sizeof *counts->history);
    counts->history[BZ_HISTORY_LENGTH - 1] = numbers - counts->recorded;
    counts->recorded = numbers;
}

void bz_meter_step(bz_meter *meter)
{
    pthread_mutex_lock(&meter->lock);
    g_hash_table_foreach(meter->by_series, step_history, NULL);
    pthread_mutex_unlock(&meter->lock);
}

static void add_history(void *name, void *value, void *series)
{
    const bz_series_meter *counts = value;
    const json_t *before = json_object_get(series, name);
    json_t *sums = json_array();
    for (size_t i = 0; i < BZ_HISTORY_LENGTH; i++) {
        json_int_t other = json_integer_value(json_array_get(before, i));
        json_array_append_new(sums, json_integer(other + (json_int_t)counts->history[i]));
    }
    json_object_set_new(series, name, sums);
}

void bz_meter_add_history(bz_meter *meter, json_t *series)
{
    pthread_mutex_lock(&meter->lock);
    g_hash_table_foreach(meter->by_series, add_history, series);
    pthread_mutex_unlock(&meter->lock);
}
