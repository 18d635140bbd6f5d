#include "admin/recover/margin.h"

#include "admin/records.h"
#include "base/error.h"
#include "catalog/counter.h"
#include "issue/ids/snowflake_id.h"
#include "issue/incr_key.h"

/* Calls and blocks in flight are guessed at generously, within a share of the capacity. */
enum {
    CALLS_IN_FLIGHT = 1000,
    TIMES_CALLS = 10,
    FIXED_BLOCKS_HELD = 16,
    TIMES_USED = 4,
    CAPACITY_SHARE = 10
};

static uint64_t times(uint64_t value, uint64_t factor)
{
    return MIN(value, BZ_SERIAL_END / factor) * factor;
}

uint64_t bz_margin_apply(const bz_margin *margin, uint64_t reached, bool in_flight, uint64_t skip)
{
    reached = MAX(reached, MAX(margin->start, margin->least));
    if (margin->is_time || reached >= margin->end) {
        return reached;
    }
    uint64_t room = CLAMP(margin->capacity / 100, 1, CALLS_IN_FLIGHT);
    if (margin->blocks) {
        uint64_t held = MAX(times(margin->fixed_block, FIXED_BLOCKS_HELD),
                            times(reached - margin->start, TIMES_USED));
        held = MAX(held, room * TIMES_CALLS);
        room = MAX(room, MIN(held, margin->capacity / CAPACITY_SHARE));
    }
    uint64_t left = margin->end - reached;
    uint64_t step = MIN(skip, left) + (in_flight ? room : 0);
    return reached + (margin->closed ? left : MIN(step, left));
}

uint64_t bz_margin_untold(const bz_margin *margin, int32_t period)
{
    const bz_counter *highest = g_hash_table_lookup(margin->untold, &period);
    return highest ? highest->next : 0;
}

static void free_margin(void *margin)
{
    g_hash_table_unref(((bz_margin *)margin)->untold);
    g_free(margin);
}

static bz_margin *margin_of(GHashTable *margins, const char *group)
{
    bz_margin *margin = g_hash_table_lookup(margins, group);
    if (!margin) {
        margin = g_new(bz_margin, 1);
        *margin = (bz_margin){.start = BZ_SERIAL_END,
                              .period = BZ_NO_PERIOD,
                              .untold = g_hash_table_new(g_int_hash, g_int_equal)};
        g_hash_table_insert(margins, g_strdup(group), margin);
    }
    return margin;
}

static void add_counter(bz_margin *margin, const bz_counter_spec *sample)
{
    margin->start = MIN(margin->start, sample->start);
    margin->least = MAX(margin->least, sample->start);
    margin->end = MAX(margin->end, sample->end);
    margin->capacity = MAX(margin->capacity, sample->end - MIN(sample->start, sample->end));
}

static bizid_status add_definition(GHashTable *margins, const bz_definition *definition,
                                   bool secret_lost, int64_t now_ms, bizid_error *error)
{
    /* A host's clock may be a day ahead. A closed group is kept closed no longer than it must. */
    bool closed = secret_lost && definition->facts->scrambled;
    bz_minute minute = 0;
    bz_binding binding;
    BZ_TRY(bz_zone_minute(definition->zone, now_ms + (closed ? 0 : BZ_DAY_MS), &minute, error));
    BZ_TRY(bz_bind(definition->template, definition->facts->samples, minute, &binding, error));
    bz_counter_spec sample = bz_counter_spec_of(definition, &binding, minute);
    g_auto(GStrv) groups = g_strsplit(definition->groups, ",", -1);
    for (char **group = groups; *group; group++) {
        bz_margin *margin = margin_of(margins, *group);
        add_counter(margin, &sample);
        margin->end = MAX(margin->end, definition->facts->end);
        margin->blocks |= definition->settings.mode == BZ_BLOCK;
        margin->fixed_block = MAX(margin->fixed_block, definition->settings.block);
        margin->closed |= closed;
        margin->in_use = true;
        margin->period = MAX(margin->period, sample.period);
    }
    return BIZID_OK;
}

static void add_evidence(GHashTable *margins, const bz_tally *tally, bool untold)
{
    GHashTableIter counters;
    void *tallied = NULL;
    g_hash_table_iter_init(&counters, tally->counters);
    while (g_hash_table_iter_next(&counters, NULL, &tallied)) {
        bz_counter *counter = &((bz_tallied *)tallied)->counter;
        g_auto(GStrv) groups = g_strsplit(counter->groups, ",", -1);
        for (char **group = groups; *group; group++) {
            bz_margin *margin = margin_of(margins, *group);
            margin->period = MAX(margin->period, counter->period);
            if (untold && counter->next > bz_margin_untold(margin, counter->period)) {
                g_hash_table_replace(margin->untold, &counter->period, counter);
                margin->most_untold = MAX(margin->most_untold, counter->next);
            }
        }
    }
}

bizid_status bz_margins_new(const GPtrArray *history, const bz_evidence *evidence, bool secret_lost,
                            int64_t now_ms, GHashTable **margins, bizid_error *error)
{
    g_autoptr(GHashTable) table =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_margin);
    char name[BZ_COUNTER_NAME_MAX + 1];
    bz_counter_spec incr_key;
    BZ_TRY(bz_incr_key_counter("any", name, &incr_key, error));
    add_counter(margin_of(table, BZ_INCR_GROUP), &incr_key);

    bz_margin *slots = margin_of(table, BZ_SLOT_GROUP);
    slots->is_time = true;
    slots->start = (uint64_t)MAX(now_ms + BZ_LONGEST_LEASE_MS, evidence->latest_id_ms + 1);
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        if (definition->template) {
            BZ_TRY(add_definition(table, definition, secret_lost, now_ms, error));
        } else if (definition->settings.mode == BZ_SNOWFLAKE) {
            slots->in_use = true;
        }
    }
    add_evidence(table, &evidence->counters, false);
    add_evidence(table, &evidence->untold, true);
    *margins = g_steal_pointer(&table);
    return BIZID_OK;
}
