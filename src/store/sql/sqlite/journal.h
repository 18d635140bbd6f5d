/* Keeping another file's journal from being played over the store.
 *
 * SQLite plays back any journal that has the right name. After a restore, or where a file was
 * parted from its journal and used, that would undo commits whose numbers have been issued. */
#ifndef BZ_STORE_SQL_SQLITE_JOURNAL_H
#define BZ_STORE_SQL_SQLITE_JOURNAL_H

#include "store/store.h"

enum { BZ_SQLITE_HEADER_SIZE = 100, BZ_JOURNAL_HEADER_SIZE = 28, BZ_JOURNAL_NONCE_AT = 12 };

/* Each renames what does not belong to the file at `path`. Call them before SQLite opens that. */
bizid_status bz_set_aside_stale_journal(const bz_store *store, const char *path, int file,
                                        bizid_error *error);
/* For a file that is not in write-ahead mode. */
bizid_status bz_set_aside_log(const bz_store *store, const char *path, bizid_error *error);

/* One of the big-endian numbers in the header of a file or a journal. */
uint32_t bz_header_number(const uint8_t *header, size_t offset);

#endif
