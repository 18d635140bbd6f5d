#include "server/http/exchange.h"

#include "base/error.h"
#include "base/typed.h"

#include <string.h>
#include <sys/eventfd.h>

typedef struct reading {
    bz_query *query;
    bizid_status status;
    bizid_error *error;
} reading;

void bz_exchange_suspend(bz_exchange *exchange)
{
    exchange->stage = BZ_SUSPENDED;
    exchange->site->suspended++;
    exchange->site->resuming++;
    MHD_suspend_connection(exchange->connection);
}

void bz_exchange_resume(bz_exchange *exchange)
{
    bz_site *site = exchange->site;
    MHD_resume_connection(exchange->connection);
    if (!atomic_exchange(&site->woken, true)) {
        (void)eventfd_write(site->wake, 1);
    }
    site->resuming--;
}

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    reading *state = context;
    if (value == NULL && name[0] == '\0') {
        return MHD_YES;
    }
    state->status = bz_query_add(state->query, name, value != NULL ? value : "", state->error);
    return state->status == BIZID_OK ? MHD_YES : MHD_NO;
}

bizid_status bz_exchange_read_query(bz_exchange *exchange, uint64_t max_batch, bizid_error *error)
{
    reading state = {&exchange->query, BIZID_OK, error};
    bz_query_init(&exchange->query, max_batch);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, &state);
    return state.status;
}

bizid_status bz_exchange_read_json(bz_exchange *exchange, const char *const *allowed,
                                   bizid_error *error)
{
    const GString *body = exchange->body;
    size_t skipped = bz_byte_order_mark(body->str);
    skipped += strspn(body->str + skipped, " \t\r\n");
    if (skipped == body->len) {
        return BIZID_OK;
    }
    json_error_t failure;
    exchange->json =
        json_loadb(body->str + skipped, body->len - skipped, JSON_REJECT_DUPLICATES, &failure);
    if (!json_is_object(exchange->json)) {
        return bz_fail(error, BIZID_INVALID, "the body must be empty or a JSON object: %s",
                       exchange->json == NULL ? failure.text : "it is an array");
    }
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (exchange->json, name, value) {
        if (!g_strv_contains(allowed, name)) {
            g_autofree char *list = g_strjoinv(", ", (char **)allowed);
            return bz_fail(error, BIZID_INVALID, "the body has \"%.64s\"; its members may be: %s",
                           name, list);
        }
    }
    return BIZID_OK;
}

/* Takes a JSON string, and returns text that lasts as long as the request. */
static const char *keep_string(bz_exchange *exchange, json_t *string)
{
    if (exchange->texts == NULL) {
        exchange->texts = json_array();
    }
    json_array_append_new(exchange->texts, string);
    return json_string_value(string);
}

static bizid_status as_text(bz_exchange *exchange, const char *name, const json_t *value,
                            const char **text, bizid_error *error)
{
    if (value == NULL || json_is_null(value) || json_is_string(value)) {
        *text = json_string_value(value);
    } else if (json_is_boolean(value)) {
        *text = json_is_true(value) ? "true" : "false";
    } else if (json_is_integer(value)) {
        *text =
            keep_string(exchange, json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
    } else {
        return bz_fail(error, BIZID_INVALID, "\"%.64s\" must be a string or a whole number", name);
    }
    return BIZID_OK;
}

bizid_status bz_exchange_member(bz_exchange *exchange, const char *name, const char **text,
                                bizid_error *error)
{
    return as_text(exchange, name, json_object_get(exchange->json, name), text, error);
}

/* Gives an object in the body as pairs. Nulls are left out. */
static bizid_status read_pairs(bz_exchange *exchange, const char *member, bz_pairs pairs,
                               bizid_error *error)
{
    json_t *object = json_object_get(exchange->json, member);
    if ((object != NULL && !json_is_object(object) && !json_is_null(object)) ||
        json_object_size(object) > BZ_QUERY_PARAMS_MAX) {
        return bz_fail(error, BIZID_INVALID, "\"%s\" must be a JSON object of at most %d members",
                       member, BZ_QUERY_PARAMS_MAX);
    }
    bizid_pair *next = pairs;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (object, name, value) {
        BZ_TRY(as_text(exchange, name, value, &next->value, error));
        if (next->value != NULL) {
            next++->name = name;
        }
    }
    *next = (bizid_pair){NULL, NULL};
    return BIZID_OK;
}

bizid_status bz_exchange_options(bz_exchange *exchange, bz_pairs options, bizid_error *error)
{
    return read_pairs(exchange, "options", options, error);
}

bizid_status bz_exchange_add_body_to_query(bz_exchange *exchange, bizid_error *error)
{
    static const char *const members[] = {"count", "date", "key", NULL};
    bz_pairs params;
    BZ_TRY(read_pairs(exchange, "params", params, error));
    for (const bizid_pair *param = params; param->name != NULL; param++) {
        if (g_strv_contains(members, param->name)) {
            return bz_fail(error, BIZID_INVALID, "\"%s\" goes beside \"params\", not in it",
                           param->name);
        }
        BZ_TRY(bz_query_add(&exchange->query, param->name, param->value, error));
    }
    for (const char *const *member = members; *member != NULL; member++) {
        const char *text = NULL;
        BZ_TRY(bz_exchange_member(exchange, *member, &text, error));
        if (text != NULL) {
            BZ_TRY(bz_query_add(&exchange->query, *member, text, error));
        }
    }
    return BIZID_OK;
}

bizid_status bz_exchange_add_key_to_query(bz_exchange *exchange, bizid_error *error)
{
    static const char header[] = "Idempotency-Key";
    const char *key = NULL;
    size_t length = 0;
    if (MHD_lookup_connection_value_n(exchange->connection, MHD_HEADER_KIND, header, strlen(header),
                                      &key, &length) != MHD_YES) {
        return BIZID_OK;
    }
    /* The header's draft standard puts the key in quotes, and most clients leave them out. */
    if (length >= 2 && key[0] == '"' && key[length - 1] == '"') {
        key = keep_string(exchange, json_stringn_nocheck(key + 1, length - 2));
    }
    return bz_query_add(&exchange->query, "key", key, error);
}
