/* How far a recovery raises the counters of one group, found or not. */
#ifndef BZ_ADMIN_RECOVER_MARGIN_H
#define BZ_ADMIN_RECOVER_MARGIN_H

#include "admin/recover/coverage.h"

/* Several series may share a group, and it gets the most that any of their covers asks for. */
typedef struct bz_margin {
    const bz_definition *definition; /* the latest; NULL unless the group has a template */
    uint64_t start;
    uint64_t least; /* every counter is taken to have reached this */
    uint64_t end;   /* of the widest definition */
    uint64_t capacity;
    uint64_t fixed_block;
    uint64_t largest_block; /* of automatic size */
    int32_t lead_days;      /* how far ahead its numbers have been dated */
    bool is_time;           /* Snowflake slots, which no margin or skip is added to */

    bool in_use; /* it may have counters that the store has lost, and so needs floors */
    bool closed; /* it scrambles with a secret that is lost */
    bool in_flight;
    uint64_t skip;
    uint64_t own_skip;
    GPtrArray *guessed; /* the names of the series that have no skip of their own */
} bz_margin;

/* The group that stands for those of series that no catalog remembers. */
#define BZ_OTHER_GROUPS ""

/* A table of bz_margin by group, for every definition, Snowflake slots and INCR keys. Slots begin
 * at `first_id_ms`. */
bizid_status bz_margins_new(bz_catalog *catalog, const bz_coverage *coverage, bool secret_lost,
                            int64_t first_id_ms, GHashTable **margins, bizid_error *error);

/* Where a counter that is known to have reached `reached` goes on from. Sets `*overshoots` if that
 * exhausts it, and the operator has not said that it may. */
uint64_t bz_margin_apply(const bz_margin *margin, uint64_t reached, uint64_t end, bool *overshoots);

#endif
