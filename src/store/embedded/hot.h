/* The values of busy counters, in a file that the store's processes map, so that a reservation
 * under its ceiling needs no transaction. The kernel keeps the pages through kill -9. They count
 * only under the mark that allows unsynced writes, so whatever loses them makes the counters jump.
 *
 * A slot is the truth while it is ahead of its row. It is closed before its row may change, and
 * opened only after the commit, so a process may die at any step. The file lock guards it all. */
#ifndef BZ_STORE_EMBEDDED_HOT_H
#define BZ_STORE_EMBEDDED_HOT_H

#include "store/embedded/sql.h"
#include "store/store.h"

typedef struct bz_hot {
    struct bz_hot_table *table; /* NULL until it is needed */
    uint64_t mark;              /* that the last transaction found in force, or 0 */
    GArray *offers;
} bz_hot;

/* Maps the file beside the store at `path`, creating it if need be. */
bizid_status bz_hot_open(bz_hot *hot, const char *path, bizid_error *error);
void bz_hot_close(bz_hot *hot);

/* Begins a transaction that found this mark, or 0. Says whether the slots are that mark's. */
bool bz_hot_begin(bz_hot *hot, uint64_t mark);

/* Voids every slot, and gives the mark for new ones. */
uint64_t bz_hot_new_mark(bz_hot *hot);

/* Serves the reservation, if it is a plain one and its slot is open. */
bool bz_hot_take(bz_hot *hot, bz_reservation *reservation, int64_t now_ms);

/* Brings a counter that was read from its row up to date, and closes its slot. */
void bz_hot_recall(bz_hot *hot, bz_record *counter);

/* Gives a counter, as just written, a slot from bz_hot_commit() on. */
void bz_hot_offer(bz_hot *hot, bz_sql *sql, const bz_record *counter);
void bz_hot_commit(bz_hot *hot);

/* Closes every slot, and writes each to its row. */
void bz_hot_write_back(bz_hot *hot, bz_sql *sql);

#endif
