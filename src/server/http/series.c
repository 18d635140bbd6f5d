/* The calls that are one call of the library each. They run on the pool. */
#include "base/error.h"
#include "server/http/routes.h"

#include <string.h>

enum { DEFAULT_LIMIT = 100, LIMIT_MAX = 10000 };

static const char *const definition_members[] = {"template", "options", NULL};

static bizid_store *store_of(const bz_exchange *exchange)
{
    return exchange->site->service->store;
}

/* Gives the one argument that the query string may have, or NULL. */
static bizid_status read_argument(bz_exchange *exchange, const char *name, const char **value,
                                  bizid_error *error)
{
    *value = MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
    int given = MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if (given > (*value != NULL)) {
        return bz_fail(error, BIZID_INVALID, "the query may hold only %s=VALUE, once", name);
    }
    return BIZID_OK;
}

bizid_status bz_serve_peek(bz_exchange *exchange, bizid_error *error)
{
    bizid_number number;
    BZ_TRY(bz_exchange_read_query(exchange, 0, error));
    BZ_TRY(bz_service_peek(exchange->site->service, exchange->name->str, &exchange->query, &number,
                           error));
    bz_answer_json(exchange, json_pack("{ss}", "number", number.text));
    return BIZID_OK;
}

bizid_status bz_serve_parse(bz_exchange *exchange, bizid_error *error)
{
    const char *number = NULL;
    char *json = NULL;
    BZ_TRY(read_argument(exchange, "number", &number, error));
    if (number == NULL) {
        return bz_fail(error, BIZID_INVALID, "name the number: /v1/parse?number=NUMBER");
    }
    BZ_TRY(bizid_parse(store_of(exchange), number, &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}

bizid_status bz_serve_void(bz_exchange *exchange, bizid_error *error)
{
    static const char *const members[] = {"number", "reason", NULL};
    const char *number = NULL;
    const char *reason = NULL;
    BZ_TRY(bz_exchange_read_json(exchange, members, error));
    BZ_TRY(bz_exchange_member(exchange, "number", &number, error));
    BZ_TRY(bz_exchange_member(exchange, "reason", &reason, error));
    if (number == NULL || reason == NULL) {
        return bz_fail(error, BIZID_INVALID, "the body needs both \"number\" and \"reason\"");
    }
    BZ_TRY(bizid_void(store_of(exchange), number, reason, error));
    bz_answer_nothing(exchange);
    return BIZID_OK;
}

bizid_status bz_serve_list(bz_exchange *exchange, bizid_error *error)
{
    char *json = NULL;
    BZ_TRY(bizid_series_list(store_of(exchange), &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}

bizid_status bz_serve_show(bz_exchange *exchange, bizid_error *error)
{
    bizid_series *series = NULL;
    char *json = NULL;
    BZ_TRY(bizid_series_find(store_of(exchange), exchange->name->str, &series, error));
    BZ_TRY(bizid_series_show(series, &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}

static bizid_status read_definition(bz_exchange *exchange, const char *const *members,
                                    const char **template_text, bz_pairs options,
                                    bizid_error *error)
{
    BZ_TRY(bz_exchange_read_json(exchange, members, error));
    BZ_TRY(bz_exchange_member(exchange, "template", template_text, error));
    return bz_exchange_options(exchange, options, error);
}

bizid_status bz_serve_define(bz_exchange *exchange, bizid_error *error)
{
    const char *text = NULL;
    bz_pairs options;
    BZ_TRY(read_definition(exchange, definition_members, &text, options, error));
    BZ_TRY(
        bizid_series_define(store_of(exchange), exchange->name->str, text, options, NULL, error));
    return bz_serve_show(exchange, error);
}

bizid_status bz_serve_change(bz_exchange *exchange, bizid_error *error)
{
    const char *text = NULL;
    bz_pairs options;
    BZ_TRY(read_definition(exchange, definition_members, &text, options, error));
    BZ_TRY(bizid_series_set(store_of(exchange), exchange->name->str, text, options, error));
    return bz_serve_show(exchange, error);
}

bizid_status bz_serve_remove(bz_exchange *exchange, bizid_error *error)
{
    BZ_TRY(bizid_series_remove(store_of(exchange), exchange->name->str, error));
    bz_answer_nothing(exchange);
    return BIZID_OK;
}

bizid_status bz_serve_export(bz_exchange *exchange, bizid_error *error)
{
    char *key_file = NULL;
    BZ_TRY(bizid_series_export(store_of(exchange), &key_file, error));
    bz_answer_result(exchange, BZ_TEXT_TYPE, key_file);
    return BIZID_OK;
}

bizid_status bz_serve_apply(bz_exchange *exchange, bizid_error *error)
{
    const char *flag = NULL;
    BZ_TRY(read_argument(exchange, "dry_run", &flag, error));
    bool dry_run = g_strcmp0(flag, "true") == 0;
    if (flag != NULL && !dry_run && strcmp(flag, "false") != 0) {
        return bz_fail(error, BIZID_INVALID, "dry_run must be true or false");
    }
    if (strlen(exchange->body->str) != exchange->body->len) {
        return bz_fail(error, BIZID_INVALID, "the body holds a NUL byte; send it as UTF-8");
    }
    char *json = NULL;
    BZ_TRY(bizid_series_apply(store_of(exchange), exchange->body->str, dry_run, &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}

bizid_status bz_serve_preview(bz_exchange *exchange, bizid_error *error)
{
    static const char *const members[] = {"template", "options", "params", "date", NULL};
    const char *text = NULL;
    bz_pairs options;
    char *json = NULL;
    BZ_TRY(read_definition(exchange, members, &text, options, error));
    BZ_TRY(bz_exchange_read_query(exchange, 0, error));
    BZ_TRY(bz_exchange_add_body_to_query(exchange, error));
    BZ_TRY(bizid_preview(text, options, &exchange->query.request, &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}

bizid_status bz_serve_status(bz_exchange *exchange, bizid_error *error)
{
    const char *text = NULL;
    guint64 limit = DEFAULT_LIMIT;
    BZ_TRY(read_argument(exchange, "limit", &text, error));
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, LIMIT_MAX, &limit, NULL)) {
        return bz_fail(error, BIZID_INVALID, "limit must be a whole number from 1 to %d",
                       LIMIT_MAX);
    }
    const char *name = exchange->name->len > 0 ? exchange->name->str : NULL;
    char *json = NULL;
    BZ_TRY(bizid_status_report(store_of(exchange), name, limit, &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}

bizid_status bz_serve_doctor(bz_exchange *exchange, bizid_error *error)
{
    char *json = NULL;
    BZ_TRY(bizid_doctor(store_of(exchange), &json, error));
    bz_answer_result(exchange, BZ_JSON_TYPE, json);
    return BIZID_OK;
}
