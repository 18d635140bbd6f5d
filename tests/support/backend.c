#include "support/backend.h"

#include <time.h>

site_kind backend_kind;

static void on_progress(void *context)
{
    sem_post(&((backend *)context)->progress);
}

static void on_revoked(void *context, bz_shards shards)
{
    ((backend *)context)->revoked |= shards;
}

static void on_catalog_replaced(G_GNUC_UNUSED void *context)
{
}

backend *backend_open(site *place)
{
    backend *self = g_new0(backend, 1);
    self->place = place;
    sem_init(&self->progress, 0, 0);
    bz_listener listener = {on_progress, on_revoked, on_catalog_replaced, self};
    assert_int_equal(
        bz_store_open(place->address, &place->options, &listener, &self->store, &self->error),
        BIZID_OK);
    return self;
}

void backend_close(backend *self)
{
    self->store->ops->close(self->store);
    sem_destroy(&self->progress);
    g_free(self);
}

int backend_set_up(void **state)
{
    backend *self = backend_open(site_new(backend_kind));
    *state = self;
    BACKEND_MUST(self, init, false, NULL);
    return 0;
}

int backend_tear_down(void **state)
{
    site *place = ((backend *)*state)->place;
    backend_close(*state);
    site_free(place);
    return 0;
}

bz_counter backend_counter(const char *name)
{
    return (bz_counter){.name = name,
                        .shard = 3,
                        .groups = "a1",
                        .period = BZ_NO_PERIOD,
                        .start = 1,
                        .end = 100000,
                        .headroom = 1000};
}

bz_record backend_record(const bz_counter *counter, uint64_t next)
{
    return (bz_record){.kind = BZ_RECORD_COUNTER,
                       .shard = counter->shard,
                       .name = counter->name,
                       .groups = counter->groups,
                       .period = counter->period,
                       .next = next,
                       .ends_at_ms = counter->ends_at_ms,
                       .keep_days = counter->keep_days};
}

void backend_reserve_all(backend *self, bz_reservation *reservations, size_t count)
{
    const bizid_options *options = &self->place->options;
    int64_t deadline = g_get_monotonic_time() + options->timeout_ms * G_TIME_SPAN_MILLISECOND;
    g_autofree bz_reservation **pending = g_new(bz_reservation *, count);
    for (size_t i = 0; i < count; i++) {
        pending[i] = &reservations[i];
        pending[i]->error = &self->error;
        pending[i]->least = pending[i]->least ? pending[i]->least : pending[i]->count;
    }
    while (count > 0) {
        self->store->ops->reserve(self->store, pending, count, options->clock(options->context),
                                  deadline);
        size_t waiting = 0;
        for (size_t i = 0; i < count; i++) {
            if (pending[i]->status == BIZID_NOT_READY) {
                pending[waiting++] = pending[i];
            }
        }
        count = waiting;
        struct timespec limit = {.tv_sec = time(NULL) + options->timeout_ms / 1000};
        if (count > 0 && sem_timedwait(&self->progress, &limit) != 0) {
            fail_msg("no progress was announced: %s", self->error.message);
        }
    }
}

bz_reservation backend_reserve(backend *self, bz_reservation reservation)
{
    backend_reserve_all(self, &reservation, 1);
    return reservation;
}

uint64_t backend_take(backend *self, bz_counter counter, uint64_t count)
{
    bz_reservation got =
        backend_reserve(self, (bz_reservation){.counter = counter, .count = count});
    if (got.status != BIZID_OK) {
        fail_msg("%s: %s", bizid_status_name(got.status), self->error.message);
    }
    assert_int_equal(got.granted, count);
    return got.first;
}

static bool keep_record(void *context, const bz_record *record)
{
    bz_record *kept = context;
    *kept = *record;
    kept->name = kept->groups = kept->skips = NULL;
    return true;
}

bz_record backend_get(backend *self, bz_counter counter)
{
    bz_record record = {0};
    BACKEND_MUST(self, get, &counter, keep_record, &record);
    return record;
}

bool backend_describe(void *text, const bz_record *record)
{
    g_string_append_printf(text, "%s %" G_GUINT64_FORMAT " %s %s;", record->name, record->next,
                           record->details ? record->details : "-",
                           record->void_details ? record->void_details : "-");
    return true;
}

bz_counter backend_daily(const char *name, int day)
{
    bz_counter counter = backend_counter(name);
    counter.period = day * BZ_MINUTES_PER_DAY;
    counter.daily = true;
    counter.ends_at_ms = YEAR_2000_MS + (day + 1) * BZ_DAY_MS;
    counter.keep_days = 35;
    return counter;
}

void backend_go_to_day(backend *self, int day)
{
    self->place->now_ms = YEAR_2000_MS + day * BZ_DAY_MS + 1000;
}

void backend_prune_on_day(backend *self, int day)
{
    backend_go_to_day(self, day);
    for (bool more = true; more;) {
        BACKEND_MUST(self, prune, self->place->now_ms, &more);
    }
}

bizid_status backend_try_one(backend *self, bz_counter counter)
{
    return backend_reserve(self, (bz_reservation){.counter = counter, .count = 1}).status;
}

bool backend_put(backend *self, bz_put_mode mode, bz_record record)
{
    bool found = false;
    BACKEND_MUST(self, put, mode, &record, 1, &found);
    return found;
}
