#include "issue/request_details.h"

#include "base/error.h"
#include "base/json.h"

#include <string.h>

char *bz_request_details_text(const bz_request_details *details)
{
    json_t *params = bz_json_of_pairs(details->params);
    json_t *object = json_pack("{ss so si sb sI}", "template", details->template_text, "params",
                               params, "minute", details->minute, "dated", details->dated, "count",
                               (json_int_t)details->count);
    if (details->key) {
        json_object_set_new(object, "key", json_string(details->key));
        json_object_set_new(object, "at", json_integer(details->issued_at_ms));
    }
    return bz_json_text(object);
}

bizid_status bz_request_details_read(const char *text, bz_request_details *details,
                                     bizid_error *error)
{
    *details = (bz_request_details){.source = json_loads(text, 0, NULL)};
    json_t *params = NULL;
    int dated = 0;
    json_int_t count = 0;
    json_int_t at = 0;
    if (json_unpack(details->source, "{ss so si sb sI s?s s?I}", "template",
                    &details->template_text, "params", &params, "minute", &details->minute, "dated",
                    &dated, "count", &count, "key", &details->key, "at", &at) != 0 ||
        !bz_json_pairs(params, details->params, G_N_ELEMENTS(details->params)) || count < 1 ||
        details->minute < 0 || details->minute >= BZ_MINUTE_END) {
        return bz_fail(error, BIZID_FAILED, "the store holds a damaged record of a request: %.200s",
                       text);
    }
    details->dated = dated;
    details->count = (uint64_t)count;
    details->issued_at_ms = at;
    return BIZID_OK;
}

void bz_request_details_clear(bz_request_details *details)
{
    json_decref(g_steal_pointer(&details->source));
}

bizid_status bz_request_details_bind(const bz_request_details *details,
                                     const bz_definition *definition, bz_binding *binding,
                                     bizid_error *error)
{
    /* A limit on length that came later does not apply. */
    bz_template_options printing = definition->settings.printing;
    g_autoptr(bz_template) then = NULL;
    if (printing.max_length || strcmp(details->template_text, definition->facts->text) != 0) {
        printing.max_length = 0;
        BZ_TRY(bz_template_load(details->template_text, &printing, &then, error));
    }
    return bz_bind(then ? then : definition->template, details->params, details->minute, binding,
                   error);
}
