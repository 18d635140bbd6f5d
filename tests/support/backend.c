#include "support/backend.h"
#include "format/time/calendar.h"

#include <time.h>

site_kind backend_kind;

static void on_progress(void *context)
{
    sem_post(&((backend *)context)->progress);
}

static void on_revoked(void *context)
{
    ((backend *)context)->revoked = true;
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
    assert_int_equal(bz_store_open(place->address, &place->options, &listener, &self->memory,
                                   &self->store, &self->error),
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

bz_counter_spec backend_counter(const char *name)
{
    return (bz_counter_spec){.name = name,

                             .groups = "a1",
                             .period = BZ_NO_PERIOD,
                             .start = 1,
                             .end = 100000,
                             .headroom = 1000};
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

uint64_t backend_take(backend *self, bz_counter_spec counter, uint64_t count)
{
    bz_reservation got =
        backend_reserve(self, (bz_reservation){.counter = counter, .count = count});
    if (got.status != BIZID_OK) {
        fail_msg("%s: %s", bizid_status_name(got.status), self->error.message);
    }
    assert_int_equal(got.granted, count);
    return got.first;
}

bz_counter backend_get(backend *self, bz_counter_spec counter)
{
    bz_counter found;
    BACKEND_MUST(self, get_counter, &counter, &found);
    return found;
}

bool backend_update(backend *self, bz_counter_rule *rule, bz_counter given)
{
    bool existed = false;
    BACKEND_MUST(self, update_counters, rule, &given, 1, &existed);
    return existed;
}

void backend_scan(backend *self, bz_scan scan)
{
    BACKEND_MUST(self, scan, &scan);
    bz_scan_clear(&scan);
}

static bool count_record(void *count, G_GNUC_UNUSED const bz_record *record)
{
    ++*(unsigned *)count;
    return true;
}

unsigned backend_count(backend *self, bz_record_kind kind, const char *groups)
{
    unsigned count = 0;
    backend_scan(self, (bz_scan){kind, groups, .visit = count_record, .context = &count});
    return count;
}

bool backend_describe(void *text, const bz_record *record)
{
    const bz_request_record *request = &record->request;
    bz_ledger_entry shown = record->kind == BZ_RECORD_ENTRY
                                ? record->entry
                                : (bz_ledger_entry){request->key, request->first, request->details};
    g_string_append_printf(text, "%s %" G_GUINT64_FORMAT " %s %s;", shown.counter, shown.serial,
                           shown.details, shown.void_details ? shown.void_details : "-");
    return true;
}

bz_counter_spec backend_daily(const char *name, int day)
{
    bz_counter_spec counter = backend_counter(name);
    counter.period = day * BZ_DAY_MINUTES;
    counter.head_start = counter.headroom;
    counter.ends_at_ms = YEAR_2000_MS + (day + 1) * BZ_DAY_MS;
    counter.keep_days = 35;
    return counter;
}

void backend_go_to_day(backend *self, int day)
{
    self->place->now_ms = YEAR_2000_MS + day * BZ_DAY_MS + 1000;
}

void backend_prune(backend *self, int64_t now_ms)
{
    for (bool more = true; more;) {
        BACKEND_MUST(self, prune, now_ms, &more);
    }
}

bizid_status backend_try_one(backend *self, bz_counter_spec counter)
{
    return backend_reserve(self, (bz_reservation){.counter = counter, .count = 1}).status;
}
