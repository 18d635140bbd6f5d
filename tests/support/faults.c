#include "support/faults.h"

#include "base/error.h"
#include "client/runtime.h"

fault_plan faults;

static bz_store *backend;
static const bz_store_ops *real;
static bz_store_ops faulty;

static bool strikes(_Atomic int *countdown)
{
    return *countdown > 0 && (*countdown)-- > 0;
}

static void fail_all(bz_reservation *const *all, size_t count, bizid_status status, const char *why)
{
    for (size_t i = 0; i < count; i++) {
        all[i]->status = bz_fail(all[i]->error, status, "%s", why);
    }
}

static void reserve(bz_store *store, bz_reservation *const *all, size_t count, int64_t now_ms,
                    int64_t deadline)
{
    faults.trips++;
    faults.reservations += (int)count;
    faults.largest_count = MAX(faults.largest_count, all[0]->count);
    while (faults.frozen) {
        g_usleep(500);
    }
    if (strikes(&faults.refusals)) {
        fail_all(all, count, BIZID_UNAVAILABLE, "connection refused");
        return;
    }
    size_t held_back = faults.unconfirmed ? 1 : 0;
    fail_all(all, held_back, BIZID_NOT_READY, "waiting for a replica");
    faults.parked += (int)held_back;
    if (count > held_back) {
        real->reserve(store, all + held_back, count - held_back, now_ms, deadline);
    }
    if (strikes(&faults.lost_replies)) {
        fail_all(all, count, BIZID_UNAVAILABLE, "connection reset");
    }
}

static bizid_status read_catalog(bz_store *store, size_t since, GPtrArray *entries,
                                 uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    return strikes(&faults.catalog_refusals)
               ? bz_fail(error, BIZID_UNAVAILABLE, "connection refused")
               : real->read_catalog(store, since, entries, secret, error);
}

static bizid_status head_start(bz_store *store, const bz_counter_spec *counter, bizid_error *error)
{
    faults.head_start_period = counter->period;
    return real->head_start ? real->head_start(store, counter, error) : BIZID_OK;
}

void faults_install(host *self)
{
    faults = (fault_plan){0};
    backend = self->store->runtime->backend;
    real = backend->ops;
    faulty = *real;
    faulty.reserve = reserve;
    faulty.read_catalog = read_catalog;
    faulty.head_start = head_start;
    backend->ops = &faulty;
}

void faults_progress(void)
{
    backend->listener.progress(backend->listener.context);
}

void faults_revoke(void)
{
    backend->listener.revoked(backend->listener.context);
}
