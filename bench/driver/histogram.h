/* Latencies in nanoseconds, to within 3%. */
#ifndef BENCH_HISTOGRAM_H
#define BENCH_HISTOGRAM_H

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 5, HISTOGRAM_BUCKETS = 64 << HISTOGRAM_STEP_BITS };

typedef struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
    uint64_t total;
    uint64_t max;
} histogram;

void histogram_add(histogram *times, uint64_t ns);
void histogram_merge(histogram *total, const histogram *times);

/* The time that `share` of the calls did not exceed, in microseconds. */
double histogram_us(const histogram *times, double share);

#endif
