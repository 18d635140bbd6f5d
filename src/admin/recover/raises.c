#include "admin/recover/raises.h"

#include "admin/groups.h"
#include "admin/records.h"
#include "admin/recover/margin.h"
#include "admin/report.h"
#include "base/error.h"
#include "format/parse/counter_name.h"
#include "issue/incr_key.h"
#include "base/clock.h"

enum { COUNTERS_LISTED = 10000 };

typedef struct work {
    const bz_raising *asked;
    GHashTable *margins;
    GHashTable *groups;
    GPtrArray *shown; /* the counters in the evidence, by shard */
    guint shown_done;
    json_t *listed;
    json_int_t raised;
    bz_writer writer;
} work;

/* What one shard holds. It is read whole before it is written. */
typedef struct contents {
    GHashTable *counters; /* of bz_record, by name */
    GHashTable *floors; /* of GArray of bz_record, by group; Redis's head starts are among them */
    GStringChunk *strings;
} contents;

static void free_floors(void *floors)
{
    g_array_unref(floors);
}

static bool keep_record(void *context, const bz_record *record)
{
    contents *shard = context;
    bz_record kept = bz_record_keep(record, shard->strings);
    if (record->kind == BZ_RECORD_COUNTER) {
        g_hash_table_insert(shard->counters, (char *)kept.name, g_memdup2(&kept, sizeof kept));
        return true;
    }
    if (!g_hash_table_contains(shard->floors, kept.name)) {
        g_hash_table_insert(shard->floors, (char *)kept.name,
                            g_array_new(false, false, sizeof kept));
    }
    g_array_append_val(g_hash_table_lookup(shard->floors, kept.name), kept);
    return true;
}

/* How far a counter of that period may have gone without leaving a record of its own. */
static uint64_t unseen_reach(const contents *shard, const char *group, int32_t period)
{
    const GArray *floors = g_hash_table_lookup(shard->floors, group);
    uint64_t reach = 0;
    for (guint i = 0; floors && i < floors->len; i++) {
        const bz_record *floor = &g_array_index(floors, bz_record, i);
        reach = period <= floor->period ? MAX(reach, MAX(floor->ceiling, floor->next)) : reach;
    }
    return reach;
}

static bizid_status write_record(work *state, const bz_record *record, bizid_error *error)
{
    return state->asked->dry_run ? BIZID_OK : bz_writer_add(&state->writer, record, error);
}

static void list_counter(work *state, const bz_record *raised, const bz_record *found)
{
    if (*raised->name == '!' || state->raised++ >= COUNTERS_LISTED) {
        return;
    }
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    bz_counter_owners(state->groups, raised, owners);
    const bz_definition *owner = owners->len ? owners->pdata[owners->len - 1] : NULL;
    g_autofree char *label = bz_counter_label(owner ? owner->template : NULL, raised->name);
    json_array_append_new(state->listed,
                          json_pack("{ss? ss so? so}", "series", owner ? owner->name : NULL,
                                    "counter", label + (*label == '='), "from",
                                    found ? bz_json_serial(found->next) : NULL, "to",
                                    bz_json_serial(raised->next)));
}

/* A counter of a series that no catalog remembers is treated as an INCR key. */
static bz_margin *find_margin(const work *state, const char *group)
{
    bz_margin *margin = g_hash_table_lookup(state->margins, group);
    return margin ? margin : g_hash_table_lookup(state->margins, BZ_INCR_GROUP);
}

/* `found` or `shown` may be NULL. Only a shard that is in doubt has anything added. */
static bizid_status raise_counter(work *state, const contents *shard, const bz_record *found,
                                  const bz_record *shown, bizid_error *error)
{
    const bz_raising *asked = state->asked;
    bz_record raised = found ? *found : *shown;
    bool in_doubt = asked->shards & bz_shard_bit(raised.shard);
    uint64_t reached = MAX(shown ? shown->next : 0, found && in_doubt ? found->ceiling : 0);
    uint64_t start = BZ_SERIAL_END;
    if (!*raised.groups) {
        return BIZID_OK; /* it only carries request keys */
    }
    if (*raised.name == '=') {
        find_margin(state, BZ_INCR_GROUP)->shards = BZ_ALL_SHARDS;
    }
    raised.next = MAX(raised.next, reached);
    g_auto(GStrv) groups = g_strsplit(raised.groups, ",", -1);
    for (char **group = groups; in_doubt && *group; group++) {
        const bz_margin *margin = find_margin(state, *group);
        uint64_t known = MAX(reached, bz_margin_untold(margin, raised.period));
        known = MAX(known, found ? found->next : unseen_reach(shard, *group, raised.period));
        raised.next =
            MAX(raised.next, bz_margin_apply(margin, known, asked->evidence->given, asked->skip));
        start = MIN(start, margin->start);
    }
    if (found && raised.next == found->next) {
        return BIZID_OK;
    }
    /* A ledger that was lost with its counter is audited as lost from its first serial. */
    raised.ledger_first = found ? found->ledger_first : MIN(start, raised.next);
    list_counter(state, &raised, found);
    return write_record(state, &raised, error);
}

static bizid_status raise_shard(work *state, unsigned index, const contents *shard,
                                bizid_error *error)
{
    GHashTable *evidence = state->asked->evidence->counters.counters;
    g_autoptr(GPtrArray) found = bz_records_in_order(shard->counters);
    for (guint i = 0; i < found->len; i++) {
        const bz_record *record = found->pdata[i];
        const bz_tallied *shown = g_hash_table_lookup(evidence, record->name);
        BZ_TRY(raise_counter(state, shard, record, shown ? &shown->record : NULL, error));
    }
    for (; state->shown_done < state->shown->len; state->shown_done++) {
        const bz_record *record = state->shown->pdata[state->shown_done];
        if (record->shard != index) {
            break;
        }
        if (!g_hash_table_contains(shard->counters, record->name)) {
            BZ_TRY(raise_counter(state, shard, NULL, record, error));
        }
    }
    return BIZID_OK;
}

static bizid_status set_floors(work *state, unsigned index, const contents *shard,
                               bizid_error *error)
{
    const bz_raising *asked = state->asked;
    GHashTableIter margins;
    void *group = NULL;
    void *value = NULL;
    g_hash_table_iter_init(&margins, state->margins);
    while (g_hash_table_iter_next(&margins, &group, &value)) {
        const bz_margin *margin = value;
        if (margin->shards & asked->shards & bz_shard_bit(index)) {
            uint64_t known = MAX(unseen_reach(shard, group, BZ_NO_PERIOD), margin->most_untold);
            bz_record floor = {
                .kind = BZ_RECORD_FLOOR,
                .shard = index,
                .name = group,
                .period = margin->period,
                .next = bz_margin_apply(margin, known, asked->evidence->given, asked->skip)};
            BZ_TRY(write_record(state, &floor, error));
        }
    }
    return BIZID_OK;
}

typedef bizid_status shard_step(work *state, unsigned index, const contents *shard,
                                bizid_error *error);

static bizid_status for_each_shard(work *state, bz_shards shards, unsigned kinds, shard_step *step,
                                   bizid_error *error)
{
    for (; shards; shards &= shards - 1) {
        unsigned index = (unsigned)__builtin_ctzll(shards);
        g_autoptr(GHashTable) counters =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
        g_autoptr(GHashTable) floors =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_floors);
        g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
        contents shard = {counters, floors, strings};
        BZ_TRY(BZ_ASK(state->asked->runtime, scan, bz_shard_bit(index), kinds, keep_record, &shard,
                      error));
        BZ_TRY(step(state, index, &shard, error));
    }
    return bz_writer_flush(&state->writer, error);
}

/* Floors come after all the counters: whether INCR keys are in use is known only then. */
static bizid_status raise_all(work *state, bizid_error *error)
{
    const bz_raising *asked = state->asked;
    BZ_TRY(for_each_shard(state, asked->shards | asked->evidence->counters.shards,
                          BZ_RECORD_COUNTER | BZ_RECORD_FLOOR, raise_shard, error));
    return for_each_shard(state, asked->shards, BZ_RECORD_FLOOR, set_floors, error);
}

bizid_status bz_raise_counters(const bz_raising *raising, json_t *report, bizid_error *error)
{
    g_autoptr(GHashTable) margins = NULL;
    BZ_TRY(bz_margins_new(raising->history, raising->evidence, raising->secret_lost,
                          bz_now_ms(&raising->runtime->store->options), &margins, error));
    g_autoptr(GHashTable) groups = bz_index_by_group(raising->history);
    json_auto_t *listed = json_array();
    g_autoptr(GPtrArray) shown = bz_records_in_order(raising->evidence->counters.counters);
    work state = {
        raising, margins,          groups,
        shown,   .listed = listed, .writer = {.runtime = raising->runtime, .mode = BZ_PUT_RECOVER}};
    bizid_status status = raise_all(&state, error);
    bz_writer_clear(&state.writer);
    json_object_set_new(report, "counter_count", json_integer(state.raised));
    json_object_set(report, "counters", listed);
    return status;
}
