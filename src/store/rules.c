#include "store/rules.h"

#include "base/error.h"
#include "base/json.h"

#include <assert.h>

enum { SKIPS_KEPT = 8 };

#define REQUEST_LIFE_MS BZ_DAY_MS
#define SWEEP_INTERVAL_MS (BZ_DAY_MS / 24)
#define CLOCK_STEP_MAX_MS (BZ_DAY_MS / 2)
#define LONG_WEEKEND_MS (3 * BZ_DAY_MS)

static int32_t day_of(int64_t instant_ms)
{
    return (int32_t)(instant_ms / BZ_DAY_MS);
}

static void note_use(bz_counter *counter, int64_t ends_at_ms, uint32_t keep_days, int32_t day)
{
    counter->ends_at_ms = ends_at_ms ? ends_at_ms : counter->ends_at_ms;
    counter->keep_days = keep_days;
    counter->used_on_day = MAX(counter->used_on_day, day);
}

static void cover_block(bz_counter *counter, uint64_t first, uint64_t end)
{
    if (first < end) {
        counter->block_first = counter->block_end ? MIN(counter->block_first, first) : first;
        counter->block_end = MAX(counter->block_end, end);
    }
}

void bz_counter_skip_to(bz_counter *counter, uint64_t next, const char *cause, int64_t at_ms,
                        GStringChunk *strings)
{
    if (next <= counter->next) {
        return;
    }
    json_t *skips = json_loads(counter->skips ? counter->skips : "[]", 0, NULL);
    json_array_append_new(skips, json_pack("{so so ss sI}", "first", bz_json_serial(counter->next),
                                           "end", bz_json_serial(next), "cause", cause, "at_ms",
                                           (json_int_t)at_ms));
    if (json_array_size(skips) > SKIPS_KEPT) {
        json_array_remove(skips, 0);
    }
    g_autofree char *text = bz_json_text(skips);
    counter->skips = g_string_chunk_insert(strings, text);
    counter->next = next;
}

/* ---- Reserving ---- */

bool bz_counter_join_group(bz_counter *counter, const bz_group *group, GStringChunk *strings)
{
    assert(counter->is_new);
    if (counter->period <= group->floor_through) {
        bz_counter_skip_to(counter, group->floor, "recovery", group->floor_set_at_ms, strings);
    }
    return counter->period == BZ_NO_PERIOD || counter->period > group->pruned_through;
}

bizid_status bz_counter_reserve(bz_counter *counter, bz_reservation *reservation, int64_t now_ms)
{
    const bz_counter_spec *spec = &reservation->counter;
    bool for_ledger = reservation->purpose == BZ_FOR_LEDGER;
    assert(reservation->least >= 1 && reservation->least <= reservation->count);
    assert(spec->end <= BZ_SERIAL_END && (reservation->key || !for_ledger));
    if (counter->gapless && !for_ledger) {
        return bz_fail_gapless(reservation->error);
    }
    uint64_t first = reservation->first = MAX(counter->next, spec->start);
    uint64_t left = spec->end - MIN(first, spec->end);
    if (left < reservation->least) {
        return BIZID_EXHAUSTED;
    }
    reservation->granted = MIN(reservation->count, left);

    if (counter->created_at_ms == 0) {
        counter->created_at_ms = now_ms;
        counter->created_next = first;
    }
    if (for_ledger && !bz_has_entries(counter)) {
        counter->gapless = true;
        counter->ledger_first = first;
    }
    counter->next = first + reservation->granted;
    if (reservation->purpose == BZ_FOR_BLOCK) {
        cover_block(counter, first, counter->next);
    }
    note_use(counter, spec->ends_at_ms, spec->keep_days, day_of(now_ms));
    return BIZID_OK;
}

bz_request_record bz_request_record_of(const bz_reservation *reservation, int64_t now_ms)
{
    bool for_ever = reservation->purpose == BZ_FOR_LEDGER;
    return (bz_request_record){.key = reservation->key,
                               .placement = bz_placement(reservation->counter.name),
                               .first = reservation->first,
                               .expires_at_ms = for_ever ? 0 : now_ms + REQUEST_LIFE_MS,
                               .details = reservation->details ? reservation->details : ""};
}

bool bz_request_replay(const bz_request_record *record, bz_reservation *reservation, int64_t now_ms)
{
    if (record->expires_at_ms != 0 && record->expires_at_ms <= now_ms) {
        return false;
    }
    reservation->first = record->first;
    reservation->earlier_details = g_strdup(record->details);
    return true;
}

bizid_status bz_fail_pruned(bizid_error *error)
{
    return bz_fail(error, BIZID_INVALID,
                   "that period's counter has been pruned, and starting it again would repeat "
                   "numbers; use a later date, and a longer --keep from now on");
}

bizid_status bz_fail_gapless(bizid_error *error)
{
    return bz_fail(error, BIZID_CONFLICT,
                   "this counter is gapless, and a number outside its ledger would leave a "
                   "hole; ask through the gapless series");
}

/* ---- Changing a counter ---- */

/* `skip_cause` is NULL unless the raise is to be listed as a skip. */
static bz_ruling raise_counter(bz_counter *counter, const bz_counter *given, const char *skip_cause,
                               int64_t now_ms, GStringChunk *strings)
{
    uint64_t next = MAX(counter->next, given->next);
    assert(next <= BZ_SERIAL_END);
    /* A ledger with no entry yet begins wherever its counter is raised to. */
    uint64_t ledger_first = bz_has_entries(counter) ? counter->ledger_first : next;
    if (skip_cause) {
        bz_counter_skip_to(counter, next, skip_cause, now_ms, strings);
    }
    counter->next = next;
    counter->gapless |= given->gapless;
    if (counter->gapless) {
        counter->ledger_first =
            bz_has_entries(given) ? MIN(ledger_first, given->ledger_first) : ledger_first;
    }
    if (counter->created_at_ms == 0) {
        counter->created_at_ms = given->created_at_ms;
        counter->created_next = given->created_next;
    }
    cover_block(counter, given->block_first, given->block_end);
    note_use(counter, given->ends_at_ms, given->keep_days,
             given->used_on_day ? given->used_on_day : day_of(now_ms));
    return BZ_SAVE;
}

bz_ruling bz_rule_copy(bz_counter *counter, const bz_counter *given, int64_t now_ms,
                       GStringChunk *strings)
{
    counter->skips = counter->skips ? counter->skips : given->skips;
    return raise_counter(counter, given, NULL, now_ms, strings);
}

bz_ruling bz_rule_adopt(bz_counter *counter, const bz_counter *given, int64_t now_ms,
                        GStringChunk *strings)
{
    return bz_leaves_hole(counter, given->next)
               ? BZ_REFUSE_HOLE
               : raise_counter(counter, given, NULL, now_ms, strings);
}

/* What lies below a counter that was lost was issued, for the most part, and not skipped. */
bz_ruling bz_rule_recover(bz_counter *counter, const bz_counter *given, int64_t now_ms,
                          GStringChunk *strings)
{
    return raise_counter(counter, given, counter->is_new ? NULL : "recovery", now_ms, strings);
}

/* INCR recipes send "SETNX key 0" and EXPIRE all day, and losing either repeats nothing. */
bz_ruling bz_rule_create(bz_counter *counter, const bz_counter *given, int64_t now_ms,
                         GStringChunk *strings)
{
    if (!counter->is_new) {
        return BZ_LEAVE;
    }
    raise_counter(counter, given, NULL, now_ms, strings);
    return given->next <= 1 ? BZ_SAVE_LAZILY : BZ_SAVE;
}

bz_ruling bz_rule_set_expiry(bz_counter *counter, const bz_counter *given,
                             G_GNUC_UNUSED int64_t now_ms, G_GNUC_UNUSED GStringChunk *strings)
{
    if (counter->is_new) {
        return BZ_LEAVE;
    }
    counter->ends_at_ms = given->ends_at_ms;
    return BZ_SAVE_LAZILY;
}

bool bz_leaves_hole(const bz_counter *counter, uint64_t next)
{
    return bz_has_entries(counter) && next > counter->next;
}

bizid_status bz_fail_hole(bizid_error *error)
{
    return bz_fail(error, BIZID_CONFLICT,
                   "a gapless counter has issued numbers already, and raising it would leave a "
                   "hole in its ledger; adopt before the first number is issued");
}

/* ---- Groups ---- */

bz_group bz_group_named(const char *name)
{
    return (bz_group){.name = name, .pruned_through = BZ_NO_PERIOD, .floor_through = BZ_NO_PERIOD};
}

bool bz_group_covers(const bz_group *group, const bz_group *other)
{
    return group->pruned_through >= other->pruned_through &&
           (other->floor == 0 ||
            (group->floor >= other->floor && group->floor_through >= other->floor_through));
}

void bz_group_raise(bz_group *group, const bz_group *other)
{
    assert(other->floor == 0 || other->floor_through == group->floor_through);
    group->pruned_through = MAX(group->pruned_through, other->pruned_through);
    if (other->floor > group->floor) {
        group->floor = other->floor;
        group->floor_set_at_ms = other->floor_set_at_ms;
    }
}

/* ---- Pruning ---- */

int64_t bz_counter_prune_at(const bz_counter *counter)
{
    if (counter->gapless || !counter->keep_days || !counter->ends_at_ms) {
        return 0;
    }
    /* The last use is known only to the day, so it counts as that day's end. */
    int64_t idle_from = MAX(counter->ends_at_ms, (counter->used_on_day + INT64_C(1)) * BZ_DAY_MS);
    int64_t at_ms = 0;
    return __builtin_add_overflow(idle_from, counter->keep_days * BZ_DAY_MS, &at_ms) ? 0 : at_ms;
}

void bz_prune_clock_advance(bz_prune_clock *clock, int64_t now_ms)
{
    int64_t passed = ABS(now_ms - clock->wall_ms);
    if (passed < SWEEP_INTERVAL_MS) {
        return;
    }
    int64_t step = MIN(2 * passed, CLOCK_STEP_MAX_MS);
    *clock =
        (bz_prune_clock){.wall_ms = now_ms,
                         .seen_ms = CLAMP(now_ms, clock->seen_ms - step, clock->seen_ms + step),
                         .sweeping = true};
}

int64_t bz_prune_counters_before(const bz_prune_clock *clock)
{
    return MIN(clock->seen_ms, clock->wall_ms) - CLOCK_STEP_MAX_MS;
}

/* Request records are many, and deleting one early neither repeats a number nor stops a series. So
 * for them, a gap as short as a long weekend is believed at once. */
int64_t bz_prune_requests_before(const bz_prune_clock *clock)
{
    return clock->wall_ms - clock->seen_ms <= LONG_WEEKEND_MS ? clock->wall_ms
                                                              : bz_prune_counters_before(clock);
}
