/* What a reservation, a raise, a floor, a skip and pruning mean. These are pure: they do no I/O,
 * read no clock and take no lock. A store loads a record, calls a rule, and saves the result.
 *
 * The one exception is Redis, where reserving has to be a script in order to be atomic. So
 * redis/lua/ repeats "Reserving" below, and tests/unit/test_stores_agree.c holds it to the same
 * answers. New strings, which are only ever lists of skips, go into `strings`. */
#ifndef BZ_STORE_RULES_H
#define BZ_STORE_RULES_H

#include "store/records.h"

/* ---- Reserving ---- */

/* Begins a new counter on the terms of one record of one of its groups; give it the highest floor
 * first. False if its period was pruned. */
bool bz_counter_join_group(bz_counter *counter, const bz_group *group, GStringChunk *strings);

/* Takes the reservation's serials from the counter, or else leaves the counter alone. Gives the
 * reservation's status. */
bizid_status bz_counter_reserve(bz_counter *counter, bz_reservation *reservation, int64_t now_ms);

/* What to keep of a reservation that has a key and has succeeded. It borrows from that. */
bz_request_record bz_request_record_of(const bz_reservation *reservation, int64_t now_ms);

/* Gives the reservation the record's answer. False if the record has expired. */
bool bz_request_replay(const bz_request_record *record, bz_reservation *reservation,
                       int64_t now_ms);

bizid_status bz_fail_pruned(bizid_error *error);
bizid_status bz_fail_gapless(bizid_error *error);

/* ---- Changing a counter ---- */

typedef enum bz_ruling {
    BZ_LEAVE,
    BZ_SAVE,
    BZ_SAVE_LAZILY, /* losing the change repeats no number, so nobody need wait for it */
    BZ_REFUSE_HOLE  /* see bz_fail_hole() */
} bz_ruling;

/* Changes a stored or new counter as `given` asks. No rule lowers one. */
typedef bz_ruling bz_counter_rule(bz_counter *counter, const bz_counter *given, int64_t now_ms,
                                  GStringChunk *strings);

bz_counter_rule bz_rule_copy;       /* raises it; a new one takes on all that is given */
bz_counter_rule bz_rule_adopt;      /* raises it, unless that leaves a hole in its ledger */
bz_counter_rule bz_rule_recover;    /* raises it, and lists what it passes over as a skip */
bz_counter_rule bz_rule_create;     /* begins it, if it is new */
bz_counter_rule bz_rule_set_expiry; /* sets `ends_at_ms` alone, unless it is new */

/* Whether raising it to `next` would pass over serials in the middle of its ledger. */
bool bz_leaves_hole(const bz_counter *counter, uint64_t next);
bizid_status bz_fail_hole(bizid_error *error);

static inline bool bz_has_entries(const bz_counter *counter)
{
    return counter->gapless && counter->ledger_first < counter->next;
}

/* Moves the counter up to `next`, if that is higher, and lists the skip. */
void bz_counter_skip_to(bz_counter *counter, uint64_t next, const char *cause, int64_t at_ms,
                        GStringChunk *strings);

/* ---- Groups ---- */

/* With no floor and no pruning mark. */
bz_group bz_group_named(const char *name);

/* A group has a record for each of its floors, since a floor must not outlast its own period. This
 * says whether `group` leaves no need for `other`. */
bool bz_group_covers(const bz_group *group, const bz_group *other);

/* Raises the floor and pruning mark to those of `other`, whose floor is through the same period. */
void bz_group_raise(bz_group *group, const bz_group *other);

/* ---- Pruning ---- */

/* When the counter may be deleted, by the pruning clock; 0 for never. Each of its groups must then
 * be marked as pruned through its period, or it would begin again. */
int64_t bz_counter_prune_at(const bz_counter *counter);

/* A pruned period is refused for good, so a wall clock that is years ahead must not be believed.
 * The store keeps a clock of its own. About once an hour a host compares the two, and moves the
 * store's toward the wall clock: by twice the time since the last comparison, so that it catches up
 * after an idle spell, but by at most 12 hours. Pruning then stays 12 hours behind the store's
 * clock, so a jump of any size prunes no counter early. */
typedef struct bz_prune_clock {
    int64_t wall_ms; /* at the last comparison */
    int64_t seen_ms; /* the store's own time */
    bool sweeping;   /* what that comparison made due is not all deleted yet */
} bz_prune_clock;

/* Compares the clocks and begins a sweep, if it is time to. */
void bz_prune_clock_advance(bz_prune_clock *clock, int64_t now_ms);

/* What is due before these times may be deleted. */
int64_t bz_prune_counters_before(const bz_prune_clock *clock);
int64_t bz_prune_requests_before(const bz_prune_clock *clock);

#endif
