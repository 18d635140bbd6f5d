/* The calls that ask a series for numbers: each finds the issuer, and hands the request over. */
#include "base/error.h"
#include "client/handle.h"
#include "issue/issuer.h"

#include <inttypes.h>

typedef struct route {
    bz_runtime *runtime;
    const bz_definition *definition;
    const bz_issuer *issuer;
    const bizid_request *request;
} route;

static const bizid_request no_request;

static inline const bz_issuer *issuer_for(const bizid_store *store, const bz_definition *definition,
                                          const bizid_request *request)
{
    bz_mode mode = definition->settings.mode;
    /* Only the store can remember a key, and a one-shot process would waste a block. */
    bool direct = mode == BZ_BLOCK && (request->key || store->options.one_shot);
    return bz_issuers[direct ? BZ_ORDERED : mode];
}

static bizid_status find_route(bizid_series *series, const bizid_request *request, route *found,
                               bizid_error *error)
{
    BZ_TRY(bz_series_definition(series, &found->definition, error));
    BZ_TRY(bz_runtime_get(series->store, &found->runtime, error));
    found->request = request ? request : &no_request;
    found->issuer = issuer_for(series->store, found->definition, found->request);
    return BIZID_OK;
}

/* A number that needs no waiting. Anything unusual is left for a call to explain. */
static inline bool take_number(bizid_series *series, const bizid_request *request,
                               bizid_number *number)
{
    const bz_definition *definition = series->definition;
    bz_runtime *runtime = series->store->runtime;
    if (!definition || !runtime) {
        return false;
    }
    request = request ? request : &no_request;
    const bz_issuer *issuer = issuer_for(series->store, definition, request);
    return issuer->take && issuer->take(runtime, definition, request, number);
}

static bizid_status wait_for_one(bizid_series *series, const bizid_request *request,
                                 bizid_number *number, bizid_error *error)
{
    route to;
    BZ_TRY(find_route(series, request, &to, error));
    bizid_batch batch;
    bz_call call = {to.runtime, to.definition, .count = 1, .batch = &batch};
    BZ_TRY(bz_call_wait(&call, to.issuer->start, to.request, error));
    bizid_batch_next(&batch, number);
    return BIZID_OK;
}

bizid_status bizid_next(bizid_series *series, const bizid_request *request, bizid_number *number,
                        bizid_error *error)
{
    return take_number(series, request, number) ? BIZID_OK
                                                : wait_for_one(series, request, number, error);
}

bizid_status bizid_next_integer(bizid_series *series, const bizid_request *request, int64_t *serial,
                                bizid_error *error)
{
    const bz_definition *definition = NULL;
    BZ_TRY(bz_series_definition(series, &definition, error));
    if (definition->settings.mode == BZ_UUID7) {
        return bz_fail(error, BIZID_INVALID, "%s: a UUID does not fit an integer; ask for its text",
                       series->name);
    }
    bizid_number number;
    number.serial = 0;
    BZ_TRY(bizid_next(series, request, &number, error));
    *serial = number.serial;
    return BIZID_OK;
}

bizid_status bizid_try_next(bizid_series *series, const bizid_request *request,
                            bizid_number *number, bizid_error *error)
{
    route to;
    BZ_TRY(find_route(series, request, &to, error));
    if (take_number(series, request, number)) {
        return BIZID_OK;
    }
    if (to.issuer->prepare) {
        BZ_TRY(to.issuer->prepare(to.runtime, to.definition, to.request, error));
    }
    if (error) { /* an event loop may get this for every number, so nothing is formatted */
        static const char message[] = "no number is ready; use a call that can wait";
        error->status = BIZID_NOT_READY;
        memcpy(error->message, message, sizeof message);
    }
    return BIZID_NOT_READY;
}

size_t bizid_try_read(bizid_series *series, const bizid_request *request, uint64_t most,
                      char separator, char *buffer, size_t size)
{
    route to;
    if (most == 0 || size <= BIZID_NUMBER_MAX ||
        find_route(series, request, &to, NULL) != BIZID_OK) {
        return 0;
    }
    size_t used = to.issuer->take_run ? to.issuer->take_run(to.runtime, to.definition, to.request,
                                                            most, separator, buffer, size)
                                      : 0;
    bizid_number number;
    if (used == 0 && take_number(series, request, &number)) {
        memcpy(buffer, number.text, number.length);
        buffer[number.length] = separator;
        return number.length + 1;
    }
    return used;
}

bizid_status bizid_peek(bizid_series *series, const bizid_request *request, bizid_number *number,
                        bizid_error *error)
{
    route to;
    BZ_TRY(find_route(series, request, &to, error));
    return to.issuer->peek(to.runtime, to.definition, to.request, number, error);
}

static bizid_status find_batch_route(bizid_series *series, const bizid_request *request,
                                     uint64_t count, route *found, bizid_error *error)
{
    if (count < 1 || count > BIZID_BATCH_MAX) {
        return bz_fail(error, BIZID_INVALID, "the count must be from 1 to %d, not %" PRIu64,
                       BIZID_BATCH_MAX, count);
    }
    return find_route(series, request, found, error);
}

bizid_status bizid_next_batch(bizid_series *series, const bizid_request *request, uint64_t count,
                              bizid_batch **batch, bizid_error *error)
{
    route to;
    *batch = NULL;
    BZ_TRY(find_batch_route(series, request, count, &to, error));
    g_autofree bizid_batch *filled = g_new(bizid_batch, 1);
    bz_call call = {to.runtime, to.definition, count, .batch = filled};
    BZ_TRY(bz_call_wait(&call, to.issuer->start, to.request, error));
    *batch = g_steal_pointer(&filled);
    return BIZID_OK;
}

void bizid_submit(bizid_series *series, const bizid_request *request, uint64_t count,
                  bizid_callback *callback, void *context)
{
    route to;
    bizid_error error;
    if (find_batch_route(series, request, count, &to, &error) != BIZID_OK) {
        callback(context, NULL, &error);
        return;
    }
    bz_call call = {to.runtime, to.definition, count, .callback = callback, .context = context};
    bz_call_submit(&call, to.issuer->start, to.request);
}
