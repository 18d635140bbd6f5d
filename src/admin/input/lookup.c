#include "admin/input/lookup.h"

#include "admin/input/text.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/counter.h"
#include "catalog/series.h"
#include "client/runtime.h"
#include "issue/ids/uuid7.h"

static void add_unless_alike(GPtrArray *definitions, GHashTable *seen, bz_definition *definition)
{
    const bz_settings *settings = &definition->settings;
    char *shape = g_strdup_printf("%s %u %s", definition->name, settings->printing.max_length,
                                  definition->facts ? definition->facts->canonical
                                                    : bz_mode_name(settings->mode));
    if (g_hash_table_add(seen, shape)) {
        g_ptr_array_add(definitions, definition);
    }
}

bizid_status bz_lookup_definitions(bz_catalog *catalog, GPtrArray *definitions, bizid_error *error)
{
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    BZ_TRY(bz_catalog_live(catalog, live, error));
    BZ_TRY(bz_catalog_history(catalog, history, NULL, NULL, error));
    for (int bare = 0; bare <= 1; bare++) {
        for (guint i = 0; i < live->len; i++) {
            if (((bz_definition *)live->pdata[i])->bare == bare) {
                add_unless_alike(definitions, seen, live->pdata[i]);
            }
        }
    }
    for (guint i = history->len; i > 0; i--) {
        add_unless_alike(definitions, seen, history->pdata[i - 1]);
    }
    return BIZID_OK;
}

typedef struct attempt {
    const bz_lookup *lookup;
    bz_found found;
    bizid_status status; /* the visitor's */
    bizid_error *error;
} attempt;

static bool pass_on(void *context, const bz_reading *reading)
{
    attempt *it = context;
    it->found.reading = reading;
    it->status = it->lookup->visit(it->lookup->context, &it->found, it->error);
    return it->status == BIZID_OK;
}

static bizid_status read_as(attempt *it, bz_slice number, bizid_error *error)
{
    const bz_definition *definition = it->found.definition;
    if (definition->template) {
        bz_parser parser = {definition->template, definition->scrambler, it->lookup->hidden, 0};
        BZ_TRY(bz_definition_minute(definition, it->lookup->now_ms / 1000, &parser.today, error));
        return bz_parse(&parser, number.text, number.size, pass_on, it, error);
    }
    bz_snowflake_id *id = &it->found.id;
    if (definition->settings.mode == BZ_UUID7
            ? !bz_uuid7_read(number.text, number.size, &id->time_ms)
            : !bz_snowflake_read(definition, number.text, number.size, id)) {
        return bz_fail(error, BIZID_NOT_FOUND, "\"%s\" is not an id of %s",
                       bz_excerpt_of(number.text, number.size).text, definition->name);
    }
    pass_on(it, NULL);
    return BIZID_OK;
}

bizid_status bz_lookup_number(const bz_lookup *lookup, bz_slice number, bizid_error *error)
{
    const GPtrArray *definitions = lookup->definitions;
    const bz_definition *nearest = NULL; /* whose failure is the one to report */
    /* Any digits make a Snowflake id, but no series issues one that a template could print. */
    for (int ids = 0; ids <= 1 && !nearest; ids++) {
        bool found = false;
        for (guint i = 0; i < definitions->len; i++) {
            attempt it = {lookup, {.definition = definitions->pdata[i]}, BIZID_OK, error};
            bool its_turn = ids == !it.found.definition->template;
            bizid_status status = its_turn ? read_as(&it, number, NULL) : BIZID_NOT_FOUND;
            BZ_TRY(it.status);
            found |= status == BIZID_OK;
            nearest = status == BIZID_INVALID ? it.found.definition : nearest;
        }
        if (found) {
            return BIZID_OK;
        }
    }
    nearest = definitions->len == 1 ? definitions->pdata[0] : nearest;
    if (nearest) {
        return read_as(&(attempt){lookup, {.definition = nearest}, BIZID_OK, error}, number, error);
    }
    return bz_fail(error, BIZID_NOT_FOUND, "no series prints \"%s\"",
                   bz_excerpt_of(number.text, number.size).text);
}

static bool has_parameter(const bz_definition *definition, const char *name)
{
    return definition->facts && g_strv_contains(definition->facts->parameters, name);
}

static bool takes_all(const bz_definition *definition, const bizid_pair *qualifiers)
{
    for (const bizid_pair *pair = qualifiers; pair->name; pair++) {
        bool names_it =
            g_str_equal(pair->name, "series") && g_str_equal(pair->value, definition->name);
        if (!names_it && !has_parameter(definition, pair->name)) {
            return false;
        }
    }
    return true;
}

/* Cuts each " name=value" off the end of `text`, and says whether there was any. */
static bool cut_qualifiers(char *text, bizid_pair qualifiers[BZ_PARAMS_MAX + 1])
{
    size_t count = 0;
    for (char *space = NULL; count < BZ_PARAMS_MAX && (space = strrchr(text, ' ')); count++) {
        char *equals = strchr(space, '=');
        if (!equals) {
            break;
        }
        *space = *equals = '\0';
        qualifiers[count] = (bizid_pair){space + 1, equals + 1};
        g_strchomp(text);
    }
    qualifiers[count] = (bizid_pair){0};
    return count > 0;
}

bizid_status bz_lookup_qualified(const bz_lookup *lookup, bz_slice text, bizid_error *error)
{
    bizid_status status = bz_lookup_number(lookup, text, error);
    if (status != BIZID_NOT_FOUND || memchr(text.text, '\0', text.size)) {
        return status;
    }
    g_autofree char *number = g_strndup(text.text, text.size);
    bizid_pair qualifiers[BZ_PARAMS_MAX + 1];
    if (!cut_qualifiers(number, qualifiers)) {
        return status;
    }
    g_autoptr(GPtrArray) fitting = g_ptr_array_new();
    for (guint i = 0; i < lookup->definitions->len; i++) {
        if (takes_all(lookup->definitions->pdata[i], qualifiers)) {
            g_ptr_array_add(fitting, lookup->definitions->pdata[i]);
        }
    }
    bz_lookup narrower = *lookup;
    narrower.definitions = fitting;
    narrower.hidden = qualifiers;
    return fitting->len ? bz_lookup_number(&narrower, bz_text_of(number), error) : status;
}

bizid_status bz_lookup_in_store(bizid_store *store, const char *text, bz_found_visitor *visit,
                                void *context, bizid_error *error)
{
    bz_slice number = bz_text_trim(bz_text_of(text ? text : ""));
    if (number.size == 0) {
        return bz_fail(error, BIZID_INVALID, "no number was given");
    }
    g_autoptr(GPtrArray) definitions = g_ptr_array_new();
    BZ_TRY(bz_refresh_catalog(store, error));
    BZ_TRY(bz_lookup_definitions(store->catalog, definitions, error));
    bz_lookup lookup = {definitions, NULL, bz_now_ms(&store->options), visit, context};
    return bz_lookup_qualified(&lookup, number, error);
}

bizid_status bz_found_check_whole(const bz_found *found, bizid_error *error)
{
    const char *lacks = found->reading->lacks;
    if (lacks) {
        return bz_fail(error, BIZID_INVALID,
                       "%s counts apart for each %s, which its numbers do not print; add %s=VALUE",
                       found->definition->name, lacks, lacks);
    }
    return BIZID_OK;
}

bizid_status bz_found_note_time(const bz_found *found, int64_t now_ms, int64_t *latest_ms,
                                bizid_error *error)
{
    if (found->definition->settings.mode == BZ_UUID7) {
        return BIZID_OK;
    }
    if (found->id.time_ms > now_ms + BZ_DAY_MS) {
        g_autofree char *time = bz_instant_text(found->id.time_ms, NULL);
        return bz_fail(error, BIZID_INVALID,
                       "as an id of %s it is dated %s, in the future; check it, and the series' "
                       "epoch and bits",
                       found->definition->name, time);
    }
    *latest_ms = MAX(*latest_ms, found->id.time_ms);
    return BIZID_OK;
}
