/* Snowflake ids, and the counters behind them.
 *
 * A worker slot is a counter whose value is the next Unix millisecond that nobody has leased. All
 * the Snowflake series of a namespace share one set of slots, and one epoch and layout. */
#ifndef BZ_ISSUE_IDS_SNOWFLAKE_ID_H
#define BZ_ISSUE_IDS_SNOWFLAKE_ID_H

#include "client/runtime.h"

#define BZ_SLOT_GROUP "5f"

enum {
    BZ_LONGEST_LEASE_MS = 180000, /* no lease reaches further past its holder's time */
    BZ_SLOT_NAME_SIZE = 96,
    /* No worker has this slot. Its value is a time that adopting or recovering has passed, and
     * that hosts move on to if their clocks have not. */
    BZ_FLOOR_SLOT = 1 << 16
};

typedef struct bz_snowflake_id {
    int64_t time_ms;
    uint32_t worker;
    uint32_t sequence;
} bz_snowflake_id;

/* False unless the definition is a Snowflake series whose layout holds that decimal. */
bool bz_snowflake_read(const bz_definition *definition, const char *text, size_t length,
                       bz_snowflake_id *id);

/* The result borrows `name`. Its `start` and `end` are left for a lease to set. */
bz_counter_spec bz_slot_counter(const bz_settings *settings, unsigned slot,
                                char name[BZ_SLOT_NAME_SIZE]);

/* Moves every slot past that time, so that every id from a later lease is higher. `*slots` is how
 * many there are. */
bizid_status bz_snowflake_adopt(bz_runtime *runtime, const bz_definition *definition,
                                int64_t latest_ms, size_t *slots, bizid_error *error);

#endif
