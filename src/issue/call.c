#include "issue/call.h"

bizid_status bz_call_wait(bz_call *call, bz_call_starter *start, const bizid_request *request,
                          bizid_error *error)
{
    call->error = error;
    bz_batch_init(call->batch);
    sem_init(&call->finished, 0, 0);
    bizid_status status = start(call, request, error);
    if (status == BIZID_OK) {
        if (sem_trywait(&call->finished) != 0) {
            bz_dispatcher_await(call->runtime->dispatcher, &call->finished);
        }
        status = call->status;
    }
    sem_destroy(&call->finished);
    return status;
}

void bz_call_submit(const bz_call *call, bz_call_starter *start, const bizid_request *request)
{
    bz_call *own = g_memdup2(call, sizeof *call);
    own->batch = g_new(bizid_batch, 1);
    bz_batch_init(own->batch);
    bizid_error error;
    if (start(own, request, &error) != BIZID_OK) {
        bz_call_finish(own, &error);
    }
}

void bz_call_finish(bz_call *call, const bizid_error *error)
{
    if (bz_call_is_awaited(call)) {
        call->status = error ? error->status : BIZID_OK;
        if (error && call->error) {
            *call->error = *error;
        }
        sem_post(&call->finished);
        return;
    }
    if (error) {
        g_clear_pointer(&call->batch, bizid_batch_free);
    }
    call->callback(call->context, call->batch, error);
    g_free(call);
}
