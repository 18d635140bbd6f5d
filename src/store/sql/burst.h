/* Serving a caller that asks faster than the disk can commit.
 *
 * A quiet caller gets one commit for each call. For a busy one, a commit also takes up to 100
 * serials ahead, and later calls are served from those. That is safe and in order only because
 * nobody else can reserve meanwhile: the process keeps the store's lock for the whole burst. After
 * 5 ms it writes back what is unused, and lets go. So the stored counter is never behind a number
 * that was issued, and only a process that is killed during a burst skips any.
 *
 * Unless it says otherwise, each of these is for the thread whose turn it is. */
#ifndef BZ_STORE_SQL_BURST_H
#define BZ_STORE_SQL_BURST_H

#include "store/sql/transaction.h"

/* Call these two without the turn. */
void bz_burst_open(bz_sql_store *store);
void bz_burst_close(bz_sql_store *store);

/* Serves the reservation with no transaction, if the burst has serials for it. */
bool bz_burst_serve(bz_sql_store *store, bz_reservation *reservation);

/* Round the transaction of a round trip that came at `asked_at`. */
void bz_burst_before_commit(bz_sql_store *store, int64_t asked_at, int64_t deadline);
void bz_burst_after_commit(bz_sql_store *store, bool committed);

/* Inside it, for each counter: the first takes back its unused serials, and the second may take
 * more, after `last`, the last reservation that it served. */
void bz_burst_take_back(bz_sql_store *store, bz_counter *counter);
void bz_burst_take_ahead(bz_sql_store *store, bz_counter *counter, const bz_reservation *last);

/* Takes the turn, ends any burst, so that the rows tell the truth, and runs one transaction. */
bizid_status bz_sql_transact(bz_store *store, bz_if_absent if_absent, bz_sql_work *work,
                             void *context, bizid_error *error);

#endif
