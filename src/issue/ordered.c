/* Numbers straight from the store: ordered and gapless series, and any call with a request key. */
#include "base/clock.h"
#include "base/error.h"
#include "issue/issuer.h"
#include "issue/request_key.h"
#include "issue/warning.h"

#include <assert.h>
#include <inttypes.h>

typedef struct ordered_job {
    bz_job job; /* first, so that `done` can find the rest */
    bz_call *call;
    bz_bound_request bound;
} ordered_job;

static bizid_status fill_batch(ordered_job *self, bizid_error *error)
{
    const bz_reservation *reserved = &self->job.reservation;
    const bz_definition *definition = self->bound.definition;
    bz_binding *binding = &self->bound.binding;
    if (reserved->status == BIZID_EXHAUSTED) {
        uint64_t left = bz_serials_left(definition, binding, reserved->first);
        bz_explain_exhaustion(definition, binding, left, self->call->count, error);
    }
    BZ_TRY(reserved->status);
    if (reserved->earlier_details) {
        BZ_TRY(bz_request_key_replay(reserved, &self->bound, error));
    } else {
        bz_warn_if_nearly_full(self->call->runtime, &self->bound, reserved);
    }
    bz_range serials = {reserved->first, reserved->first + self->call->count};
    assert(serials.end <= binding->end);
    self->call->batch->ranges[0] = serials;
    bz_batch_print_with(self->call->batch, &binding->layout, definition->scrambler);
    return BIZID_OK;
}

static void on_reserved(bz_job *job)
{
    ordered_job *self = (ordered_job *)job;
    bizid_status status = fill_batch(self, &job->error);
    bz_request_key_detach(&job->reservation);
    bz_call_finish(self->call, status == BIZID_OK ? NULL : &job->error);
    g_free(self);
}

static bizid_status check_gapless(const bz_call *call, const bizid_request *request,
                                  bizid_error *error)
{
    if (!request->key) {
        return bz_fail(error, BIZID_INVALID,
                       "a gapless series needs a request key, so that a lost reply leaves no gap; "
                       "use the document's own id (--key)");
    }
    if (call->count > BZ_LEDGER_BATCH_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "a gapless series gives at most %d numbers for one key, not %" PRIu64,
                       BZ_LEDGER_BATCH_MAX, call->count);
    }
    return BIZID_OK;
}

static bizid_status start_call(bz_call *call, const bizid_request *request, bizid_error *error)
{
    const bizid_options *options = &call->runtime->store->options;
    bool gapless = call->definition->settings.mode == BZ_GAPLESS;
    int64_t now = bz_now_seconds(options);
    g_autofree ordered_job *self = g_new(ordered_job, 1);
    self->call = call;
    BZ_TRY(bz_request_bind(call->definition, request, now, &self->bound, error));
    BZ_TRY(gapless ? check_gapless(call, request, error) : BIZID_OK);
    bz_definition_note_use(call->definition, now);
    bz_request_note_lead(&self->bound, now);

    bz_job_init(&self->job, self->bound.binding.hash, bz_retry_begin(options), on_reserved);
    bz_reservation *reservation = &self->job.reservation;
    reservation->counter =
        bz_counter_spec_of(call->definition, &self->bound.binding, self->bound.minute);
    reservation->purpose = gapless ? BZ_FOR_LEDGER : BZ_FOR_NUMBERS;
    reservation->count = reservation->least = call->count;
    if (request->key) {
        BZ_TRY(
            bz_request_key_attach(reservation, &self->bound, request, bz_now_ms(options), error));
    }
    bz_dispatch(call->runtime->dispatcher, &g_steal_pointer(&self)->job, bz_call_is_awaited(call));
    return BIZID_OK;
}

static bizid_status peek_number(bz_runtime *runtime, const bz_definition *definition,
                                const bizid_request *request, bizid_number *number,
                                bizid_error *error)
{
    bz_bound_request bound;
    int64_t now = bz_now_seconds(&runtime->store->options);
    BZ_TRY(bz_request_bind(definition, request, now, &bound, error));
    bz_counter_spec counter = bz_counter_spec_of(definition, &bound.binding, bound.minute);
    bz_counter stored;
    BZ_TRY(BZ_ASK(runtime, get_counter, &counter, &stored, error));
    if (bz_serials_left(definition, &bound.binding, stored.next) == 0) {
        bz_explain_exhaustion(definition, &bound.binding, 0, 1, error);
        return BIZID_EXHAUSTED;
    }
    bz_layout_print(&bound.binding.layout, definition->scrambler, MAX(stored.next, counter.start),
                    number);
    return BIZID_OK;
}

const bz_issuer bz_ordered_issuer = {.start = start_call, .peek = peek_number};
