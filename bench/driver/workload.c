#include "workload.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { COUNTERS_MAX = 1000000, VALUE_DIGITS = 6 };

static _Atomic int64_t clock_started_ns;

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "%s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    _exit(1);
}

static void make_values(workload *work)
{
    const char *prefix = work->value_prefix ? work->value_prefix : "S";
    work->value_size = strlen(prefix) + VALUE_DIGITS + 1;
    work->values = g_malloc_n((size_t)work->counters, work->value_size);
    for (int i = 0; i < work->counters; i++) {
        g_snprintf(work->values + (size_t)i * work->value_size, work->value_size, "%s%0*d", prefix,
                   VALUE_DIGITS, i);
    }
}

void workload_parse(workload *work, int argc, char **argv)
{
    *work = (workload){.threads = 1, .counters = 1, .batch = 1, .window = 64, .seconds = 1};
    /* As file names, arguments keep their bytes in any locale. */
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry flags[] = {
        {"interface", 0, 0, text, &work->interface,
         "cursor, shared, batch, submit or parse; or a baseline: snprintf, incr or postgres; or "
         "pipeline, whose options are a command",
         "NAME"},
        {"store", 0, 0, text, &work->store, "A store; a port for incr; a libpq string", "ADDRESS"},
        {"series", 0, 0, text, &work->series_name, "The series to define", "NAME"},
        {"template", 0, 0, text, &work->template_text, "Its template", "TEXT"},
        {"option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &work->options,
         "A series option, such as mode=block", "NAME=VALUE"},
        {"then", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &work->then,
         "A word of the GET or EXPIRE that follows each of pipeline's commands", "WORD"},
        {"parameter", 0, 0, text, &work->parameter, "The parameter that picks a counter", "NAME"},
        {"value-prefix", 0, 0, text, &work->value_prefix, "Goes before its six digits", "S"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &work->threads, "Callers", "1"},
        {"counters", 0, 0, G_OPTION_ARG_INT, &work->counters, "Picked at random", "1"},
        {"batch", 0, 0, G_OPTION_ARG_INT, &work->batch, "Numbers in a batch", "1"},
        {"window", 0, 0, G_OPTION_ARG_INT, &work->window, "Calls submitted together", "64"},
        {"warm-up", 0, 0, G_OPTION_ARG_DOUBLE, &work->warm_up,
         "Seconds of untimed calls, after one on each counter", "0"},
        {"pause", 0, 0, G_OPTION_ARG_DOUBLE, &work->pause, "Idle seconds after those", "0"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &work->seconds, "Timed seconds", "1"},
        {"each-once", 0, 0, G_OPTION_ARG_NONE, &work->each_once,
         "Instead, time one call on each counter in turn", NULL},
        {"clock", 0, 0, G_OPTION_ARG_INT64, &work->clock_ms,
         "Replace the clock with one that reads this when timing starts", "MS"},
        {"keys", 0, 0, G_OPTION_ARG_NONE, &work->keys, "Give each call a new request key", NULL},
        {"latency", 0, 0, G_OPTION_ARG_NONE, &work->latency,
         "Time each call, at the cost of a clock reading", NULL},
        {"by-text", 0, 0, G_OPTION_ARG_NONE, &work->by_text,
         "Look for repeats in the text, where serials may rightly repeat", NULL},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("- time one workload");
    g_option_context_set_summary(context, "Prints \"ready\" after warming up, waits for a line or "
                                          "the end of input, and reports as JSON.");
    g_option_context_add_main_entries(context, flags, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        die("%s", error->message);
    }
    if (work->threads < 1 || work->batch < 1 || work->window < 1 || work->counters < 1 ||
        work->counters > COUNTERS_MAX) {
        die("--threads, --batch, --window and --counters start at 1; --counters ends at a million");
    }
    if (work->each_once && work->threads > 1) {
        die("--each-once takes one thread");
    }
    make_values(work);
}

void workload_start_clock(void)
{
    clock_started_ns = now_ns();
}

static int64_t replaced_clock(void *context)
{
    const workload *work = context;
    int64_t started = clock_started_ns;
    return work->clock_ms + (started ? (now_ns() - started) / 1000000 : 0);
}

void workload_open(workload *work)
{
    g_autoptr(GArray) pairs = g_array_new(TRUE, TRUE, sizeof(bizid_pair));
    for (char **option = work->options; option && *option; option++) {
        char *equals = strchr(*option, '=');
        if (!equals) {
            die("--option %s is not NAME=VALUE", *option);
        }
        *equals = '\0';
        bizid_pair pair = {*option, equals + 1};
        g_array_append_val(pairs, pair);
    }
    bizid_options options = bizid_default_options();
    options.clock = work->clock_ms ? replaced_clock : NULL;
    options.context = work;
    bizid_error error;
    if (bizid_open(work->store, &options, &work->opened, &error) ||
        bizid_series_define(work->opened, work->series_name, work->template_text,
                            (const bizid_pair *)(void *)pairs->data, &work->series, &error)) {
        die("%s", error.message);
    }
}
