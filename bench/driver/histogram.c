#include "histogram.h"

#include <glib.h>

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

void histogram_add(histogram *times, uint64_t ns)
{
    uint64_t shift = g_bit_storage(ns | STEPS) - 1 - HISTOGRAM_STEP_BITS;
    times->counts[shift * STEPS + (ns >> shift)]++;
    times->total++;
    times->max = MAX(times->max, ns);
}

static uint64_t bucket_end(uint64_t bucket)
{
    uint64_t shift = MAX(bucket / STEPS, 1) - 1;
    return ((bucket - shift * STEPS + 1) << shift) - 1;
}

void histogram_merge(histogram *total, const histogram *times)
{
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        total->counts[i] += times->counts[i];
    }
    total->total += times->total;
    total->max = MAX(total->max, times->max);
}

double histogram_us(const histogram *times, double share)
{
    uint64_t bucket = 0;
    for (uint64_t seen = times->counts[0]; (double)seen < share * (double)times->total;) {
        seen += times->counts[++bucket];
    }
    return (double)MIN(bucket_end(bucket), times->max) / 1000;
}
