/* Numbers straight from the store: ordered and gapless series, and any call with a request key. */
#include "base/error.h"
#include "client/maintenance.h"
#include "issue/counter.h"
#include "issue/issuer.h"
#include "issue/request_key.h"
#include "issue/warning.h"

#include <inttypes.h>

static bizid_status conclude(bz_call *call, bizid_error *error)
{
    const bz_reservation *reserved = &call->job.reservation;
    if (reserved->status == BIZID_EXHAUSTED) {
        uint64_t left = bz_serials_left(call->definition, &call->binding, reserved->first);
        bz_explain_exhaustion(call->definition, &call->binding, left, call->count, error);
    }
    BZ_TRY(reserved->status);
    call->ranges[0] = (bz_range){reserved->first, reserved->first + call->count};
    if (reserved->earlier_details) {
        return bz_request_key_replay(call, error);
    }
    bz_warn_if_nearly_full(call);
    return BIZID_OK;
}

static void on_reserved(bz_job *job)
{
    bz_call *call = (bz_call *)job;
    bizid_status status = conclude(call, &job->error);
    if (job->reservation.key) {
        bz_request_key_detach(call);
    }
    bz_call_finish(call, status == BIZID_OK ? NULL : &job->error);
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

static bizid_status prepare_call(bz_call *call, const bizid_request *request, bizid_error *error)
{
    const bz_definition *definition = call->definition;
    bool gapless = definition->settings.mode == BZ_GAPLESS;
    int64_t now = bz_now_seconds(&call->runtime->store->options);
    BZ_TRY(bz_request_bind(definition, request, now, &call->minute, &call->binding, error));
    if (gapless) {
        BZ_TRY(check_gapless(call, request, error));
    }
    call->dated = request->date != NULL;
    bz_maintenance_note_use(definition, now);

    bz_job_init(&call->job, call->binding.hash, (bz_retry){0}, on_reserved);
    bz_reservation *reservation = &call->job.reservation;
    reservation->counter = bz_counter_of(definition, &call->binding, call->minute);
    reservation->purpose = gapless ? BZ_FOR_LEDGER : BZ_FOR_NUMBERS;
    reservation->count = reservation->least = call->count;
    return BIZID_OK;
}

/* The short way: it spares an event loop the hand-over to another thread. It overtakes no call. */
static bool reserve_at_once(bz_call *call, const bizid_request *request)
{
    bz_store *backend = call->runtime->backend;
    return backend->ops->try_reserve && !request->key &&
           bz_dispatcher_is_idle(call->runtime->dispatcher) &&
           prepare_call(call, request, NULL) == BIZID_OK &&
           backend->ops->try_reserve(backend, &call->job.reservation,
                                     bz_now_ms(&backend->options)) &&
           conclude(call, NULL) == BIZID_OK;
}

static bool take(bz_runtime *runtime, const bz_definition *definition, const bizid_request *request,
                 bizid_number *number)
{
    bz_call call;
    bz_call_init(&call, runtime, definition, 1);
    return reserve_at_once(&call, request) && bizid_batch_next(&call, number);
}

static size_t take_run(bz_runtime *runtime, const bz_definition *definition,
                       const bizid_request *request, uint64_t most, char separator, char *buffer,
                       size_t size)
{
    bz_call call;
    bz_call_init(&call, runtime, definition, MIN(most, size / (BIZID_NUMBER_MAX + 1)));
    return reserve_at_once(&call, request) ? bizid_batch_read(&call, separator, buffer, size) : 0;
}

static bizid_status start(bz_call *call, const bizid_request *request, bizid_error *error)
{
    BZ_TRY(prepare_call(call, request, error));
    call->job.retry = bz_retry_begin(&call->runtime->store->options);
    if (request->key) {
        BZ_TRY(bz_request_key_attach(call, request, error));
    }
    bz_dispatch(call->runtime->dispatcher, &call->job, bz_call_is_awaited(call));
    return BIZID_OK;
}

static bool read_value(void *next, const bz_record *record)
{
    *(uint64_t *)next = record->next;
    return true;
}

static bizid_status peek(bz_runtime *runtime, const bz_definition *definition,
                         const bizid_request *request, bizid_number *number, bizid_error *error)
{
    bz_minute minute = 0;
    bz_binding binding;
    int64_t now = bz_now_seconds(&runtime->store->options);
    BZ_TRY(bz_request_bind(definition, request, now, &minute, &binding, error));
    bz_counter counter = bz_counter_of(definition, &binding, minute);
    uint64_t next = 0;
    BZ_TRY(BZ_ASK(runtime, get, &counter, read_value, &next, error));
    if (bz_serials_left(definition, &binding, next) == 0) {
        bz_explain_exhaustion(definition, &binding, 0, 1, error);
        return BIZID_EXHAUSTED;
    }
    bz_layout_print(&binding.layout, definition->scrambler, MAX(next, counter.start), number);
    return BIZID_OK;
}

const bz_issuer bz_ordered_issuer = {
    .start = start, .peek = peek, .take = take, .take_run = take_run};
