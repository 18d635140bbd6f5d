/* `series export` and `series apply`. */
#include "admin/input/series_file.h"
#include "admin/input/text.h"
#include "admin/report.h"
#include "base/error.h"
#include "catalog/series.h"
#include "client/runtime.h"

#include <string.h>

/* Values are written as they are, so that a backslash in a template is just a backslash. Quotes
 * protect one that the reader would trim, unquote or take for a comment. */
static void write_value(GKeyFile *file, const char *group, const char *key, const char *value)
{
    bz_slice slice = bz_text_of(value);
    bool plain = bz_text_unquote(bz_text_trim(slice)).size == slice.size && !strpbrk(value, "#;");
    g_autofree char *written = plain ? g_strdup(value) : g_strdup_printf("\"%s\"", value);
    g_key_file_set_value(file, group, key, written);
}

static void write_definition(GKeyFile *file, const char *group, const bz_definition *definition)
{
    if (definition->facts) {
        write_value(file, group, "template", definition->facts->text);
    }
    bizid_pair options[BZ_OPTIONS + 1];
    bz_settings_list(&definition->settings, options);
    for (const bizid_pair *option = options; option->name; option++) {
        write_value(file, group, option->name, option->value);
    }
}

static void write_former(GKeyFile *file, const GPtrArray *history, GHashTable *traces)
{
    unsigned count = 0;
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        if (!g_hash_table_add(traces, bz_definition_trace(definition))) {
            continue;
        }
        g_autofree char *group =
            g_strdup_printf(BZ_FORMER_GROUP "%u%s%s", ++count, definition->bare ? "" : " ",
                            definition->bare ? "" : definition->name);
        write_definition(file, group, definition);
        g_key_file_set_comment(file, group, NULL,
                               " From the history: only \"bizid recover\" uses this.", NULL);
    }
}

bizid_status bizid_series_export(bizid_store *store, char **key_file, bizid_error *error)
{
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    BZ_TRY(bz_refresh_catalog(store, error));
    BZ_TRY(bz_catalog_live(store->catalog, live, error));
    BZ_TRY(bz_catalog_history(store->catalog, history, NULL, NULL, error));
    const bz_routes *routes = NULL;
    BZ_TRY(bz_catalog_routes(store->catalog, &routes, error));

    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GHashTable) traces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned bare = 0;
    for (guint i = 0; i < live->len; i++) {
        const bz_definition *definition = live->pdata[i];
        g_autofree char *group = definition->bare ? g_strdup_printf(BZ_BARE_GROUP "%u", ++bare)
                                                  : g_strdup(definition->name);
        write_definition(file, group, definition);
        /* A key takes the oldest pattern that matches, and only the history shows which that is. */
        if (routes->count < 2 || !definition->settings.given[BZ_OPTION_INCR_MATCH]) {
            g_hash_table_add(traces, bz_definition_trace(definition));
        }
    }
    write_former(file, history, traces);
    *key_file = g_key_file_to_data(file, NULL, NULL);
    return BIZID_OK;
}

static json_t *names_with(const GArray *changes, bz_outcome outcome)
{
    json_t *names = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const bz_change *change = &g_array_index(changes, bz_change, i);
        if (change->outcome == outcome) {
            json_array_append_new(names, json_string(change->name));
        }
    }
    return names;
}

bizid_status bizid_series_apply(bizid_store *store, const char *key_file, bool dry_run, char **json,
                                bizid_error *error)
{
    g_auto(bz_series_file) file = {0};
    BZ_TRY(bz_series_file_read(key_file, &file, error));
    GArray *changes = file.current;
    BZ_TRY(bz_change_catalog(store, (void *)changes->data, changes->len, dry_run, error));
    return bz_report(json_pack("{so so so}", "added", names_with(changes, BZ_ADDED), "changed",
                               names_with(changes, BZ_CHANGED), "unchanged",
                               names_with(changes, BZ_UNCHANGED)),
                     json);
}
