/* INCR itself, which never waits. */
#include "base/clock.h"
#include "base/error.h"
#include "client/handle.h"
#include "issue/call.h"
#include "issue/incr/parking.h"
#include "issue/warning.h"

#include <inttypes.h>

typedef struct incr_job {
    bz_job job; /* first, so that `done` can find the rest */
    bz_call *call;
    bz_retry retry;
    bool has_result; /* from a plain key, which only a fresh catalog may release */
    bool awaits_move;
    guint hash;
    bz_incr_target target;
    char key[];
} incr_job;

static void finish_job(incr_job *self, const bizid_error *error)
{
    bz_call_finish(self->call, error);
    g_free(self);
}

static void release_result(incr_job *self)
{
    bz_call *call = self->call;
    const bz_reservation *reserved = &self->job.reservation;
    const bz_bound_request *bound = &self->target.bound;
    if (reserved->status == BIZID_EXHAUSTED && bound->definition) {
        uint64_t left = bz_serials_left(bound->definition, &bound->binding, reserved->first);
        bz_explain_exhaustion(bound->definition, &bound->binding, left, call->count,
                              &self->job.error);
    } else if (reserved->status == BIZID_EXHAUSTED) {
        bz_error_set(&self->job.error, BIZID_EXHAUSTED,
                     "adding %" PRIu64 " to \"%s\" would overflow", call->count,
                     reserved->counter.name + 1);
    } else if (reserved->status == BIZID_OK && bound->definition) {
        bz_warn_if_nearly_full(call->runtime, bound, reserved);
    }
    uint64_t end = reserved->first + call->count;
    call->batch->ranges[0] = (bz_range){end - 1, end};
    bz_batch_print_with(call->batch, &bz_decimal_layout, NULL);
    finish_job(self, reserved->status == BIZID_OK ? NULL : &self->job.error);
}

static bool resume_job(void *context, const bz_incr_view *view, const bizid_error *error);

static void park_job(incr_job *self)
{
    bz_park(self->call->runtime->parking,
            (bz_parked){self->hash, self->retry.began, resume_job, self});
}

static void on_added(bz_job *job)
{
    incr_job *self = (incr_job *)job;
    int64_t now = bz_uptime_us();
    bz_incr_view view;
    self->has_result = !self->target.bound.definition && job->reservation.status == BIZID_OK;
    if (!self->has_result || (bz_incr_view_take(self->call->runtime, &view, NULL) == BIZID_OK &&
                              bz_incr_view_covers(&view, self->key, now) &&
                              bz_incr_view_allows_plain(&view, self->key))) {
        release_result(self);
    } else {
        park_job(self);
    }
}

static bizid_status dispatch_job(incr_job *self, const bz_incr_view *view, bizid_error *error)
{
    bz_runtime *runtime = self->call->runtime;
    bz_incr_target *target = &self->target;
    BZ_TRY(bz_incr_view_target(view, runtime, self->key, target, error));
    /* The move is no fault of the store's, so it does not count against the time-out. */
    bz_retry retry = self->awaits_move ? bz_retry_begin(&runtime->store->options) : self->retry;
    bz_job_init(&self->job, target->bound.definition ? target->bound.binding.hash : self->hash,
                retry, on_added);
    self->job.reservation.counter = target->counter;
    self->job.reservation.count = self->job.reservation.least = self->call->count;
    bz_dispatch(runtime->dispatcher, &self->job, false);
    return BIZID_OK;
}

static bool resume_job(void *context, const bz_incr_view *view, const bizid_error *error)
{
    incr_job *self = context;
    if (error) {
        finish_job(self, error);
        return true;
    }
    if (self->has_result && bz_incr_view_allows_plain(view, self->key)) {
        release_result(self);
        return true;
    }
    self->has_result = false;
    bizid_error refusal;
    bizid_status status = dispatch_job(self, view, &refusal);
    if (status == BIZID_NOT_READY) {
        self->awaits_move = true;
    } else if (status != BIZID_OK) {
        finish_job(self, &refusal);
    }
    return status != BIZID_NOT_READY;
}

/* The request's key is the INCR key. */
static bizid_status start_adding(bz_call *call, const bizid_request *request, bizid_error *error)
{
    if (call->count < 1 || call->count > BZ_RESERVE_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "a counter only rises, by 1 to 10^15 at a time, and not by %" PRId64,
                       (int64_t)call->count);
    }
    bz_runtime *runtime = call->runtime;
    size_t size = strlen(request->key) + 1;
    incr_job *self = g_malloc(sizeof *self + size);
    self->call = call;
    self->retry = bz_retry_begin(&runtime->store->options);
    self->has_result = self->awaits_move = false;
    self->target.bound.definition = NULL;
    self->hash = g_str_hash(memcpy(self->key, request->key, size));
    /* A refusal may be out of date, so it too waits for the catalog to be read. */
    int64_t now = bz_uptime_us();
    bz_incr_view view;
    if (bz_parking_holds(runtime->parking, self->hash) ||
        bz_incr_view_take(runtime, &view, NULL) != BIZID_OK ||
        !bz_incr_view_covers(&view, self->key, now) ||
        dispatch_job(self, &view, NULL) != BIZID_OK) {
        park_job(self);
    }
    return BIZID_OK;
}

void bizid_counter_submit(bizid_store *store, const char *key, int64_t amount,
                          bizid_callback *callback, void *context)
{
    bz_call call = {.count = (uint64_t)amount, .callback = callback, .context = context};
    bizid_error error;
    if (bz_runtime_get(store, &call.runtime, &error) == BIZID_OK) {
        bz_call_submit(&call, start_adding, &(bizid_request){.key = key});
    } else {
        callback(context, NULL, &error);
    }
}
