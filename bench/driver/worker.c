#include "worker.h"

enum { STRIDE_NS = 200000 };

static uint64_t call_once(worker *self, int64_t *now)
{
    int64_t before = now_ns();
    uint64_t made = self->through->call(self, 1);
    *now = now_ns();
    histogram_add(&self->times, (uint64_t)(*now - before));
    return made;
}

/* Calls go in strides that grow until reading the clock between them costs nothing. */
static uint64_t call_for(worker *self, double seconds, bool latency)
{
    int64_t now = now_ns();
    int64_t until = now + (int64_t)(seconds * 1e9);
    uint64_t made = 0;
    for (uint64_t stride = 1; now < until;) {
        if (latency) {
            made += call_once(self, &now);
            continue;
        }
        int64_t before = now;
        made += self->through->call(self, stride);
        now = now_ns();
        stride = now - before < STRIDE_NS ? stride * 2 : (stride + 1) / 2;
    }
    return made;
}

static uint64_t call_each_counter(worker *self)
{
    uint64_t made = 0;
    int64_t now = 0;
    for (self->turns = self->drawn.counters; made < self->turns;) {
        made += call_once(self, &now);
    }
    return made;
}

static void warm_up(worker *self)
{
    const workload *work = self->work;
    if (self->turns > 0) {
        self->all_calls += submit_calls(self, self->turns);
    }
    self->all_calls += call_for(self, work->warm_up, false);
    g_usleep((gulong)(work->pause * G_USEC_PER_SEC));
}

void *worker_run(void *context)
{
    worker *self = context;
    const workload *work = self->work;
    if (self->through->open) {
        self->through->open(self);
    }
    warm_up(self);
    pthread_barrier_wait(self->gate);
    pthread_barrier_wait(self->gate);
    self->started_ns = now_ns();
    self->timed_calls =
        work->each_once ? call_each_counter(self) : call_for(self, work->seconds, work->latency);
    self->ended_ns = now_ns();
    self->all_calls += self->timed_calls;
    if (self->through->close) {
        self->through->close(self);
    }
    return NULL;
}
