#include "server/telemetry/metrics.h"

#include "server/text.h"

#include <inttypes.h>

typedef void meter_writer(GString *out, const char *name, bz_meter *meter);
typedef double series_gauge(const json_t *series);

static void begin_metric(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* `label` may be NULL. */
static void write_count(GString *out, const char *name, const bz_meter *meter, const char *label,
                        const char *value, uint64_t count)
{
    g_string_append_printf(out, "%s{protocol=\"%s\"", name, meter->protocol);
    if (label != NULL) {
        g_string_append_printf(out, ",%s=", label);
        bz_append_quoted(out, value, strlen(value));
    }
    g_string_append_printf(out, "} %" PRIu64 "\n", count);
}

static void write_numbers(GString *out, const char *name, bz_meter *meter)
{
    GHashTableIter each;
    void *series = NULL;
    void *counts = NULL;
    pthread_mutex_lock(&meter->lock);
    g_hash_table_iter_init(&each, meter->by_series);
    while (g_hash_table_iter_next(&each, &series, &counts)) {
        write_count(out, name, meter, "series", series,
                    bz_count_read(&((bz_series_meter *)counts)->numbers));
    }
    pthread_mutex_unlock(&meter->lock);
}

static void write_outcomes(GString *out, const char *name, bz_meter *meter)
{
    for (int outcome = 0; outcome < BZ_OUTCOMES; outcome++) {
        write_count(out, name, meter, "outcome", bizid_status_name((bizid_status)outcome),
                    bz_count_read(&meter->outcomes[outcome]));
    }
}

static void write_latency(GString *out, const char *name, bz_meter *meter)
{
    g_autofree char *bucket_name = g_strconcat(name, "_bucket", NULL);
    g_autofree char *count_name = g_strconcat(name, "_count", NULL);
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    uint64_t count = 0;
    for (size_t i = 0; i < BZ_LATENCY_BUCKETS; i++) {
        const char *bound = "+Inf";
        if (i < BZ_LATENCY_BUCKETS - 1) {
            bound = g_ascii_formatd(seconds, sizeof seconds, "%g",
                                    (double)bz_latency_bounds[i] / G_USEC_PER_SEC);
        }
        count += bz_count_read(&meter->latencies[i]);
        write_count(out, bucket_name, meter, "le", bound, count);
    }
    write_count(out, count_name, meter, NULL, NULL, count);
    g_ascii_formatd(seconds, sizeof seconds, "%.6f",
                    (double)bz_count_read(&meter->latency_sum_us) / G_USEC_PER_SEC);
    g_string_append_printf(out, "%s_sum{protocol=\"%s\"} %s\n", name, meter->protocol, seconds);
}

static void write_refusals(GString *out, const char *name, bz_meter *meter)
{
    write_count(out, name, meter, NULL, NULL, bz_count_read(&meter->refusals));
}

static void write_connections(GString *out, const char *name, bz_meter *meter)
{
    write_count(out, name, meter, NULL, NULL, bz_count_read(&meter->connections));
}

static void write_meters(bz_service *service, GString *out)
{
    static const struct {
        const char *name, *type, *help;
        meter_writer *write;
    } metrics[] = {
        {"bizid_numbers_total", "counter", "Numbers issued by this server.", write_numbers},
        {"bizid_requests_total", "counter", "Requests for numbers.", write_outcomes},
        {"bizid_request_duration_seconds", "histogram",
         "Time to answer a sample of the requests for numbers.", write_latency},
        {"bizid_refusals_total", "counter",
         "Requests and connections turned away for their token, origin, size or form.",
         write_refusals},
        {"bizid_connections", "gauge", "Open connections.", write_connections},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        begin_metric(out, metrics[i].name, metrics[i].type, metrics[i].help);
        for (size_t protocol = 0; protocol < BZ_PROTOCOLS; protocol++) {
            metrics[i].write(out, metrics[i].name, &service->meters[protocol]);
        }
    }
}

/* Reports give large numbers as strings, and flags as booleans. */
static double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_string(value)) {
        return g_ascii_strtod(json_string_value(value), NULL);
    }
    return json_is_true(value) ? 1 : json_number_value(value);
}

static void end_with_value(GString *out, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, " %s\n", g_ascii_formatd(text, sizeof text, "%.15g", value));
}

static void write_store(bz_service *service, GString *out)
{
    static const struct {
        const char *name, *type, *help, *key;
    } metrics[] = {
        {"bizid_ready", "gauge", "1 if /readyz succeeds.", "ready"},
        {"bizid_stopped_shards", "gauge", "Shards that have stopped for safety.", "stopped_shards"},
        {"bizid_breaker_open", "gauge", "1 while calls to the store fail at once.", "breaker_open"},
        {"bizid_store_round_trips_total", "counter", "Round trips to the store.", "round_trips"},
        {"bizid_store_retries_total", "counter", "Calls that were tried again.", "retries"},
        {"bizid_cached_counters", "gauge", "Counters held in memory.", "cached_counters"},
    };
    bizid_error error;
    char *text = bizid_statistics(service->store);
    json_auto_t *statistics = json_loads(text, 0, NULL);
    bizid_free(text);
    json_object_set_new(statistics, "ready",
                        json_boolean(bz_service_readiness(service, &error) == BIZID_OK));
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        begin_metric(out, metrics[i].name, metrics[i].type, metrics[i].help);
        g_string_append(out, metrics[i].name);
        end_with_value(out, number_in(statistics, metrics[i].key));
    }
}

static double fullest_open_counter(const json_t *series)
{
    double fullest = 0;
    size_t i = 0;
    const json_t *counter = NULL;
    json_array_foreach (json_object_get(series, "counters"), i, counter) {
        double capacity = number_in(counter, "capacity");
        if (json_is_true(json_object_get(counter, "open")) && capacity > 0) {
            fullest = MAX(fullest, number_in(counter, "used") / capacity);
        }
    }
    return fullest;
}

static double skipped_serials(const json_t *series)
{
    double skipped = 0;
    size_t i = 0;
    const json_t *counter = NULL;
    json_array_foreach (json_object_get(series, "counters"), i, counter) {
        size_t j = 0;
        const json_t *skip = NULL;
        json_array_foreach (json_object_get(counter, "skips"), j, skip) {
            skipped += number_in(skip, "last") - number_in(skip, "first") + 1;
        }
    }
    return skipped;
}

static gint by_use(gconstpointer left, gconstpointer right)
{
    double difference = fullest_open_counter(*(json_t *const *)right) -
                        fullest_open_counter(*(json_t *const *)left);
    return (difference > 0) - (difference < 0);
}

/* Only the fullest series get a label, since alerts are about those. */
static void write_series(bz_service *service, GString *out)
{
    static const struct {
        const char *name, *help;
        series_gauge *measure;
    } metrics[] = {
        {"bizid_capacity_used_ratio", "Share used of the series' fullest open counter.",
         fullest_open_counter},
        {"bizid_skipped_numbers", "Serials that faults made the series' fullest counters skip.",
         skipped_serials},
    };
    json_auto_t *report = bz_health_status_report(service->health);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    size_t index = 0;
    json_t *series = NULL;
    json_array_foreach (json_object_get(report, "series"), index, series) {
        g_ptr_array_add(all, series);
    }
    g_ptr_array_sort(all, by_use);
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        begin_metric(out, metrics[i].name, "gauge", metrics[i].help);
        for (size_t j = 0; j < MIN(all->len, (guint)BZ_LABELLED_SERIES_MAX); j++) {
            const json_t *name = json_object_get(all->pdata[j], "name");
            g_string_append_printf(out, "%s{series=", metrics[i].name);
            bz_append_quoted(out, json_string_value(name), json_string_length(name));
            g_string_append_c(out, '}');
            end_with_value(out, metrics[i].measure(all->pdata[j]));
        }
    }
}

void bz_metrics_write(bz_service *service, GString *out)
{
    write_meters(service, out);
    write_store(service, out);
    write_series(service, out);
}
