/* Issuing: the one path that has to be fast. */
#include "base/error.h"
#include "server/http/routes.h"
#include "server/text.h"

#define OPENING "{\"numbers\":["
#define CLOSING "]}\n"

enum { CHUNK_SIZE = 32768, RUN_SIZE = 4096, UNSTREAMED_MAX = 1000 };

/* A batch that is printed as the client reads it. */
typedef struct stream {
    bizid_batch *batch; /* NULL once it has all been printed */
    GString *text;
    size_t taken;
    bool begun;
} stream;

static void count_request(bz_exchange *exchange)
{
    bz_meter *meter = exchange->site->meter;
    bz_meter_finish(meter, exchange->started, exchange->outcome, 1);
    if (exchange->outcome == BIZID_OK) {
        bz_meter_issued(meter, exchange->name->str, MAX(exchange->query.count, 1));
    }
}

static void answer_single(bz_exchange *exchange, const bizid_number *number)
{
    if (exchange->route->kind == BZ_LEAF) {
        bz_answer_text(exchange, BZ_TEXT_TYPE, number->text);
        return;
    }
    g_autoptr(GString) text = g_string_new(OPENING);
    bz_append_quoted(text, number->text, number->length);
    bz_append_text(text, CLOSING);
    /* No cache keeps the answer to a POST, so the commonest answer goes without further headers. */
    exchange->status = MHD_HTTP_OK;
    exchange->response =
        MHD_create_response_from_buffer(text->len, text->str, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CONTENT_TYPE, BZ_JSON_TYPE);
}

static void print_more(stream *numbers, size_t wanted)
{
    char run[RUN_SIZE];
    while (numbers->batch != NULL && numbers->text->len < wanted) {
        size_t size = bizid_batch_read(numbers->batch, '\0', run, sizeof run);
        for (size_t at = 0, length = 0; at < size; at += length + 1) {
            length = strlen(run + at);
            if (numbers->begun) {
                bz_append(numbers->text, ",", 1);
            } else {
                bz_append_text(numbers->text, OPENING);
            }
            bz_append_quoted(numbers->text, run + at, length);
            numbers->begun = true;
        }
        if (size == 0) {
            bz_append_text(numbers->text, CLOSING);
            g_clear_pointer(&numbers->batch, bizid_batch_free);
        }
    }
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    stream *numbers = context;
    g_string_erase(numbers->text, 0, (gssize)numbers->taken);
    print_more(numbers, size);
    numbers->taken = MIN(size, numbers->text->len);
    memcpy(buffer, numbers->text->str, numbers->taken);
    return numbers->taken > 0 ? (ssize_t)numbers->taken : MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_stream(void *context)
{
    stream *numbers = context;
    g_clear_pointer(&numbers->batch, bizid_batch_free);
    bz_buffer_free(numbers->text);
    g_free(numbers);
}

static void answer_batch(bz_exchange *exchange, bizid_batch *batch)
{
    if (exchange->query.count <= 1) {
        bizid_number number = {0};
        (void)bizid_batch_next(batch, &number);
        bizid_batch_free(batch);
        answer_single(exchange, &number);
        return;
    }
    stream *numbers = g_new(stream, 1);
    *numbers = (stream){.batch = batch, .text = g_string_new(NULL)};
    struct MHD_Response *response = NULL;
    if (exchange->query.count <= UNSTREAMED_MAX) {
        print_more(numbers, SIZE_MAX);
        response = MHD_create_response_from_buffer_with_free_callback_cls(
            numbers->text->len, numbers->text->str, free_stream, numbers);
    } else {
        response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_SIZE, read_stream,
                                                     numbers, free_stream);
    }
    bz_answer(exchange, MHD_HTTP_OK, BZ_JSON_TYPE, response);
}

void bz_finish_numbers(bz_exchange *exchange)
{
    if (exchange->batch != NULL) {
        answer_batch(exchange, g_steal_pointer(&exchange->batch));
    }
    count_request(exchange);
}

static void on_reserved(void *context, bizid_batch *batch, const bizid_error *error)
{
    bz_exchange *exchange = context;
    exchange->batch = batch;
    if (batch == NULL) {
        exchange->outcome = error->status;
        bz_answer_failure(exchange, error);
    }
    bz_exchange_resume(exchange);
}

static void find_and_submit(void *context, const bizid_error *refusal)
{
    bz_exchange *exchange = context;
    if (refusal != NULL) {
        on_reserved(exchange, NULL, refusal);
        return;
    }
    bz_service_find_and_submit(exchange->site->service, exchange->role, exchange->name->str,
                               &exchange->query.request, MAX(exchange->query.count, 1), on_reserved,
                               exchange);
}

static void issue_numbers(bz_exchange *exchange)
{
    const bz_service *service = exchange->site->service;
    const bz_query *query = &exchange->query;
    bizid_series *series = bizid_series_cached(service->store, exchange->name->str);
    bizid_number number;
    exchange->started = bz_meter_start(exchange->site->meter, exchange->site->now_ms);
    /* A failure here is left for bizid_submit() to report. */
    if (series != NULL && query->count <= 1 && query->request.key == NULL &&
        bizid_try_next(series, &query->request, &number, NULL) == BIZID_OK) {
        answer_single(exchange, &number);
        return;
    }
    bz_exchange_suspend(exchange);
    if (series != NULL) {
        bizid_submit(series, &query->request, MAX(query->count, 1), on_reserved, exchange);
    } else {
        bz_pool_submit(service->pool, find_and_submit, exchange);
    }
}

bizid_status bz_serve_next(bz_exchange *exchange, bizid_error *error)
{
    static const char *const members[] = {"params", "count", "date", "key", NULL};
    BZ_TRY(bz_exchange_read_query(exchange, exchange->site->service->options.max_batch, error));
    if (exchange->body->len > 0) {
        BZ_TRY(bz_exchange_read_json(exchange, members, error));
        BZ_TRY(bz_exchange_add_body_to_query(exchange, error));
    }
    BZ_TRY(bz_exchange_add_key_to_query(exchange, error));
    issue_numbers(exchange);
    return BIZID_OK;
}

/* Leaf ignores the query string, and its callers use that to get past caches. */
bizid_status bz_serve_leaf(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    bz_query_init(&exchange->query, 0);
    issue_numbers(exchange);
    return BIZID_OK;
}
