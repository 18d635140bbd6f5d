/* A long-running host for the fault tests. Each call becomes one line of the record, written with
 * one system call so that kill -9 loses nothing that a caller was given but the line in hand:
 *
 *     BEGAN ENDED THREAD KEY ok FIRST LAST      or      BEGAN ENDED THREAD KEY STATUS MESSAGE
 *
 * Fields are separated by tabs, and times are seconds on the monotonic clock. */
#include <bizid/bizid.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 2 };

/* A file that the test changes while the host runs. */
typedef struct controls {
    _Atomic int64_t clock_offset_ms;
    _Atomic int64_t interval_ms; /* between one thread's calls */
    _Atomic int64_t shops;       /* 0 for a series without parameters */
    _Atomic int64_t batch;       /* 0 to stay idle */
    _Atomic int64_t next_key;    /* in the file, so that it outlives the process */
} controls;

typedef struct host {
    bizid_store *store;
    const char *series_name;
    const char *key_prefix; /* NULL for calls without request keys */
    controls *controls;
    int record;
    atomic_bool closing;
} host;

typedef struct caller {
    host *host;
    pthread_t thread;
    int index;
    bizid_series *series;
    int64_t calls;
    char key[64]; /* kept until a call with it succeeds */
} caller;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int64_t shifted_clock(void *context)
{
    const host *self = context;
    return (int64_t)(seconds(CLOCK_REALTIME) * 1000) + self->controls->clock_offset_ms;
}

static void print_log(void *context, bizid_log_level level, const char *message)
{
    (void)context;
    fprintf(stderr, "%.3f level %d: %s\n", seconds(CLOCK_MONOTONIC), (int)level, message);
}

static void record(const caller *self, double began, bizid_status status, const char *detail)
{
    char line[2048];
    int length = snprintf(line, sizeof line, "%.4f\t%.4f\t%d\t%s\t%s\t%s\n", began,
                          seconds(CLOCK_MONOTONIC), self->index, self->key,
                          status == BIZID_OK ? "ok" : bizid_status_name(status), detail);
    for (int i = 0; i < length - 1; i++) {
        if (line[i] == '\n') {
            line[i] = ' ';
        }
    }
    if (write(self->host->record, line, (size_t)length) != length) {
        abort();
    }
}

static bizid_status draw(bizid_series *series, const bizid_request *request, int64_t count,
                         bizid_number *first, bizid_number *last, bizid_error *error)
{
    if (count == 1) {
        bizid_status status = bizid_next(series, request, first, error);
        *last = *first;
        return status;
    }
    bizid_batch *batch = NULL;
    bizid_status status = bizid_next_batch(series, request, (uint64_t)count, &batch, error);
    if (status == BIZID_OK) {
        for (int64_t i = 0; i < count; i++) {
            bizid_batch_next(batch, i == 0 ? first : last);
        }
        bizid_batch_free(batch);
    }
    return status;
}

static void call_once(caller *self, int64_t count)
{
    host *owner = self->host;
    int64_t shops = owner->controls->shops;
    char shop[24];
    snprintf(shop, sizeof shop, "S%02" PRId64, shops ? (self->calls++ + self->index) % shops : 0);
    if (owner->key_prefix && !self->key[0]) {
        snprintf(self->key, sizeof self->key, "%s-%" PRId64, owner->key_prefix,
                 owner->controls->next_key++);
    }
    const bizid_pair params[] = {{shops ? "shop" : NULL, shop}, {NULL, NULL}};
    const bizid_request request = {.params = params, .key = self->key[0] ? self->key : NULL};

    bizid_number first = {0};
    bizid_number last = {0};
    bizid_error error;
    double began = seconds(CLOCK_MONOTONIC);
    bizid_status status = BIZID_OK;
    if (!self->series) {
        status = bizid_series_find(owner->store, owner->series_name, &self->series, &error);
    }
    if (status == BIZID_OK) {
        status = draw(self->series, &request, count, &first, &last, &error);
    }
    if (status != BIZID_OK) {
        record(self, began, status, error.message);
        return;
    }
    char numbers[2 * sizeof first.text];
    snprintf(numbers, sizeof numbers, "%s\t%s", first.text, last.text);
    record(self, began, status, numbers);
    self->key[0] = '\0';
}

static void *keep_calling(void *context)
{
    caller *self = context;
    while (!self->host->closing) {
        int64_t count = self->host->controls->batch;
        if (count > 0) {
            call_once(self, count);
        }
        usleep((useconds_t)self->host->controls->interval_ms * 1000);
    }
    return NULL;
}

static void run_until_terminated(host *self, const sigset_t *signals)
{
    caller callers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (caller){.host = self, .index = i};
        pthread_create(&callers[i].thread, NULL, keep_calling, &callers[i]);
    }
    int received = 0;
    sigwait(signals, &received);
    self->closing = true;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(callers[i].thread, NULL);
    }
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5) {
        fputs("usage: host DIRECTORY STORE SERIES [KEY-PREFIX]\n", stderr);
        return 2;
    }
    if (chdir(argv[1]) != 0) {
        perror(argv[1]);
        return 1;
    }
    host self = {.series_name = argv[3], .key_prefix = argv[4]};
    self.record = open("record", O_WRONLY | O_APPEND);
    self.controls = mmap(NULL, sizeof *self.controls, PROT_READ | PROT_WRITE, MAP_SHARED,
                         open("controls", O_RDWR), 0);
    if (self.record < 0 || self.controls == MAP_FAILED) {
        perror("record or controls");
        return 1;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    bizid_options options = bizid_default_options();
    options.state_dir = "state";
    options.clock = shifted_clock;
    options.log = print_log;
    options.context = &self;
    bizid_error error;
    if (bizid_open(argv[2], &options, &self.store, &error) != BIZID_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    run_until_terminated(&self, &signals);
    bizid_close(self.store);
    return 0;
}
