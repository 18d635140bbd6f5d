/* Taking turns at the file, between processes.
 *
 * The locks are on the store's own inode, so there is no lock file to lose. They belong to an open
 * file description, and not, as SQLite's own do, to the process: those vanish when any part of the
 * program closes any descriptor of the file, as a backup or a checksum does. So SQLite is told to
 * take none, and these cover the bytes that it would lock. Other programs that use SQLite then wait
 * for bizid, and bizid for them. */
#ifndef BZ_STORE_SQL_SQLITE_LOCK_H
#define BZ_STORE_SQL_SQLITE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

typedef enum bz_file_lock {
    BZ_LOCK_NEXT_IN_LINE, /* so that a busy process cannot starve the others */
    BZ_LOCK_TURN,         /* keeps out other writers */
    BZ_LOCK_PAGES         /* keeps out readers too, for one transaction */
} bz_file_lock;

/* False, with errno, if it fails: ETIMEDOUT at the deadline. */
bool bz_file_lock_take(int file, bz_file_lock lock, int64_t deadline);
void bz_file_lock_release(int file, bz_file_lock lock);

#endif
