#include "admin/recover/floors.h"

#include "base/error.h"
#include "catalog/counter.h"

GHashTable *bz_reaches_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

/* Keeps them in the order of their periods. */
static void add_floor(GArray *floors, const bz_group *added)
{
    guint place = 0;
    for (guint i = floors->len; i > 0; i--) {
        const bz_group *floor = &g_array_index(floors, bz_group, i - 1);
        if (bz_group_covers(floor, added)) {
            return;
        }
        if (bz_group_covers(added, floor)) {
            g_array_remove_index(floors, i - 1);
        } else {
            place += floor->floor_through < added->floor_through;
        }
    }
    g_array_insert_vals(floors, place, added, 1);
}

void bz_reaches_add(GHashTable *reaches, const char *groups, int32_t period, uint64_t reach)
{
    g_auto(GStrv) names = g_strsplit(groups, ",", -1);
    for (char **name = names; *name && reach; name++) {
        if (!g_hash_table_contains(reaches, *name)) {
            g_hash_table_insert(reaches, g_strdup(*name),
                                g_array_new(false, false, sizeof(bz_group)));
        }
        add_floor(g_hash_table_lookup(reaches, *name),
                  &(bz_group){.floor_through = period, .floor = reach});
    }
}

uint64_t bz_reaches_at(GHashTable *reaches, const char *group, int32_t period)
{
    const GArray *floors = g_hash_table_lookup(reaches, group);
    for (guint i = 0; floors && i < floors->len; i++) {
        const bz_group *floor = &g_array_index(floors, bz_group, i);
        if (period <= floor->floor_through) {
            return floor->floor;
        }
    }
    return 0;
}

/* The period that holds the minute, or that comes last. */
static int32_t period_at(const bz_margin *margin, int64_t minute)
{
    const bz_definition *definition = margin->definition;
    bz_binding binding;
    if (!definition || minute == BZ_NO_PERIOD) {
        return BZ_NO_PERIOD;
    }
    bz_minute held = (bz_minute)MIN(minute, BZ_MINUTE_END - 1);
    return bz_bind(definition->template, definition->facts->samples, held, &binding, NULL) ==
                   BIZID_OK
               ? binding.period
               : held;
}

bizid_status bz_last_period(const bz_margin *margin, int64_t now_ms, int32_t *period,
                            bizid_error *error)
{
    bz_minute now = 0;
    BZ_TRY(margin->definition ? bz_definition_minute(margin->definition, now_ms / 1000, &now, error)
                              : BIZID_OK);
    /* A host's clock may be a day ahead. A closed group is kept closed no longer than it must. */
    int64_t days = (int64_t)margin->lead_days + !margin->closed;
    *period =
        period_at(margin, days ? (now / BZ_DAY_MINUTES + days + 1) * BZ_DAY_MINUTES - 1 : now);
    return BIZID_OK;
}

GArray *bz_floors_of(GHashTable *reaches, const char *group, const bz_margin *margin,
                     int64_t now_ms, bool *overshoots)
{
    GArray *floors = g_array_new(false, false, sizeof(bz_group));
    const GArray *known = g_hash_table_lookup(reaches, group);
    for (guint i = 0; known && i < known->len; i++) {
        const bz_group *reach = &g_array_index(known, bz_group, i);
        bz_group floor = bz_group_named(group);
        floor.floor_through = period_at(margin, reach->floor_through);
        floor.floor = bz_margin_apply(margin, reach->floor, margin->end, overshoots);
        floor.floor_set_at_ms = now_ms;
        if (floor.floor > margin->start || margin->is_time) {
            add_floor(floors, &floor);
        }
    }
    return floors;
}
