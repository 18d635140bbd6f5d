/* A store that is in doubt may have lost any write, so each counter is moved past all that it could
 * have issued: the highest of what the store still has, its ceiling, and the user's own list, and
 * then a margin. A counter may also have been lost whole. So each group gets floors, where any
 * counter that the store has not seen will begin. */
#include "admin/recover/raises.h"

#include "admin/groups.h"
#include "admin/recover/floors.h"
#include "admin/recover/listing.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/counter.h"
#include "format/parse/counter_name.h"
#include "issue/ids/snowflake_id.h"
#include "issue/incr/move.h"
#include "issue/incr_key.h"

typedef struct work {
    const bz_raising *asked;
    bool writes;
    bool finishes_move; /* of plain keys into their series */
    int64_t now_ms;
    json_t *report;
    const bz_routes *routes;
    GHashTable *live;        /* definitions by name */
    GHashTable *definitions; /* by group */
    GHashTable *margins;
    GHashTable *reaches;
    GHashTable *pruned;  /* as reaches, with 1 for the periods that were pruned */
    GHashTable *untold;  /* by group and period, the highest counter that lacks its --per values */
    GPtrArray *overshot; /* the names of series */
    bool others_behind;
    bz_writer writer;
    bizid_status status; /* of a visitor */
    bizid_error *error;
} work;

static void clear_work(work *state)
{
    g_clear_pointer(&state->live, g_hash_table_unref);
    g_clear_pointer(&state->definitions, g_hash_table_unref);
    g_clear_pointer(&state->margins, g_hash_table_unref);
    g_clear_pointer(&state->reaches, g_hash_table_unref);
    g_clear_pointer(&state->pruned, g_hash_table_unref);
    g_clear_pointer(&state->untold, g_hash_table_unref);
    g_clear_pointer(&state->overshot, g_ptr_array_unref);
    bz_writer_clear(&state->writer);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(work, clear_work)

static bizid_status write_record(work *state, bz_record record)
{
    return state->writes ? bz_writer_add(&state->writer, &record, state->error) : BIZID_OK;
}

static void note_overshoot(work *state, const bz_margin *margin)
{
    for (guint i = 0; i < margin->guessed->len; i++) {
        void *name = margin->guessed->pdata[i];
        if (!g_ptr_array_find_with_equal_func(state->overshot, name, g_str_equal, NULL)) {
            g_ptr_array_add(state->overshot, name);
        }
    }
}

/* ---- Counters ---- */

/* The latest definition that prints the counter, of those in force if any is. Gives the end of the
 * widest in `*end`. */
static const bz_definition *find_owner(const work *state, const bz_counter *counter, uint64_t *end)
{
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    bz_counter_owners(state->definitions, counter, owners);
    const bz_definition *found = NULL;
    bool found_live = false;
    *end = owners->len ? 0 : BZ_SERIAL_END;
    for (guint i = 0; i < owners->len; i++) {
        const bz_definition *owner = owners->pdata[i];
        bz_binding binding;
        bz_counter_binding(owner->template, counter->name, &binding);
        *end = MAX(*end, binding.end);
        bool is_live = g_hash_table_lookup(state->live, owner->name) == owner;
        found = is_live || !found_live ? owner : found;
        found_live |= is_live;
    }
    return found;
}

/* Others like it may have been lost: of its period, or dated as far ahead as it was. */
static void note_period(work *state, const char *group, bz_margin *margin,
                        const bz_counter *counter)
{
    if (margin->definition && counter->period != BZ_NO_PERIOD) {
        bz_reaches_add(state->reaches, group, counter->period, 1);
        int32_t lead =
            bz_lead_days(margin->definition, counter->period, counter->created_at_ms / 1000);
        margin->lead_days = MAX(margin->lead_days, counter->created_at_ms ? lead : 0);
    }
}

/* What a list without its --per values says that any counter of that period may have reached. */
static uint64_t untold_reach(const work *state, const char *group, int32_t period)
{
    g_autofree char *key = g_strdup_printf("%s %d", group, period);
    const bz_counter *highest = g_hash_table_lookup(state->untold, key);
    return highest ? highest->next : 0;
}

/* Whether the counter is a plain key's, which a pattern has since given to a series. */
static bool is_routed(const work *state, const bz_counter *counter, bz_incr_target *target)
{
    char key[BZ_COUNTER_NAME_MAX + 1];
    return bz_incr_key_of(counter->name, key) &&
           bz_incr_key_target(state->routes, key, state->now_ms / 1000, target, NULL) == BIZID_OK &&
           target->bound.definition;
}

/* Only when planning: by the time of writing, a refusal would leave the store halted. */
static bizid_status check_unused(const work *state, const bz_definition *owner,
                                 const bz_counter *stored)
{
    char key[BZ_COUNTER_NAME_MAX + 1];
    const bz_routes *routes = state->routes;
    if (state->writes || !state->margins || !stored || !stored->created_at_ms) {
        return BIZID_OK;
    }
    bool is_plain =
        bz_incr_key_of(stored->name, key) && bz_routes_match(routes, key) == routes->count;
    const char *series = owner ? owner->name : is_plain ? BZ_INCR_SERIES : "";
    const bz_cover *cover = g_hash_table_lookup(state->asked->coverage->covers, series);
    g_auto(GStrv) groups = g_strsplit(stored->groups, ",", -1);
    for (char **group = groups; cover && *group; group++) {
        const bz_margin *margin = g_hash_table_lookup(state->margins, *group);
        cover = margin && margin->in_use ? NULL : cover;
    }
    return cover ? bz_fail(state->error, BIZID_INVALID,
                           "%s is said to be unused, but the store has a counter of it that has "
                           "issued; nothing was changed. List its numbers, or give it --skip "
                           "SERIES=N, where N may be 0",
                           series)
                 : BIZID_OK;
}

/* `stored` or `listed` may be NULL. Only a counter that is in doubt gets a margin. */
static bizid_status raise_counter(work *state, const bz_counter *stored, const bz_counter *listed)
{
    bz_store *backend = state->asked->runtime->backend;
    bz_counter raised = stored ? *stored : *listed;
    bool in_doubt = !backend->ops->is_in_doubt || backend->ops->is_in_doubt(backend, raised.name);
    uint64_t reached = MAX(listed ? listed->next : 0, stored && in_doubt ? stored->ceiling : 0);
    reached = raised.next = MAX(raised.next, reached);
    uint64_t start = BZ_SERIAL_END;
    uint64_t end = 0;
    bool pruned = false;
    const bz_definition *owner = find_owner(state, &raised, &end);
    BZ_TRY(check_unused(state, owner, stored));
    g_auto(GStrv) groups = g_strsplit(raised.groups, ",", -1);
    for (char **group = groups; state->margins && *group; group++) {
        bz_margin *margin = g_hash_table_lookup(state->margins, *group);
        margin = margin ? margin : g_hash_table_lookup(state->margins, BZ_OTHER_GROUPS);
        uint64_t known = MAX(reached, untold_reach(state, *group, raised.period));
        known = MAX(known, stored ? 0 : bz_reaches_at(state->reaches, *group, raised.period));
        bool overshoots = false;
        known = in_doubt ? bz_margin_apply(margin, known, end, &overshoots) : known;
        raised.next = MAX(raised.next, known);
        start = MIN(start, margin->start);
        pruned |= !stored && bz_reaches_at(state->pruned, *group, raised.period);
        if (overshoots && !pruned) {
            note_overshoot(state, margin);
        }
        note_period(state, *group, margin, &raised);
    }
    bool moves = !stored || raised.next != stored->next;
    state->others_behind |= moves && !pruned && !in_doubt;
    if (state->margins ? moves && !pruned : in_doubt) {
        bz_list_counter(state->report, owner, &raised, stored, state->now_ms);
    }
    /* A ledger that was lost with its counter is audited as lost from its first serial. */
    raised.ledger_first = stored ? stored->ledger_first : MIN(start, raised.next);
    return moves ? write_record(state, (bz_record){BZ_RECORD_COUNTER, .counter = raised})
                 : BIZID_OK;
}

static bool raise_stored(void *context, const bz_record *record)
{
    work *state = context;
    bz_tallied *listed =
        g_hash_table_lookup(state->asked->evidence->counters.counters, record->counter.name);
    bz_incr_target target;
    if (listed) {
        listed->is_stored = true;
    } else if (is_routed(state, &record->counter, &target) &&
               (target.route < state->routes->moved || state->finishes_move)) {
        return true; /* its series' counter has taken over */
    }
    if (listed || !state->asked->incr_only || g_str_equal(record->counter.groups, BZ_INCR_GROUP)) {
        state->status = raise_counter(state, &record->counter, listed ? &listed->counter : NULL);
    }
    return state->status == BIZID_OK;
}

/* A key that the store has yet to move may have been moved before a loss, and gone on in its
 * series. So its value counts as a listed number of that series, and gets that series' margin. */
static bool list_unmoved_key(void *context, const bz_record *record)
{
    work *state = context;
    bz_incr_target target;
    if (is_routed(state, &record->counter, &target) && target.route >= state->routes->moved) {
        bz_counter as_moved = record->counter;
        as_moved.groups = target.counter.groups;
        state->status = check_unused(state, target.bound.definition, &as_moved);
        bz_tally_add(&state->asked->evidence->counters, target.bound.definition, &target.counter, 0,
                     (uint64_t)bz_incr_key_value(&record->counter));
    }
    return state->status == BIZID_OK;
}

static bizid_status scan_store(work *state, bz_record_kind kind,
                               bool (*visit)(void *context, const bz_record *record))
{
    if (!state->asked->damage->absent) {
        BZ_TRY(bz_read_records(state->asked->runtime,
                               (bz_scan){kind, .visit = visit, .context = state}, state->error));
    }
    return state->status;
}

static bizid_status raise_counters(work *state)
{
    g_autoptr(GPtrArray) tallied = bz_tally_in_order(&state->asked->evidence->counters);
    for (guint i = 0; i < tallied->len; i++) {
        ((bz_tallied *)tallied->pdata[i])->is_stored = false;
    }
    BZ_TRY(scan_store(state, BZ_RECORD_COUNTER, raise_stored));
    for (guint i = 0; i < tallied->len; i++) {
        const bz_tallied *listed = tallied->pdata[i];
        BZ_TRY(listed->is_stored ? BIZID_OK : raise_counter(state, NULL, &listed->counter));
    }
    return bz_writer_flush(&state->writer, state->error);
}

/* ---- Floors ---- */

/* An earlier recovery's floor under plain keys goes with them into their series. */
static bizid_status inherit_floor(work *state, const bz_group *plain)
{
    for (size_t i = state->routes->moved; i < state->routes->count; i++) {
        const bz_definition *definition = state->routes->at[i].definition;
        bz_minute last = 0;
        BZ_TRY(bz_incr_floor_lasts_until(plain, definition, &last, state->error));
        bz_reaches_add(state->reaches, definition->groups,
                       definition->facts->reset == BZ_NEVER ? BZ_NO_PERIOD : last, plain->floor);
    }
    return BIZID_OK;
}

static bool note_group(void *context, const bz_record *record)
{
    work *state = context;
    const bz_group *group = &record->group;
    bz_reaches_add(state->reaches, group->name, group->floor_through, group->ceiling);
    bz_reaches_add(state->pruned, group->name, group->pruned_through,
                   group->pruned_through != BZ_NO_PERIOD);
    if (state->finishes_move && g_str_equal(group->name, BZ_INCR_GROUP)) {
        state->status = inherit_floor(state, group);
    }
    return state->status == BIZID_OK;
}

static void note_untold(work *state)
{
    g_autoptr(GPtrArray) tallied = bz_tally_in_order(&state->asked->evidence->untold);
    for (guint i = 0; i < tallied->len; i++) {
        bz_counter *counter = &((bz_tallied *)tallied->pdata[i])->counter;
        bz_reaches_add(state->reaches, counter->groups, counter->period, counter->next);
        g_auto(GStrv) groups = g_strsplit(counter->groups, ",", -1);
        for (char **group = groups; *group; group++) {
            if (counter->next > untold_reach(state, *group, counter->period)) {
                g_hash_table_insert(state->untold,
                                    g_strdup_printf("%s %d", *group, counter->period), counter);
            }
        }
    }
}

static bizid_status set_floors(work *state, const char *group)
{
    const bz_margin *margin = g_hash_table_lookup(state->margins, group);
    if (!margin || !margin->in_use) {
        return BIZID_OK;
    }
    int32_t last = 0;
    BZ_TRY(bz_last_period(margin, state->now_ms, &last, state->error));
    bz_reaches_add(state->reaches, group, last, 1);
    bool overshoots = false;
    g_autoptr(GArray) floors =
        bz_floors_of(state->reaches, group, margin, state->now_ms, &overshoots);
    if (overshoots) {
        note_overshoot(state, margin);
    }
    for (guint i = 0; i < floors->len; i++) {
        const bz_group *floor = &g_array_index(floors, bz_group, i);
        bz_list_floor(state->report, margin, floor);
        BZ_TRY(write_record(state, (bz_record){BZ_RECORD_GROUP, .group = *floor}));
    }
    g_hash_table_remove(state->margins, group); /* other definitions may have it too */
    return BIZID_OK;
}

static bizid_status set_all_floors(work *state, const GPtrArray *history)
{
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        g_auto(GStrv) groups = g_strsplit(definition->template ? definition->groups : "", ",", -1);
        for (char **group = groups; *group; group++) {
            BZ_TRY(set_floors(state, *group));
        }
    }
    BZ_TRY(set_floors(state, BZ_INCR_GROUP));
    BZ_TRY(state->asked->incr_only ? BIZID_OK : set_floors(state, BZ_SLOT_GROUP));
    return bz_writer_flush(&state->writer, state->error);
}

/* ---- The whole ---- */

/* Floors come after the counters, which show how far ahead they must reach. */
static bizid_status raise_all(work *state)
{
    const bz_raising *asked = state->asked;
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    state->now_ms = bz_now_ms(&asked->runtime->store->options);
    state->writer = (bz_writer){.runtime = asked->runtime, .rule = bz_rule_recover};
    state->live = g_hash_table_new(g_str_hash, g_str_equal);
    state->untold = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    state->reaches = bz_reaches_new();
    state->pruned = bz_reaches_new();
    state->overshot = g_ptr_array_new();
    BZ_TRY(bz_catalog_history(asked->catalog, history, state->live, NULL, state->error));
    BZ_TRY(bz_catalog_routes(asked->catalog, &state->routes, state->error));
    state->definitions = bz_index_by_group(history);
    bz_listing_begin(state->report);
    if (!asked->coverage) {
        return raise_counters(state);
    }
    int64_t first_id_ms =
        MAX(state->now_ms + BZ_LONGEST_LEASE_MS, asked->evidence->latest_id_ms + 1);
    BZ_TRY(bz_margins_new(asked->catalog, asked->coverage, asked->damage->secret_lost, first_id_ms,
                          &state->margins, state->error));
    state->finishes_move = !asked->incr_only && state->routes->moved < state->routes->count;
    BZ_TRY(scan_store(state, BZ_RECORD_GROUP, note_group));
    BZ_TRY(state->finishes_move ? scan_store(state, BZ_RECORD_COUNTER, list_unmoved_key)
                                : BIZID_OK);
    note_untold(state);
    BZ_TRY(raise_counters(state));
    return set_all_floors(state, history);
}

bizid_status bz_plan_raises(const bz_raising *raising, json_t *report, bool *others_behind,
                            bizid_error *error)
{
    g_auto(work) state = {raising, .report = report, .error = error};
    BZ_TRY(raise_all(&state));
    if (others_behind) {
        *others_behind = state.others_behind;
    }
    if (state.overshot->len == 0) {
        return BIZID_OK;
    }
    bz_names_text text = bz_names_text_of(state.overshot);
    return bz_fail(
        error, BIZID_INVALID,
        "the skip, or the margin for blocks that hosts may hold, would leave no numbers "
        "in %s; nothing was changed. Give each a skip of its own, as in --skip %s=N, with "
        "N more than it can have lost, which may exhaust it",
        text.all, text.first);
}

bizid_status bz_make_raises(const bz_raising *raising, json_t *report, bizid_error *error)
{
    g_auto(work)
        state = {raising, .writes = raising->coverage != NULL, .report = report, .error = error};
    return raise_all(&state);
}
