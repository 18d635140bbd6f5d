#include "admin/recover/export_merge.h"

#include "admin/input/series_file.h"
#include "base/error.h"

typedef struct merge {
    const uint8_t *secret;
    GHashTable *traces; /* of every definition that the catalog has had */
    GHashTable *live;   /* its definitions in force, by name, until a change displaces them */
    GHashTable *displaced;
    GArray *changes;
} merge;

/* Adds the change, unless the catalog has had its like. It may differ from the definition in force
 * in any way, so that one is removed first. */
static bizid_status add_if_new(merge *self, const bz_change *change, bool stays, bizid_error *error)
{
    g_autoptr(bz_definition) definition = NULL;
    if (bz_definition_new(change->name, change->template_text, change->options, self->secret,
                          &definition, error) != BIZID_OK) {
        bz_error_prefix(error, "%.150s", change->name);
        return BIZID_INVALID;
    }
    g_autofree char *trace = bz_definition_trace(definition);
    if (g_hash_table_contains(self->traces, trace)) {
        return BIZID_OK;
    }
    const bz_change removal = {.action = BZ_REMOVE, .name = change->name};
    bz_definition *old = g_hash_table_lookup(self->live, change->name);
    if (old) {
        g_hash_table_remove(self->live, old->name);
        g_hash_table_insert(self->displaced, old->name, old);
        g_array_append_val(self->changes, removal);
    }
    g_array_append_vals(self->changes, change, 1);
    if (stays) {
        g_hash_table_remove(self->displaced, change->name);
    } else {
        g_array_append_val(self->changes, removal);
    }
    return BIZID_OK;
}

/* A series that only a former definition displaced is put back. `lists` keeps its options. */
static void restore_displaced(merge *self, GPtrArray *lists)
{
    g_autoptr(GList) displaced = g_hash_table_get_values(self->displaced);
    for (const GList *link = displaced; link; link = link->next) {
        const bz_definition *old = link->data;
        bizid_pair *options = g_new(bizid_pair, BZ_OPTIONS + 1);
        g_ptr_array_add(lists, options);
        bz_settings_list(&old->settings, options);
        bz_change change = {BZ_APPLY, old->name, old->facts ? old->facts->text : NULL,
                            .options = options};
        g_array_append_val(self->changes, change);
    }
}

bizid_status bz_merge_export(bz_assessment *assessment, const char *export, int64_t now_ms,
                             bizid_error *error)
{
    g_auto(bz_series_file) file = {0};
    g_autoptr(bz_catalog) catalog = bz_catalog_new(assessment->entries, assessment->secret);
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_autoptr(GHashTable) traces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) live = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) displaced = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(bz_change));
    BZ_TRY(bz_series_file_read(export, &file, error));
    BZ_TRY(bz_catalog_history(catalog, history, live, NULL, error));
    for (guint i = 0; i < history->len; i++) {
        g_hash_table_add(traces, bz_definition_trace(history->pdata[i]));
    }
    merge self = {assessment->secret, traces, live, displaced, changes};
    for (guint i = 0; i < file.former->len; i++) {
        BZ_TRY(add_if_new(&self, &g_array_index(file.former, bz_change, i), false, error));
    }
    for (guint i = 0; i < file.current->len; i++) {
        BZ_TRY(add_if_new(&self, &g_array_index(file.current, bz_change, i), true, error));
    }
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func(g_free);
    restore_displaced(&self, lists);
    g_auto(bz_plan) plan = {0};
    BZ_TRY(bz_plan_changes(catalog, (void *)changes->data, changes->len, now_ms, &plan, error));
    g_ptr_array_extend_and_steal(assessment->entries, g_steal_pointer(&plan.entries));
    return BIZID_OK;
}
