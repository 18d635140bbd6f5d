#include "issue/call.h"

#include "client/process.h"

enum { POOL_MAX = 2048 };

/* Shared by all stores, under the process lock, so that a child can free its parent's batches. */
static bz_call *pool[POOL_MAX];
static size_t pooled;

bz_call *bz_call_new(void)
{
    bz_process_lock();
    bz_call *call = pooled ? pool[--pooled] : NULL;
    bz_process_unlock();
    return call ? call : g_new(bz_call, 1);
}

void bizid_batch_free(bizid_batch *batch)
{
    bz_process_lock();
    if (batch && pooled < POOL_MAX) {
        pool[pooled++] = g_steal_pointer(&batch);
    }
    bz_process_unlock();
    g_free(batch);
}

void bz_call_init(bz_call *call, bz_runtime *runtime, const bz_definition *definition,
                  uint64_t count)
{
    memset(&call->runtime, 0, offsetof(bz_call, finished) - offsetof(bz_call, runtime));
    call->runtime = runtime;
    call->definition = definition;
    call->count = count;
    call->scrambler = definition ? definition->scrambler : NULL;
}

void bz_call_finish(bz_call *call, const bizid_error *error)
{
    if (bz_call_is_awaited(call)) {
        call->status = error ? error->status : BIZID_OK;
        if (error && call->error) {
            *call->error = *error;
        }
        sem_post(&call->finished);
    } else if (error) {
        call->callback(call->context, NULL, error);
        bizid_batch_free(call);
    } else {
        call->callback(call->context, call, NULL);
    }
}

bizid_status bz_call_run(bz_call *call,
                         bizid_status (*start)(bz_call *, const bizid_request *, bizid_error *),
                         const bizid_request *request, bizid_error *error)
{
    call->error = error;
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

static bz_range *unread_range(bizid_batch *batch)
{
    for (size_t i = 0; i < BZ_RANGES_MAX; i++) {
        if (batch->ranges[i].next < batch->ranges[i].end) {
            return &batch->ranges[i];
        }
    }
    return NULL;
}

bool bizid_batch_next(bizid_batch *batch, bizid_number *number)
{
    if (batch->produce) {
        return batch->produce(batch, number);
    }
    bz_range *range = unread_range(batch);
    if (range) {
        bz_layout_print(&batch->binding.layout, batch->scrambler, range->next++, number);
    }
    return range != NULL;
}

size_t bizid_batch_read(bizid_batch *batch, char separator, char *buffer, size_t size)
{
    size_t used = 0;
    bizid_number number;
    while (batch->produce && size - used > BIZID_NUMBER_MAX && batch->produce(batch, &number)) {
        memcpy(buffer + used, number.text, number.length);
        used += number.length;
        buffer[used++] = separator;
    }
    for (bz_range *range = unread_range(batch); range; range = unread_range(batch)) {
        used += bz_layout_print_run(&batch->binding.layout, batch->scrambler, &range->next, range->end,
                                  separator, buffer + used, size - used);
        if (range->next < range->end) {
            break;
        }
    }
    return used;
}
