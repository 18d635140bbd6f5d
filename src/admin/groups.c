#include "admin/groups.h"

#include "format/parse/counter_name.h"

static void free_members(void *members)
{
    g_ptr_array_unref(members);
}

GHashTable *bz_index_by_group(const GPtrArray *definitions)
{
    GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_members);
    for (guint i = 0; i < definitions->len; i++) {
        bz_definition *definition = definitions->pdata[i];
        g_auto(GStrv) ids = g_strsplit(definition->template ? definition->groups : "", ",", -1);
        for (char **id = ids; *id; id++) {
            if (!g_hash_table_contains(groups, *id)) {
                g_hash_table_insert(groups, g_strdup(*id), g_ptr_array_new());
            }
            g_ptr_array_add(g_hash_table_lookup(groups, *id), definition);
        }
    }
    return groups;
}

void bz_counter_owners(GHashTable *groups, const bz_counter *counter, GPtrArray *owners)
{
    g_ptr_array_set_size(owners, 0);
    g_auto(GStrv) ids = g_strsplit(counter->groups, ",", -1);
    for (char **id = ids; *id; id++) {
        const GPtrArray *members = g_hash_table_lookup(groups, *id);
        for (guint i = 0; members && i < members->len; i++) {
            bz_definition *definition = members->pdata[i];
            if (!g_ptr_array_find(owners, definition, NULL) &&
                bz_counter_belongs(definition->template, counter->name)) {
                g_ptr_array_add(owners, definition);
            }
        }
    }
}
