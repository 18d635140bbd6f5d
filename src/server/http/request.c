#include "server/http/request.h"

#include "server/http/guard.h"
#include "server/http/routes.h"
#include "server/text.h"

enum { AUDITS_MAX = 4 };

static bz_exchange *exchange_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* A NUL would cut a name or a value short with nobody the wiser. */
size_t bz_request_unescape(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context;
    size_t length = MHD_http_unescape(text);
    if (strlen(text) != length) {
        exchange_of(connection)->saw_nul = true;
    }
    return length;
}

static void run_handler(bz_exchange *exchange)
{
    bizid_error error;
    if (exchange->route->handle(exchange, &error) != BIZID_OK) {
        exchange->outcome = error.status;
        bz_answer_failure(exchange, &error);
    }
}

static void handle_on_pool(void *context, const bizid_error *refusal)
{
    bz_exchange *exchange = context;
    if (refusal != NULL) {
        bz_answer_failure(exchange, refusal);
    } else {
        run_handler(exchange);
    }
    bz_exchange_resume(exchange);
}

static void dispatch_request(bz_exchange *exchange)
{
    bz_site *site = exchange->site;
    bz_route_kind kind = exchange->route->kind;
    if (kind == BZ_SPOOLING && site->audits >= AUDITS_MAX) {
        exchange->route = NULL;
        bz_answer_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "unavailable",
                          "%d audits are under way; try again shortly", AUDITS_MAX);
    } else if (kind == BZ_WAITING || kind == BZ_SPOOLING || kind == BZ_SCRAPE) {
        site->audits += kind == BZ_SPOOLING;
        bz_exchange_suspend(exchange);
        bz_pool_submit(kind == BZ_SCRAPE ? site->scrapers : site->service->pool, handle_on_pool,
                       exchange);
    } else {
        run_handler(exchange);
    }
}

static bool route_is(const bz_exchange *exchange, bz_route_kind kind)
{
    return exchange->route != NULL && exchange->route->kind == kind;
}

static enum MHD_Result send_answer(bz_exchange *exchange)
{
    if (route_is(exchange, BZ_NUMBERS) || route_is(exchange, BZ_LEAF)) {
        bz_finish_numbers(exchange);
    }
    exchange->stage = BZ_SENDING;
    if (exchange->site->service->draining) {
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    return MHD_queue_response(exchange->connection, exchange->status, exchange->response);
}

/* A refused request never reaches its route. */
static enum MHD_Result send_refusal(bz_exchange *exchange)
{
    exchange->route = NULL;
    return send_answer(exchange);
}

/* Called with the headers, with each part of the body, at its end, and after a suspension. An
 * answer to the first call closes the connection. */
enum MHD_Result bz_request_advance(void *context, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *body, size_t *body_size, void **state)
{
    (void)context;
    (void)version;
    bz_exchange *exchange = *state;
    if (exchange == NULL) {
        *state = exchange = exchange_of(connection);
        exchange->stage = BZ_READING;
        return bz_guard_admit(exchange, method, path) ? MHD_YES : send_refusal(exchange);
    }
    if (*body_size > 0) {
        bz_guard_take_body(exchange, body, *body_size);
        *body_size = 0;
        return MHD_YES;
    }
    if (exchange->stage == BZ_SUSPENDED) {
        exchange->site->suspended--;
        return send_answer(exchange);
    }
    if (exchange->response != NULL) {
        return send_refusal(exchange);
    }
    dispatch_request(exchange);
    return exchange->stage == BZ_SUSPENDED ? MHD_YES : send_answer(exchange);
}

void bz_request_end(void *context, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason)
{
    (void)context;
    (void)connection;
    (void)reason;
    bz_exchange *exchange = g_steal_pointer(state);
    if (exchange == NULL) {
        return;
    }
    bz_site *site = exchange->site;
    site->suspended -= exchange->stage == BZ_SUSPENDED;
    site->audits -= exchange->stage != BZ_READING && route_is(exchange, BZ_SPOOLING);
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    g_clear_pointer(&exchange->batch, bizid_batch_free);
    g_clear_pointer(&exchange->json, json_decref);
    g_clear_pointer(&exchange->texts, json_decref);
    bz_buffer_recycle(&exchange->name);
    bz_buffer_recycle(&exchange->body);
    exchange->route = NULL;
    exchange->outcome = BIZID_OK;
    exchange->started = 0;
    exchange->saw_nul = false;
    exchange->stage = BZ_IDLE;
    exchange->active_at = site->now_ms;
}
