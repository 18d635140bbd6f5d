/* What to time, as given by the flags. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <bizid/bizid.h>
#include <glib.h>

typedef struct workload {
    char *interface;
    char *store;
    char *series_name;
    char *template_text;
    char **options;
    char **then;
    char *parameter;
    char *value_prefix;
    int threads;
    int counters;
    int batch;
    int window;
    double warm_up;
    double pause;
    double seconds;
    gint64 clock_ms;
    gboolean each_once;
    gboolean keys;
    gboolean latency;
    gboolean by_text;

    char *values; /* the parameter's value for each counter, `value_size` bytes apart */
    size_t value_size;
    bizid_series *series;
    bizid_store *opened;
} workload;

void workload_parse(workload *work, int argc, char **argv);

/* Opens the store, and defines the series. */
void workload_open(workload *work);

/* A replaced clock stands still until this. */
void workload_start_clock(void);

int64_t now_ns(void);

G_NORETURN void die(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
