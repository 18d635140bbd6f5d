/* One calling thread, and the things that it can call. */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include "histogram.h"
#include "tally.h"
#include "workload.h"

#include <pthread.h>

typedef struct worker worker;

typedef struct interface {
    const char *name;
    void (*open)(worker *self); /* may be NULL, as may `close` */
    /* Makes the calls, notes one serial for each that succeeds, and returns how many it made. It
     * may make more than were asked for. */
    uint64_t (*call)(worker *self, uint64_t calls);
    void (*close)(worker *self);
} interface;

struct worker {
    _Alignas(128) const workload *work;
    const interface *through;
    pthread_barrier_t *gate;
    pthread_t thread;
    void *handle; /* the interface's own */
    uint64_t random;
    uint64_t turn; /* counters are taken in order while this is below `turns` */
    uint64_t turns;
    uint64_t all_calls;
    uint64_t timed_calls;
    uint64_t failed_calls;
    int64_t started_ns;
    int64_t ended_ns;
    tally drawn;
    histogram times;
};

/* Each ends with a NULL name. */
extern const interface library_interfaces[];
extern const interface baseline_interfaces[];
extern const interface load_interfaces[];

/* To the loopback port given as the store. */
struct redisContext *connect_to_redis(const workload *work);

uint64_t submit_calls(worker *self, uint64_t calls);

/* Warms up, waits at the gate twice, and makes the timed calls. */
void *worker_run(void *context);

static inline uint64_t worker_random(worker *self)
{
    self->random = self->random * 6364136223846793005U + 1442695040888963407U;
    return self->random;
}

static inline uint32_t worker_pick(worker *self)
{
    if (G_UNLIKELY(self->turn < self->turns)) {
        return (uint32_t)self->turn++;
    }
    return (uint32_t)(((worker_random(self) >> 32) * self->drawn.counters) >> 32);
}

static inline const char *worker_value(const worker *self, uint32_t counter)
{
    return self->work->values + counter * self->work->value_size;
}

#endif
