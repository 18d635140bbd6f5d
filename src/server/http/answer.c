#include "server/http/answer.h"

#include <stdlib.h>
#include <string.h>

void bz_answer(bz_exchange *exchange, unsigned status, const char *type,
               struct MHD_Response *response)
{
    exchange->status = status;
    exchange->response = response;
    if (type != NULL) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
}

static struct MHD_Response *copy_of(const char *text)
{
    return MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
}

void bz_answer_text(bz_exchange *exchange, const char *type, const char *text)
{
    bz_answer(exchange, MHD_HTTP_OK, type, copy_of(text));
}

void bz_answer_result(bz_exchange *exchange, const char *type, char *result)
{
    bz_answer(
        exchange, MHD_HTTP_OK, type,
        MHD_create_response_from_buffer_with_free_callback(strlen(result), result, bizid_free));
}

static struct MHD_Response *json_response(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    return MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
}

void bz_answer_json(bz_exchange *exchange, json_t *value)
{
    bz_answer(exchange, MHD_HTTP_OK, BZ_JSON_TYPE, json_response(value));
}

void bz_answer_nothing(bz_exchange *exchange)
{
    bz_answer(exchange, MHD_HTTP_NO_CONTENT, NULL, copy_of(""));
}

void bz_answer_problem(bz_exchange *exchange, unsigned status, const char *code, const char *format,
                       ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *detail = g_utf8_make_valid(text, -1);
    json_t *problem = json_pack("{ss ss si ss ss}", "type", "about:blank", "title",
                                MHD_get_reason_phrase_for(status), "status", status, "code", code,
                                "detail", detail);
    bz_answer(exchange, status, "application/problem+json", json_response(problem));
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE) {
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    }
}

/* 503 alone is worth a retry. A 500 needs an operator, and the rest another request. */
static unsigned status_for(bizid_status status)
{
    switch (status) {
    case BIZID_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case BIZID_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case BIZID_CONFLICT:
    case BIZID_EXHAUSTED:
        return MHD_HTTP_CONFLICT;
    case BIZID_UNAVAILABLE:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void bz_answer_failure(bz_exchange *exchange, const bizid_error *error)
{
    bz_answer_problem(exchange, status_for(error->status), bizid_status_name(error->status), "%s",
                      error->message);
}
