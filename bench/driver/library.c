/* The ways to call the library. */
#include "worker.h"

#include <inttypes.h>
#include <semaphore.h>

typedef struct call {
    bizid_request request;
    bizid_pair params[2];
    char key[17];
} call;

typedef struct submission {
    sem_t *finished;
    uint32_t counter;
    bizid_batch *batch;
    bizid_error error;
} submission;

static void call_init(call *next, const worker *self)
{
    *next = (call){.params = {{self->work->parameter, worker_value(self, 0)}}};
    next->request.params = next->params;
    next->request.key = self->work->keys ? next->key : NULL;
}

/* Returns the counter. */
static inline uint32_t call_vary(call *next, worker *self)
{
    uint32_t counter = worker_pick(self);
    next->params[0].value = worker_value(self, counter);
    if (G_UNLIKELY(next->request.key)) {
        g_snprintf(next->key, sizeof next->key, "%016" PRIx64, worker_random(self));
    }
    return counter;
}

/* An unavailable store is counted, since a failover may cause that. Anything else ends the run. */
static void note_failure(worker *self, const bizid_error *error)
{
    if (error->status != BIZID_UNAVAILABLE) {
        die("%s", error->message);
    }
    self->failed_calls++;
}

static inline void note_number(worker *self, uint32_t counter, const bizid_number *number)
{
    if (G_UNLIKELY(self->work->by_text)) {
        tally_note_text(&self->drawn, number->text);
    } else {
        tally_note(&self->drawn, counter, number->serial);
    }
}

static void open_cursor(worker *self)
{
    call next;
    call_init(&next, self);
    bizid_cursor *cursor = NULL;
    bizid_error error;
    if (bizid_cursor_open(self->work->series, &next.request, &cursor, &error)) {
        die("%s", error.message);
    }
    self->handle = cursor;
}

static void require_serial(const worker *self, const bizid_number *number)
{
    char serial[32];
    g_snprintf(serial, sizeof serial, "\"%" PRId64 "\"", number->serial);
    char *json = NULL;
    bizid_error error;
    if (bizid_parse(self->work->opened, number->text, &json, &error)) {
        die("%s", error.message);
    }
    if (!strstr(json, serial)) {
        die("the serial %s is not in %s", serial, json);
    }
    bizid_free(json);
}

/* The timed loop reads only serials, so one more number is parsed, with any check digit. */
static void close_cursor(worker *self)
{
    const bizid_number *number = NULL;
    bizid_error error;
    if (bizid_cursor_next(self->handle, &number, &error)) {
        die("%s", error.message);
    }
    require_serial(self, number);
    bizid_cursor_free(self->handle);
}

static uint64_t cursor_text(worker *self, uint64_t calls)
{
    bizid_cursor *cursor = self->handle;
    const bizid_number *number = NULL;
    bizid_error error;
    for (uint64_t left = calls; left > 0; left--) {
        if (bizid_cursor_next(cursor, &number, &error)) {
            die("%s", error.message);
        }
        tally_note(&self->drawn, 0, number->serial);
    }
    return calls;
}

static uint64_t shared_text(worker *self, uint64_t calls)
{
    call next;
    call_init(&next, self);
    bizid_number number;
    bizid_error error;
    for (uint64_t left = calls; left > 0; left--) {
        uint32_t counter = call_vary(&next, self);
        if (bizid_next(self->work->series, &next.request, &number, &error)) {
            note_failure(self, &error);
        } else {
            note_number(self, counter, &number);
        }
    }
    return calls;
}

/* Prints and counts the numbers, which must be as long as the first. They rise, so they are noted
 * as a run from the first, within which no later batch may begin. */
static void read_batch(worker *self, uint32_t counter, bizid_batch *batch, size_t count)
{
    bizid_number first;
    if (!bizid_batch_next(batch, &first)) {
        die("a batch was empty");
    }
    note_number(self, counter, &first);
    self->drawn.open[counter].next += count - 1;
    char buffer[65536];
    size_t bytes = first.length + 1;
    for (size_t got = 0; (got = bizid_batch_read(batch, '\n', buffer, sizeof buffer)) > 0;) {
        bytes += got;
    }
    if (bytes != count * (first.length + 1)) {
        die("a batch of %zu from %s had %zu bytes", count, first.text, bytes);
    }
    bizid_batch_free(batch);
}

static uint64_t batches(worker *self, uint64_t calls)
{
    call next;
    call_init(&next, self);
    size_t count = (size_t)self->work->batch;
    bizid_error error;
    for (uint64_t left = calls; left > 0; left--) {
        uint32_t counter = call_vary(&next, self);
        bizid_batch *batch = NULL;
        if (bizid_next_batch(self->work->series, &next.request, count, &batch, &error)) {
            note_failure(self, &error);
        } else {
            read_batch(self, counter, batch, count);
        }
    }
    return calls;
}

static void on_batch(void *context, bizid_batch *batch, const bizid_error *error)
{
    submission *slot = context;
    slot->batch = batch;
    if (!batch) {
        slot->error = *error;
    }
    sem_post(slot->finished);
}

static void submit_together(worker *self, submission *slots, size_t count)
{
    call next;
    call_init(&next, self);
    sem_t finished;
    sem_init(&finished, 0, 0);
    size_t batch = (size_t)self->work->batch;
    for (size_t i = 0; i < count; i++) {
        slots[i].finished = &finished;
        slots[i].counter = call_vary(&next, self);
        bizid_submit(self->work->series, &next.request, batch, on_batch, &slots[i]);
    }
    for (size_t left = count; left > 0;) {
        left -= sem_wait(&finished) == 0;
    }
    sem_destroy(&finished);
    for (size_t i = 0; i < count; i++) {
        if (slots[i].batch) {
            read_batch(self, slots[i].counter, slots[i].batch, batch);
        } else {
            note_failure(self, &slots[i].error);
        }
    }
}

uint64_t submit_calls(worker *self, uint64_t calls)
{
    size_t window = (size_t)self->work->window;
    submission *slots = g_new(submission, window);
    uint64_t made = 0;
    while (made < calls) {
        size_t count = self->turn < self->turns ? MIN(window, self->turns - self->turn) : window;
        submit_together(self, slots, count);
        made += count;
    }
    g_free(slots);
    return made;
}

static void open_sample(worker *self)
{
    call next;
    call_init(&next, self);
    self->handle = g_new(bizid_number, 1);
    bizid_error error;
    if (bizid_next(self->work->series, &next.request, self->handle, &error)) {
        die("%s", error.message);
    }
}

static void close_sample(worker *self)
{
    g_free(self->handle);
}

static uint64_t parses(worker *self, uint64_t calls)
{
    for (uint64_t left = calls; left > 0; left--) {
        require_serial(self, self->handle);
    }
    self->drawn.open->next += calls;
    return calls;
}

const interface library_interfaces[] = {{"cursor", open_cursor, cursor_text, close_cursor},
                                        {"shared", NULL, shared_text, NULL},
                                        {"batch", NULL, batches, NULL},
                                        {"submit", NULL, submit_calls, NULL},
                                        {"parse", open_sample, parses, close_sample},
                                        {0}};
