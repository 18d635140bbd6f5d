/* Times one workload, checks the count and that nothing came twice, and reports as JSON. */
#include "worker.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

static const interface *find(const interface *list, const char *name)
{
    while (list->name && g_strcmp0(list->name, name) != 0) {
        list++;
    }
    return list->name ? list : NULL;
}

static void run(const workload *work, const interface *through, worker *workers)
{
    pthread_barrier_t gate;
    pthread_barrier_init(&gate, NULL, (unsigned)work->threads + 1);
    for (int i = 0; i < work->threads; i++) {
        worker *self = &workers[i];
        *self = (worker){.work = work, .through = through, .gate = &gate};
        self->random = (uint64_t)g_random_int() << 32 | g_random_int();
        self->turns = i == 0 && work->series && work->warm_up > 0 ? (uint64_t)work->counters : 0;
        tally_init(&self->drawn, (uint32_t)work->counters);
        if (pthread_create(&self->thread, NULL, worker_run, self) != 0) {
            die("cannot start %d threads", work->threads);
        }
    }
    pthread_barrier_wait(&gate);
    puts("ready");
    (void)fflush(stdout);
    (void)getchar();
    workload_start_clock();
    pthread_barrier_wait(&gate);
    for (int i = 0; i < work->threads; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    pthread_barrier_destroy(&gate);
}

/* getrusage() would count the memory of the process that started this one. */
static double peak_mib(void)
{
    g_autofree char *status = NULL;
    if (!g_file_get_contents("/proc/self/status", &status, NULL, NULL)) {
        die("cannot read /proc/self/status");
    }
    return g_ascii_strtod(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL) / 1024;
}

static void merge(worker *total, worker *each)
{
    total->all_calls += each->all_calls;
    total->timed_calls += each->timed_calls;
    total->failed_calls += each->failed_calls;
    total->started_ns = MIN(total->started_ns, each->started_ns);
    total->ended_ns = MAX(total->ended_ns, each->ended_ns);
    tally_merge(&total->drawn, &each->drawn);
    histogram_merge(&total->times, &each->times);
}

static void report(const workload *work, worker *workers)
{
    double peak = peak_mib();
    worker total = {.started_ns = INT64_MAX};
    tally_init(&total.drawn, 1);
    for (int i = 0; i < work->threads; i++) {
        merge(&total, &workers[i]);
    }
    uint64_t noted = tally_verify(&total.drawn);
    if (noted != (total.all_calls - total.failed_calls) * (uint64_t)work->batch) {
        die("%" PRIu64 " calls gave %" PRIu64 " results", total.all_calls, noted);
    }
    double seconds = (double)(total.ended_ns - total.started_ns) / 1e9;
    double numbers = ((double)total.timed_calls - (double)total.failed_calls) * work->batch;
    json_t *result =
        json_pack("{sfsfsfsf}", "requests", (double)total.all_calls, "rate", numbers / seconds,
                  "peak MiB", peak, "failed calls", (double)total.failed_calls);
    if (total.times.total > 0) {
        json_object_update_new(result,
                               json_pack("{sfsfsfsf}", "p50 µs", histogram_us(&total.times, 0.5),
                                         "p99 µs", histogram_us(&total.times, 0.99), "p99.9 µs",
                                         histogram_us(&total.times, 0.999), "max µs",
                                         histogram_us(&total.times, 1)));
    }
    json_dumpf(result, stdout, 0);
    puts("");
    json_decref(result);
}

int main(int argc, char **argv)
{
    static workload work;
    workload_parse(&work, argc, argv);
    const interface *through = find(library_interfaces, work.interface);
    if (through) {
        workload_open(&work);
    }
    through = through ? through : find(baseline_interfaces, work.interface);
    through = through ? through : find(load_interfaces, work.interface);
    if (!through) {
        die("--interface is missing or unknown; see --help");
    }
    worker *workers = g_aligned_alloc((size_t)work.threads, sizeof(worker), _Alignof(worker));
    run(&work, through, workers);
    report(&work, workers);
    g_aligned_free(workers);
    if (work.opened) {
        bizid_close(work.opened);
    }
    return 0;
}
