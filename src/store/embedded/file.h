/* The store's file: its layout, its creation, and the checks before it is trusted. */
#ifndef BZ_STORE_EMBEDDED_FILE_H
#define BZ_STORE_EMBEDDED_FILE_H

#include "store/embedded/sql.h"

/* Opens the file beside the store that processes take turns to flock(). It cannot be the store
 * itself: closing any descriptor of that would drop SQLite's own locks. */
bizid_status bz_file_open_lock(const char *path, int *lock, bizid_error *error);

/* Opens the store, creating it if there is none. The caller holds the lock. */
bizid_status bz_file_open(bz_sql *sql, const char *path, uint32_t timeout_ms, bizid_error *error);

/* Fails if the open file is no longer the one at `path`. */
bizid_status bz_file_check_in_place(bz_sql *sql, const char *path, bizid_error *error);

#endif
