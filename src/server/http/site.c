/* The server's own paths: the page, the OpenAPI document, health and metrics. */
#include "server/http/routes.h"
#include "server/telemetry/metrics.h"

extern const char bz_page_html[], bz_page_css[], bz_page_js[], bz_openapi_json[];

bizid_status bz_serve_page(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    bz_answer_text(exchange, "text/html; charset=utf-8", bz_page_html);
    MHD_add_response_header(exchange->response, "Content-Security-Policy",
                            "default-src 'none'; script-src 'self'; style-src 'self'; "
                            "connect-src 'self'; img-src data:; base-uri 'none'; "
                            "form-action 'none'; frame-ancestors 'none'");
    return BIZID_OK;
}

bizid_status bz_serve_style(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    bz_answer_text(exchange, "text/css; charset=utf-8", bz_page_css);
    return BIZID_OK;
}

bizid_status bz_serve_script(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    bz_answer_text(exchange, "text/javascript; charset=utf-8", bz_page_js);
    return BIZID_OK;
}

bizid_status bz_serve_openapi(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    bz_answer_text(exchange, BZ_JSON_TYPE, bz_openapi_json);
    return BIZID_OK;
}

bizid_status bz_serve_health(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    bz_answer_text(exchange, BZ_TEXT_TYPE, "ok\n");
    return BIZID_OK;
}

/* The cause can name the store's address, which is not for strangers. */
bizid_status bz_serve_readiness(bz_exchange *exchange, bizid_error *error)
{
    bizid_status status = bz_service_readiness(exchange->site->service, error);
    if (status == BIZID_OK) {
        return bz_serve_health(exchange, error);
    }
    bz_answer_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, bizid_status_name(status), "%s",
                      exchange->role == BZ_STRANGER ? "not ready; send a token to see why"
                                                    : error->message);
    return BIZID_OK;
}

bizid_status bz_serve_metrics(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    g_autoptr(GString) text = g_string_new(NULL);
    bz_metrics_write(exchange->site->service, text);
    bz_answer_text(exchange, "text/plain; version=0.0.4; charset=utf-8", text->str);
    return BIZID_OK;
}

bizid_status bz_serve_activity(bz_exchange *exchange, bizid_error *error)
{
    (void)error;
    json_t *series = json_object();
    for (size_t protocol = 0; protocol < BZ_PROTOCOLS; protocol++) {
        bz_meter_add_history(&exchange->site->service->meters[protocol], series);
    }
    bz_answer_json(exchange, json_pack("{ss si so}", "version", bizid_version(), "step_seconds",
                                       BZ_HISTORY_STEP_SECONDS, "series", series));
    return BIZID_OK;
}
