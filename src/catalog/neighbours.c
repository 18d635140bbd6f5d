#include "catalog/neighbours.h"

#include "format/overlap/overlap.h"

#include <string.h>

struct bz_neighbours {
    const GPtrArray *history;
    guint filed;
    GTree *places; /* by lead, an array of places in the history */
};

static int by_text(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

bz_neighbours *bz_neighbours_new(const GPtrArray *history)
{
    bz_neighbours *neighbours = g_new0(bz_neighbours, 1);
    neighbours->history = history;
    neighbours->places = g_tree_new_full(by_text, NULL, g_free, (GDestroyNotify)g_array_unref);
    return neighbours;
}

void bz_neighbours_free(bz_neighbours *neighbours)
{
    g_tree_unref(neighbours->places);
    g_free(neighbours);
}

/* One with no template is a neighbour of all. */
static char *lead_of(const bz_definition *definition)
{
    return definition->template ? bz_overlap_lead(definition->template) : g_strdup("");
}

static void catch_up(bz_neighbours *neighbours)
{
    for (; neighbours->filed < neighbours->history->len; neighbours->filed++) {
        g_autofree char *lead = lead_of(neighbours->history->pdata[neighbours->filed]);
        GArray *places = g_tree_lookup(neighbours->places, lead);
        if (!places) {
            places = g_array_new(false, false, sizeof(guint));
            g_tree_insert(neighbours->places, g_steal_pointer(&lead), places);
        }
        g_array_append_val(places, neighbours->filed);
    }
}

static void mark(char *is_near, const GArray *places)
{
    for (guint i = 0; places && i < places->len; i++) {
        is_near[g_array_index(places, guint, i)] = true;
    }
}

GPtrArray *bz_neighbours_of(bz_neighbours *neighbours, const bz_definition *definition)
{
    catch_up(neighbours);
    g_autofree char *lead = lead_of(definition);
    /* Marks give the history's order with no sort, which would be slow where all are near. */
    char *is_near = g_malloc0(neighbours->filed + 1);
    for (GTreeNode *longer = g_tree_lower_bound(neighbours->places, lead);
         longer && g_str_has_prefix(g_tree_node_key(longer), lead);
         longer = g_tree_node_next(longer)) {
        mark(is_near, g_tree_node_value(longer));
    }
    for (size_t shorter = strlen(lead); shorter-- > 0;) {
        lead[shorter] = '\0';
        mark(is_near, g_tree_lookup(neighbours->places, lead));
    }
    GPtrArray *definitions = g_ptr_array_new();
    const char *end = is_near + neighbours->filed;
    for (const char *at = is_near; (at = memchr(at, true, (size_t)(end - at))); at++) {
        g_ptr_array_add(definitions, neighbours->history->pdata[at - is_near]);
    }
    g_free(is_near);
    return definitions;
}
