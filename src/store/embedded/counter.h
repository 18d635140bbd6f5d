/* A counter's row, and its groups' floors and pruning marks. All run inside a transaction, and
 * keep the strings of a record in `strings`. */
#ifndef BZ_STORE_EMBEDDED_COUNTER_H
#define BZ_STORE_EMBEDDED_COUNTER_H

#include "store/embedded/transaction.h"

/* Reads the current row of "SELECT * FROM counters", with any jump that a crash has made due.
 * False if it jumped, and so is no longer as stored. */
bool bz_counter_from_row(bz_embedded *store, GStringChunk *strings, bz_record *counter);

typedef enum bz_counter_presence {
    BZ_COUNTER_STORED,
    BZ_COUNTER_JUMPED,
    BZ_COUNTER_UNSEEN, /* `next` is its floor, or 0 */
    BZ_COUNTER_PRUNED
} bz_counter_presence;

/* Fills in a record that has only its shard, name, groups and period. */
bz_counter_presence bz_counter_load(bz_embedded *store, GStringChunk *strings, bz_record *counter);

void bz_counter_save(bz_embedded *store, const bz_record *counter);

/* Moves the counter up to `next`, and lists what it passed over among its skips. */
void bz_counter_skip_to(bz_record *counter, uint64_t next, const char *cause, int64_t at_ms,
                        GStringChunk *strings);

/* Widens the range in which its blocks lie. */
void bz_counter_cover_block(bz_record *counter, uint64_t first, uint64_t end);

/* Raises a floor or pruning mark, and says whether there was one. */
bool bz_mark_raise(bz_embedded *store, const bz_record *mark);

#endif
