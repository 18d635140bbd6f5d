/* Transactions on the file, and what a kill inside a commit leaves.
 *
 * SQLite copies the pages that it will change to a journal, changes them, and deletes the journal.
 * After a kill, the next transaction plays the journal back. But SQLite cannot tell that a journal
 * has been lost, nor that one belongs to another file, and people do move and restore files after a
 * crash. These functions tell both. The caller holds the file's locks. */
#ifndef BZ_STORE_SQL_SQLITE_COMMIT_H
#define BZ_STORE_SQL_SQLITE_COMMIT_H

#include "store/sql/sqlite/connection.h"

enum { BZ_SQLITE_HEADER_SIZE = 100 };

/* Once for each connection. */
void bz_sqlite_configure(bz_sqlite *db);

/* Fails, as damaged, if the file is half written and has no journal. */
void bz_sqlite_begin(bz_sqlite *db);
void bz_sqlite_commit(bz_sqlite *db);

/* Renames any journal or log that does not belong to the file with this header, before SQLite would
 * write it over that file. */
bizid_status bz_set_aside_stale_journals(const bz_store *store, const char *path,
                                         const uint8_t *header, bizid_error *error);

/* One of the header's big-endian numbers. */
uint32_t bz_header_number(const uint8_t *header, size_t offset);

#endif
