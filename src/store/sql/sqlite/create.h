/* Making a store's file. It is filled under another name and then renamed, so it appears whole or
 * not at all. Anything less at a store's path is damage, and never a new store. */
#ifndef BZ_STORE_SQL_SQLITE_CREATE_H
#define BZ_STORE_SQL_SQLITE_CREATE_H

#include "store/sql/sqlite/connection.h"

#include <sys/types.h>

enum { BZ_APPLICATION_ID = 0x627a6964 }; /* "bzid" */

/* Succeeds too if another process has just made it. A NULL `id` is a random one. */
bizid_status bz_file_create(const char *path, const char *id, int64_t now_ms, bizid_error *error);

/* Opens an empty file, and begins a transaction that has created the tables. The caller adds the
 * row of bizid_store, commits, and syncs the file. */
void bz_draft_begin(bz_sqlite *db, const char *draft);

/* The mode, less reading for those who may not write. Whoever can read a store can learn its
 * secret, and can hold a lock that stops it. */
mode_t bz_private_mode(mode_t mode);

bool bz_sync_directory_of(const char *path);

/* From errno. */
bizid_status bz_fail_on_file(const char *action, const char *path, bizid_error *error);

#endif
