#include "server/meter.h"

#include <string.h>

const int64_t bz_latency_bounds[] = {10,    50,    250,    1000,    2500,   5000,
                                     10000, 50000, 250000, 1000000, 5000000};

void bz_meter_init(bz_meter *meter, const char *protocol)
{
    *meter = (bz_meter){.protocol = protocol};
    pthread_mutex_init(&meter->lock, NULL);
    meter->tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void bz_meter_destroy(bz_meter *meter)
{
    g_hash_table_destroy(meter->tallies);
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
    bz_tally *tally = g_hash_table_lookup(meter->tallies, series);
    if (tally == NULL && g_hash_table_size(meter->tallies) >= BZ_LABELLED_SERIES_MAX) {
        series = "(other)";
        tally = g_hash_table_lookup(meter->tallies, series);
    }
    if (tally == NULL) {
        tally = g_new0(bz_tally, 1);
        pthread_mutex_lock(&meter->lock);
        g_hash_table_insert(meter->tallies, g_strdup(series), tally);
        pthread_mutex_unlock(&meter->lock);
    }
    bz_count_add(&tally->numbers, numbers);
}

static void step_tally(void *name, void *value, void *context)
{
    (void)name;
    (void)context;
    bz_tally *tally = value;
    uint64_t numbers = bz_count_read(&tally->numbers);
    memmove(tally->history, tally->history + 1, sizeof tally->history - sizeof *tally->history);
    tally->history[BZ_HISTORY_LENGTH - 1] = numbers - tally->recorded;
    tally->recorded = numbers;
}

void bz_meter_step(bz_meter *meter)
{
    pthread_mutex_lock(&meter->lock);
    g_hash_table_foreach(meter->tallies, step_tally, NULL);
    pthread_mutex_unlock(&meter->lock);
}

static void add_history(void *name, void *value, void *series)
{
    const bz_tally *tally = value;
    const json_t *before = json_object_get(series, name);
    json_t *sums = json_array();
    for (size_t i = 0; i < BZ_HISTORY_LENGTH; i++) {
        json_int_t other = json_integer_value(json_array_get(before, i));
        json_array_append_new(sums, json_integer(other + (json_int_t)tally->history[i]));
    }
    json_object_set_new(series, name, sums);
}

void bz_meter_add_history(bz_meter *meter, json_t *series)
{
    pthread_mutex_lock(&meter->lock);
    g_hash_table_foreach(meter->tallies, add_history, series);
    pthread_mutex_unlock(&meter->lock);
}
