/* Definitions as people and programs see them. */
#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "catalog/counter.h"
#include "catalog/series.h"
#include "client/handle.h"

enum { PREVIEWED = 3 };

static json_t *strings(const char *const *list)
{
    json_t *array = json_array();
    for (; list && *list; list++) {
        json_array_append_new(array, json_string(*list));
    }
    return array;
}

static json_t *capacity(const bz_definition *definition)
{
    return definition->facts ? bz_json_serial(definition->facts->end - definition->settings.start)
                             : json_null();
}

static json_t *sample_id(const bz_settings *settings, int64_t now_ms, unsigned sequence)
{
    if (settings->mode == BZ_UUID7) {
        return json_sprintf("%08x-%04x-7%03x-8000-000000000000", (unsigned)(now_ms >> 16),
                            (unsigned)(now_ms & 0xFFFF), sequence);
    }
    int64_t at = CLAMP(now_ms, settings->epoch_ms, bz_snowflake_end_ms(settings) - 1);
    unsigned shift = settings->bits.worker + settings->bits.sequence;
    return bz_json_serial(((uint64_t)(at - settings->epoch_ms) << shift) + sequence);
}

/* Adds up to `count` of the numbers that a new counter would print. */
static bizid_status add_first_numbers(const bz_definition *definition, bizid_request request,
                                      int64_t now_ms, unsigned count, json_t *numbers,
                                      bizid_error *error)
{
    if (!definition->template) {
        for (unsigned i = 0; i < count; i++) {
            json_array_append_new(numbers, sample_id(&definition->settings, now_ms, i));
        }
        return BIZID_OK;
    }
    g_autofree bizid_pair *params = bz_pairs_over(request.params, definition->facts->samples);
    request.params = params;
    bz_bound_request bound;
    BZ_TRY(bz_request_bind(definition, &request, now_ms / 1000, &bound, error));
    for (uint64_t i = 0; i < count && i < bz_serials_left(definition, &bound.binding, 0); i++) {
        bizid_number number;
        bz_layout_print(&bound.binding.layout, definition->scrambler,
                        definition->settings.start + i, &number);
        json_array_append_new(numbers, json_string(number.text));
    }
    return BIZID_OK;
}

static json_t *describe(const bz_definition *definition, int64_t now_ms)
{
    const bz_template_facts *facts = definition->facts;
    bz_mode mode = definition->settings.mode;
    json_t *object = json_pack("{ss ss? sb}", "name", definition->name, "template",
                               facts ? facts->text : NULL, "bare", definition->bare);
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        if (option == BZ_OPTION_MODE || bz_option_applies(option, mode)) {
            json_object_set_new(object, bz_option_name(option),
                                bz_option_value(definition, option));
        }
    }
    if (mode == BZ_SNOWFLAKE) {
        json_object_set_new(object, "ends",
                            bz_json_instant(bz_snowflake_end_ms(&definition->settings), NULL));
    }
    json_auto_t *examples = json_array();
    add_first_numbers(definition, (bizid_request){0}, now_ms, 1, examples, NULL);
    json_object_update_new(object,
                           json_pack("{so so sO?}", "parameters",
                                     strings(facts ? facts->parameters : NULL), "capacity",
                                     capacity(definition), "example", json_array_get(examples, 0)));
    return object;
}

bizid_status bizid_series_show(bizid_series *series, char **json, bizid_error *error)
{
    const bz_definition *definition = NULL;
    BZ_TRY(bz_series_definition(series, &definition, error));
    *json = bz_json_text(describe(definition, bz_now_ms(&series->store->options)));
    return BIZID_OK;
}

bizid_status bizid_series_list(bizid_store *store, char **json, bizid_error *error)
{
    g_autoptr(GPtrArray) definitions = g_ptr_array_new();
    BZ_TRY(bz_refresh_catalog(store, error));
    BZ_TRY(bz_catalog_live(store->catalog, definitions, error));
    int64_t now_ms = bz_now_ms(&store->options);
    json_t *list = json_array();
    for (guint i = 0; i < definitions->len; i++) {
        json_array_append_new(list, describe(definitions->pdata[i], now_ms));
    }
    *json = bz_json_text(list);
    return BIZID_OK;
}

bizid_status bizid_preview(const char *template_text, const bizid_pair *options,
                           const bizid_request *request, char **json, bizid_error *error)
{
    static const uint8_t no_secret[BZ_SECRET_SIZE];
    g_autoptr(bz_definition) definition = NULL;
    BZ_TRY(bz_definition_new("preview", template_text, options, no_secret, &definition, error));
    json_auto_t *numbers = json_array();
    BZ_TRY(add_first_numbers(definition, request ? *request : (bizid_request){0},
                             g_get_real_time() / 1000, PREVIEWED, numbers, error));
    const bz_template_facts *facts = definition->facts;
    g_auto(GStrv) warnings = facts ? bz_template_warnings(definition->template) : NULL;
    *json = bz_json_text(json_pack("{sO so so so so}", "numbers", numbers, "parameters",
                                   strings(facts ? facts->parameters : NULL), "reset",
                                   bz_option_value(definition, BZ_OPTION_RESET), "capacity",
                                   capacity(definition), "warnings",
                                   strings((const char *const *)warnings)));
    return BIZID_OK;
}
