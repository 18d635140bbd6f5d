/* Transactions on the file.
 *
 * SQLite copies the pages that it will change to a journal, changes them, and deletes the journal.
 * After a kill, the next transaction plays the journal back. But SQLite cannot tell that a journal
 * has been lost, and people do move files after a crash. These functions can. The caller holds the
 * file's locks. */
#ifndef BZ_STORE_SQL_SQLITE_COMMIT_H
#define BZ_STORE_SQL_SQLITE_COMMIT_H

#include "store/sql/sqlite/connection.h"

/* Once for each connection. */
void bz_sqlite_configure(bz_sqlite *db);

/* Fails, as damaged, if the file is half written and has no journal. */
void bz_sqlite_begin(bz_sqlite *db);
void bz_sqlite_commit(bz_sqlite *db);

#endif
