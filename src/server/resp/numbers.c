/* The BIZID.* commands. */
#include "base/error.h"
#include "server/resp/commands.h"

static bizid_status require_text(const bz_resp_request *request, bizid_error *error)
{
    for (size_t i = 1; i < request->count; i++) {
        if (strlen(request->words[i]) != request->lengths[i]) {
            return bz_fail(error, BIZID_INVALID,
                           "argument %zu holds a NUL byte; send plain text (in Spring, use "
                           "StringRedisTemplate)",
                           i);
        }
    }
    return BIZID_OK;
}

static const char *keyword_at(const bz_resp_request *request, size_t index)
{
    static const char *const keywords[] = {"count", "date", "key"};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        if (bz_word_is(request, index, keywords[i])) {
            return keywords[i];
        }
    }
    return NULL;
}

/* Reads what follows the series' name, splitting each name=value where it lies. */
static bizid_status read_query(bz_resp_request *request, uint64_t max_batch, bz_query *query,
                               bizid_error *error)
{
    bz_query_init(query, max_batch);
    BZ_TRY(require_text(request, error));
    for (size_t i = 2; i < request->count; i++) {
        char *word = request->words[i];
        char *equals = strchr(word, '=');
        const char *keyword = equals == NULL ? keyword_at(request, i) : NULL;
        if (equals != NULL) {
            *equals = '\0';
            BZ_TRY(bz_query_add(query, word, equals + 1, error));
        } else if (keyword != NULL && i + 1 < request->count) {
            BZ_TRY(bz_query_add(query, keyword, request->words[++i], error));
        } else {
            return bz_fail(error, BIZID_INVALID,
                           "\"%.64s\" is not name=value, COUNT n, DATE d or KEY k", word);
        }
    }
    return BIZID_OK;
}

static void find_and_submit(void *context, const bizid_error *refusal)
{
    bz_pending *pending = context;
    if (refusal != NULL) {
        bz_pending_finish(pending, NULL, refusal);
        return;
    }
    const bz_service *service = pending->client->hub->service;
    bz_resp_request request;
    bz_query query;
    /* Both succeeded on the loop. */
    (void)bz_resp_parse(pending->request, pending->size, &request);
    (void)read_query(&request, service->options.max_batch, &query, NULL);
    bz_service_find_and_submit(service, pending->client->role, request.words[1], &query.request,
                               pending->amount * pending->requests, bz_pending_finish, pending);
}

/* Answers up to `repeats` requests from numbers that are in memory, and returns how many. A failure
 * is left for bizid_submit() to report. */
static size_t answer_in_hand(bz_client *client, bizid_series *series, const bz_query *query,
                             size_t repeats)
{
    /* A number taken ahead of a pending reply could be lower than that reply's. */
    if (client->pending.length > 0) {
        return 0;
    }
    char numbers[BZ_RESP_RUN_SIZE];
    size_t answered = 0;
    for (size_t size = 1; size > 0 && answered < repeats;) {
        size = bizid_try_read(series, &query->request, repeats - answered, '\0', numbers,
                              sizeof numbers);
        answered += bz_resp_each_text(client->output, numbers, size);
    }
    return answered;
}

size_t bz_run_next(bz_client *client, bz_resp_request *request, size_t repeats)
{
    bz_hub *hub = client->hub;
    int64_t started = bz_meter_start(hub->meter, (int64_t)uv_now(&hub->loop));
    bz_query query;
    bizid_error error;
    if (read_query(request, hub->service->options.max_batch, &query, &error) != BIZID_OK) {
        bz_resp_failure(bz_reply_buffer(client), &error);
        bz_meter_finish(hub->meter, started, error.status, 1);
        return 1;
    }
    const char *name = request->words[1];
    bizid_series *series = bizid_series_cached(hub->service->store, name);
    bool simple = bz_query_is_simple(&query);
    size_t answered =
        series != NULL && simple ? answer_in_hand(client, series, &query, repeats) : 0;
    if (answered > 0) {
        bz_meter_finish(hub->meter, started, BIZID_OK, answered);
        bz_meter_issued(hub->meter, name, answered);
        return answered;
    }
    bz_pending *pending =
        bz_pending_merge(client, query.count > 0 ? BZ_PENDING_ARRAY : BZ_PENDING_NUMBERS, request,
                         name, simple ? repeats : 1);
    pending->amount = MAX(query.count, 1);
    pending->started = started;
    if (series != NULL) {
        bizid_submit(series, &query.request, pending->amount * pending->requests, bz_pending_finish,
                     pending);
    } else {
        pending->exclusive = true;
        bz_pool_submit(hub->service->pool, find_and_submit, pending);
    }
    return pending->requests;
}

bizid_status bz_run_peek(const bz_resp_call *call, bizid_error *error)
{
    bz_query query;
    bizid_number number;
    BZ_TRY(read_query(call->request, 0, &query, error));
    BZ_TRY(bz_service_peek(call->service, call->request->words[1], &query, &number, error));
    bz_resp_bulk(call->out, number.text, number.length);
    return BIZID_OK;
}

bizid_status bz_run_parse(const bz_resp_call *call, bizid_error *error)
{
    char *json = NULL;
    BZ_TRY(require_text(call->request, error));
    BZ_TRY(bizid_parse(call->service->store, call->request->words[1], &json, error));
    bz_resp_text(call->out, json);
    bizid_free(json);
    return BIZID_OK;
}

bizid_status bz_run_void(const bz_resp_call *call, bizid_error *error)
{
    const bz_resp_request *request = call->request;
    BZ_TRY(require_text(request, error));
    if (request->count == 4 && !bz_word_is(request, 2, "REASON")) {
        return bz_fail(error, BIZID_INVALID,
                       "write BIZID.VOID NUMBER REASON TEXT, with the text as one argument");
    }
    BZ_TRY(bizid_void(call->service->store, request->words[1], request->words[request->count - 1],
                      error));
    bz_resp_status(call->out, "OK");
    return BIZID_OK;
}
