#include "admin/input/lookup.h"
#include "admin/input/text.h"
#include "admin/report.h"
#include "base/error.h"
#include "client/runtime.h"

typedef struct readings {
    json_t *list;
    GHashTable *seen;
} readings;

static json_t *describe_id(const bz_found *found)
{
    json_t *id = json_pack("{ss so}", "series", found->definition->name, "time",
                           bz_json_instant(found->id.time_ms, NULL));
    if (found->definition->settings.mode == BZ_SNOWFLAKE) {
        json_object_set_new(id, "worker", json_integer(found->id.worker));
        json_object_set_new(id, "sequence", json_integer(found->id.sequence));
    }
    return id;
}

static json_t *describe_reading(const bz_found *found)
{
    const bz_reading *reading = found->reading;
    json_t *params = json_object();
    for (const bizid_pair *pair = reading->params; pair->name; pair++) {
        json_object_set_new(params, pair->name, json_string(pair->value));
    }
    char date[BZ_DATE_TEXT_SIZE];
    bool dated = bz_minute_text(reading->minute, reading->precision, date) > 0;
    bool legible = !reading->lacks || !reading->binding.layout.scrambled;
    return json_pack("{ss so ss? so?}", "series", found->definition->name, "params", params, "date",
                     dated ? date : NULL, "serial",
                     legible ? bz_json_serial(reading->serial) : NULL);
}

/* Definitions that reach one counter, such as a bare template and the name that it was later
 * given, tell of the same number. The first speaks for the rest. */
static bool is_news(readings *all, const bz_found *found)
{
    const bz_reading *reading = found->reading;
    char *meaning =
        g_strdup_printf("%" G_GUINT64_FORMAT " %s", reading->serial, reading->binding.name);
    const bz_definition *first = g_hash_table_lookup(all->seen, meaning);
    g_hash_table_insert(all->seen, meaning, (void *)(first ? first : found->definition));
    return !first || first == found->definition;
}

static bizid_status collect(void *context, const bz_found *found, G_GNUC_UNUSED bizid_error *error)
{
    readings *all = context;
    if (!found->reading || is_news(all, found)) {
        json_array_append_new(all->list,
                              found->reading ? describe_reading(found) : describe_id(found));
    }
    return BIZID_OK;
}

bizid_status bizid_parse(bizid_store *store, const char *number, char **json, bizid_error *error)
{
    json_auto_t *list = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    BZ_TRY(bz_lookup_in_store(store, number, collect, &(readings){list, seen}, error));

    bz_slice trimmed = bz_text_trim(bz_text_of(number));
    g_autofree char *shown = g_utf8_make_valid(trimmed.text, (gssize)trimmed.size);
    json_t *report = json_pack("{ss}", "number", shown);
    json_object_update(report, json_array_get(list, 0));
    bool ambiguous = json_array_size(list) > 1;
    json_object_set_new(report, "ambiguous", json_boolean(ambiguous));
    if (ambiguous) {
        json_object_set(report, "readings", list);
    }
    return bz_report(report, json);
}
