/* A store that is in doubt may have lost any write, so each counter is moved past all that it could
 * have issued: the highest of what the store still has, its ceiling, and the user's own list, and
 * then a margin. A counter may also have been lost whole. So each group gets a floor, where any
 * counter that the store has not seen will begin. */
#include "admin/recover/raises.h"

#include "admin/groups.h"
#include "admin/recover/margin.h"
#include "admin/report.h"
#include "base/clock.h"
#include "base/error.h"
#include "format/parse/counter_name.h"
#include "issue/incr_key.h"

enum { COUNTERS_LISTED = 10000 };

typedef struct work {
    const bz_raising *asked;
    GHashTable *margins;
    GHashTable *definitions; /* by group */
    GHashTable *reaches; /* by group, a table from a period to how far its unseen counters may be */
    json_t *listed;
    json_int_t raised;
    bz_writer writer;
    bizid_status status; /* of a visitor */
    bizid_error *error;
} work;

static bool note_reach(void *context, const bz_record *record)
{
    work *state = context;
    const bz_group *group = &record->group;
    GHashTable *periods = g_hash_table_lookup(state->reaches, group->name);
    if (!periods) {
        periods = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free);
        g_hash_table_insert(state->reaches, g_strdup(group->name), periods);
    }
    const bz_group *known = g_hash_table_lookup(periods, &group->floor_through);
    if (!known || known->ceiling < group->ceiling) {
        bz_group *kept = g_memdup2(group, sizeof *group);
        g_hash_table_replace(periods, &kept->floor_through, kept);
    }
    return true;
}

/* How far a counter of that period may have gone without leaving a record of its own. */
static uint64_t unseen_reach(const work *state, const char *group, int32_t period)
{
    GHashTable *periods = g_hash_table_lookup(state->reaches, group);
    g_autoptr(GList) floors = periods ? g_hash_table_get_values(periods) : NULL;
    uint64_t reach = 0;
    for (const GList *link = floors; link; link = link->next) {
        const bz_group *floor = link->data;
        reach = period <= floor->floor_through ? MAX(reach, floor->ceiling) : reach;
    }
    return reach;
}

static bizid_status write_record(work *state, bz_record record)
{
    return state->asked->dry_run ? BIZID_OK : bz_writer_add(&state->writer, &record, state->error);
}

static void list_counter(work *state, const bz_counter *raised, const bz_counter *stored)
{
    if (*raised->name == '!' || state->raised++ >= COUNTERS_LISTED) {
        return;
    }
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    bz_counter_owners(state->definitions, raised, owners);
    const bz_definition *owner = owners->len ? owners->pdata[owners->len - 1] : NULL;
    g_autofree char *label = bz_counter_label(owner ? owner->template : NULL, raised->name);
    json_array_append_new(state->listed,
                          json_pack("{ss? ss so? so}", "series", owner ? owner->name : NULL,
                                    "counter", label + (*label == '='), "from",
                                    stored ? bz_json_serial(stored->next) : NULL, "to",
                                    bz_json_serial(raised->next)));
}

/* A counter of a series that no catalog remembers is treated as an INCR key. */
static bz_margin *find_margin(const work *state, const char *group)
{
    bz_margin *margin = g_hash_table_lookup(state->margins, group);
    return margin ? margin : g_hash_table_lookup(state->margins, BZ_INCR_GROUP);
}

/* `stored` or `listed` may be NULL. Only a counter that is in doubt gets a margin. */
static bizid_status raise_counter(work *state, const bz_counter *stored, const bz_counter *listed)
{
    const bz_raising *asked = state->asked;
    bz_store *backend = asked->runtime->backend;
    bz_counter raised = stored ? *stored : *listed;
    bool in_doubt = !backend->ops->is_in_doubt || backend->ops->is_in_doubt(backend, raised.name);
    uint64_t reached = MAX(listed ? listed->next : 0, stored && in_doubt ? stored->ceiling : 0);
    uint64_t start = BZ_SERIAL_END;
    if (*raised.name == '=') {
        find_margin(state, BZ_INCR_GROUP)->in_use = true;
    }
    raised.next = MAX(raised.next, reached);
    g_auto(GStrv) groups = g_strsplit(raised.groups, ",", -1);
    for (char **group = groups; in_doubt && *group; group++) {
        const bz_margin *margin = find_margin(state, *group);
        uint64_t known = MAX(reached, bz_margin_untold(margin, raised.period));
        known = MAX(known, stored ? stored->next : unseen_reach(state, *group, raised.period));
        raised.next =
            MAX(raised.next, bz_margin_apply(margin, known, asked->evidence->given, asked->skip));
        start = MIN(start, margin->start);
    }
    if (stored && raised.next == stored->next) {
        return BIZID_OK;
    }
    /* A ledger that was lost with its counter is audited as lost from its first serial. */
    raised.ledger_first = stored ? stored->ledger_first : MIN(start, raised.next);
    list_counter(state, &raised, stored);
    return write_record(state, (bz_record){BZ_RECORD_COUNTER, .counter = raised});
}

static bool raise_stored(void *context, const bz_record *record)
{
    work *state = context;
    bz_tallied *listed =
        g_hash_table_lookup(state->asked->evidence->counters.counters, record->counter.name);
    if (listed) {
        listed->is_stored = true;
    }
    state->status = raise_counter(state, &record->counter, listed ? &listed->counter : NULL);
    return state->status == BIZID_OK;
}

static bizid_status set_floors(work *state, int64_t now_ms)
{
    const bz_raising *asked = state->asked;
    GHashTableIter margins;
    g_hash_table_iter_init(&margins, state->margins);
    for (void *name = NULL, *value = NULL; g_hash_table_iter_next(&margins, &name, &value);) {
        const bz_margin *margin = value;
        uint64_t known = MAX(unseen_reach(state, name, BZ_NO_PERIOD), margin->most_untold);
        bz_group group = bz_group_named(name);
        group.floor_through = margin->period;
        group.floor = bz_margin_apply(margin, known, asked->evidence->given, asked->skip);
        group.floor_set_at_ms = now_ms;
        BZ_TRY(margin->in_use ? write_record(state, (bz_record){BZ_RECORD_GROUP, .group = group})
                              : BIZID_OK);
    }
    return bz_writer_flush(&state->writer, state->error);
}

/* Floors come after all the counters: whether INCR keys are in use is known only then. */
static bizid_status raise_all(work *state, int64_t now_ms)
{
    bz_runtime *runtime = state->asked->runtime;
    bizid_error *error = state->error;
    BZ_TRY(bz_read_records(
        runtime, (bz_scan){BZ_RECORD_GROUP, .visit = note_reach, .context = state}, error));
    BZ_TRY(bz_read_records(
        runtime, (bz_scan){BZ_RECORD_COUNTER, .visit = raise_stored, .context = state}, error));
    BZ_TRY(state->status);
    g_autoptr(GPtrArray) tallied = bz_tally_in_order(&state->asked->evidence->counters);
    for (guint i = 0; i < tallied->len; i++) {
        const bz_tallied *listed = tallied->pdata[i];
        BZ_TRY(listed->is_stored ? BIZID_OK : raise_counter(state, NULL, &listed->counter));
    }
    BZ_TRY(bz_writer_flush(&state->writer, error));
    return set_floors(state, now_ms);
}

bizid_status bz_raise_counters(const bz_raising *raising, json_t *report, bizid_error *error)
{
    int64_t now_ms = bz_now_ms(&raising->runtime->store->options);
    g_autoptr(GHashTable) margins = NULL;
    BZ_TRY(bz_margins_new(raising->history, raising->evidence, raising->secret_lost, now_ms,
                          &margins, error));
    g_autoptr(GHashTable) definitions = bz_index_by_group(raising->history);
    g_autoptr(GHashTable) reaches =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    json_auto_t *listed = json_array();
    work state = {raising,       margins,
                  definitions,   reaches,
                  listed,        .writer = {.runtime = raising->runtime, .rule = bz_rule_recover},
                  .error = error};
    bizid_status status = raise_all(&state, now_ms);
    bz_writer_clear(&state.writer);
    json_object_set_new(report, "counter_count", json_integer(state.raised));
    json_object_set(report, "counters", listed);
    return status;
}
