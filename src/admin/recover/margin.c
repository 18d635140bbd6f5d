#include "admin/recover/margin.h"

#include "base/error.h"
#include "catalog/counter.h"
#include "issue/block/block.h"
#include "issue/ids/snowflake_id.h"
#include "issue/incr_key.h"

enum { CALLS_IN_FLIGHT = 1000, TIMES_USED = 8, TIMES_CALLS = 10, BLOCKS_HELD = 32 };

static uint64_t times(uint64_t value, uint64_t factor)
{
    return MIN(value, BZ_SERIAL_END / 2 / factor) * factor;
}

/* An automatic block is at most 16 serials, or 4 times what its host has issued. A host holds at
 * most a block and a half, and its cursors no more than they have issued: 7 times in all. So hosts
 * together hold less than 8 times what the counter has used, and the slack is for their first
 * blocks. Nor does a host hold more than 2 blocks of the largest size, so BLOCKS_HELD is enough
 * for 16. */
static uint64_t held_in_blocks(const bz_margin *margin, uint64_t used, uint64_t calls)
{
    uint64_t automatic = times(used, TIMES_USED) + calls * TIMES_CALLS;
    automatic = MIN(automatic, times(margin->largest_block, BLOCKS_HELD));
    return MAX(automatic, times(margin->fixed_block, BLOCKS_HELD));
}

uint64_t bz_margin_apply(const bz_margin *margin, uint64_t reached, uint64_t end, bool *overshoots)
{
    reached = MAX(reached, margin->in_use || margin->is_time ? margin->least : 0);
    if (margin->is_time) {
        return reached;
    }
    /* A skip goes on past the end, for the serial may have been widened, or be so later. */
    uint64_t skipped = reached + MIN(MAX(margin->skip, margin->own_skip), BZ_SERIAL_END - reached);
    if (reached >= end) {
        return skipped;
    }
    if (margin->closed) {
        return end;
    }
    uint64_t left = end - reached;
    uint64_t step = MIN(margin->skip, left);
    if (margin->in_flight) {
        /* Calls in flight are only guessed at, generously, so that guess gives way near the end. */
        uint64_t calls = CLAMP(margin->capacity / 100, 1, CALLS_IN_FLIGHT);
        uint64_t held = held_in_blocks(margin, reached - margin->start, calls);
        step += MAX(held, MIN(calls, (left - step) / 2));
    }
    *overshoots |= step >= left;
    return MAX(skipped, reached + MIN(step, left));
}

static void free_margin(void *margin)
{
    g_ptr_array_unref(((bz_margin *)margin)->guessed);
    g_free(margin);
}

static bz_margin *margin_of(GHashTable *margins, const char *group)
{
    bz_margin *margin = g_hash_table_lookup(margins, group);
    if (!margin) {
        margin = g_new(bz_margin, 1);
        *margin = (bz_margin){.start = BZ_SERIAL_END, .guessed = g_ptr_array_new()};
        g_hash_table_insert(margins, g_strdup(group), margin);
    }
    return margin;
}

static void add_range(bz_margin *margin, uint64_t start, uint64_t end)
{
    margin->start = MIN(margin->start, start);
    margin->least = MAX(margin->least, start);
    margin->end = MAX(margin->end, end);
}

/* Says whether the series is in use. */
static bool add_cover(bz_margin *margin, const char *series, const bz_cover *cover)
{
    if (!cover || !(cover->in_flight || cover->skip || cover->is_own_skip)) {
        return false;
    }
    margin->in_use = true;
    if (cover->is_own_skip) {
        margin->own_skip = MAX(margin->own_skip, cover->skip);
        return true;
    }
    margin->in_flight |= cover->in_flight;
    margin->skip = MAX(margin->skip, cover->skip);
    if (series && !cover->is_borrowed) {
        g_ptr_array_add(margin->guessed, (char *)series);
    }
    return true;
}

static bizid_status add_definition(GHashTable *margins, const bz_definition *definition,
                                   const bz_cover *cover, int64_t lead_days, bool secret_lost,
                                   bizid_error *error)
{
    const bz_settings *settings = &definition->settings;
    bz_binding sample;
    BZ_TRY(bz_bind(definition->template, definition->facts->samples, BZ_MINUTE_END - 1, &sample,
                   error));
    g_auto(GStrv) groups = g_strsplit(definition->groups, ",", -1);
    for (char **group = groups; *group; group++) {
        bz_margin *margin = margin_of(margins, *group);
        margin->definition = definition;
        add_range(margin, settings->start, definition->facts->end);
        margin->capacity = MAX(margin->capacity, bz_serials_left(definition, &sample, 0));
        margin->lead_days = (int32_t)MAX(margin->lead_days, lead_days);
        if (settings->mode == BZ_BLOCK && settings->block) {
            margin->fixed_block = MAX(margin->fixed_block, settings->block);
        } else if (settings->mode == BZ_BLOCK) {
            margin->largest_block = MAX(margin->largest_block, bz_block_largest(definition));
        }
        bool in_use = add_cover(margin, definition->name, cover);
        margin->closed |= in_use && secret_lost && definition->facts->scrambled;
    }
    return BIZID_OK;
}

static void add_plain_counters(bz_margin *margin, const char *series, const bz_cover *cover)
{
    add_range(margin, 1, BZ_SERIAL_END);
    margin->capacity = BZ_SERIAL_END;
    add_cover(margin, series, cover);
}

bizid_status bz_margins_new(bz_catalog *catalog, const bz_coverage *coverage, bool secret_lost,
                            int64_t first_id_ms, GHashTable **margins, bizid_error *error)
{
    g_autoptr(GHashTable) table =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_margin);
    add_plain_counters(margin_of(table, BZ_INCR_GROUP), BZ_INCR_SERIES,
                       g_hash_table_lookup(coverage->covers, BZ_INCR_SERIES));
    add_plain_counters(margin_of(table, BZ_OTHER_GROUPS), NULL, &coverage->others);
    bz_margin *slots = margin_of(table, BZ_SLOT_GROUP);
    slots->is_time = true;
    add_range(slots, (uint64_t)first_id_ms, BZ_SERIAL_END);

    g_autoptr(GPtrArray) history = g_ptr_array_new();
    BZ_TRY(bz_catalog_history(catalog, history, NULL, NULL, error));
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        slots->in_use |= definition->settings.mode == BZ_SNOWFLAKE;
        if (definition->template) {
            g_autofree char *lead = bz_lead_property(definition);
            BZ_TRY(add_definition(table, definition,
                                  g_hash_table_lookup(coverage->covers, definition->name),
                                  bz_catalog_property(catalog, lead), secret_lost, error));
        }
    }
    *margins = g_steal_pointer(&table);
    return BIZID_OK;
}
