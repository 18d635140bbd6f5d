/* How far a recovery raises the counters of one group, found or not. */
#ifndef BZ_ADMIN_RECOVER_MARGIN_H
#define BZ_ADMIN_RECOVER_MARGIN_H

#include "admin/recover/evidence.h"

typedef struct bz_margin {
    uint64_t start;
    uint64_t end; /* of the widest definition */
    uint64_t capacity;
    bool blocks; /* it was ever in block mode */
    uint64_t fixed_block;
    bool closed;        /* it scrambles with a secret that is lost */
    bool is_time;       /* Snowflake slots, which no margin or skip is added to */
    uint64_t least;     /* every counter is taken to have reached this */
    bool in_use;        /* it may have counters, and so needs a floor */
    int32_t period;     /* the last that its floor covers */
    GHashTable *untold; /* by period, the next serial that evidence without --per values shows */
    uint64_t most_untold;
} bz_margin;

/* A table of bz_margin by group, for `history` and for Snowflake slots and INCR keys. */
bizid_status bz_margins_new(const GPtrArray *history, const bz_evidence *evidence, bool secret_lost,
                            int64_t now_ms, GHashTable **margins, bizid_error *error);

/* What the evidence without --per values says that any counter of that period may have reached. */
uint64_t bz_margin_untold(const bz_margin *margin, int32_t period);

/* Where a counter that is known to have reached `reached` goes on from. Evidence lags behind calls
 * and blocks in flight, so `in_flight` adds a margin for those to the `skip`. */
uint64_t bz_margin_apply(const bz_margin *margin, uint64_t reached, bool in_flight, uint64_t skip);

#endif
