/* Prepared statements on one SQLite connection: the half of the driver that knows no file. */
#ifndef BZ_STORE_SQL_SQLITE_CONNECTION_H
#define BZ_STORE_SQL_SQLITE_CONNECTION_H

#include "store/sql/sql.h"

#include <sqlite3.h>

typedef struct bz_sqlite {
    bz_sql sql;
    sqlite3 *connection; /* NULL while it is closed */
    GHashTable *prepared;
    sqlite3_stmt *row; /* the statement that ran last */
    int failure;       /* the first, as an SQLite result code */
    int failure_errno;
} bz_sqlite;

/* The file must exist. A NULL `vfs` is SQLite's usual one. Close it even if this fails. */
void bz_sqlite_open(bz_sqlite *db, const char *path, const char *vfs);
void bz_sqlite_close(bz_sqlite *db);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_sqlite, bz_sqlite_close)

/* Notes the result of a direct call to SQLite. */
void bz_sqlite_check(bz_sqlite *db, int result);

/* Runs statements that are not worth keeping prepared. */
void bz_sqlite_script(bz_sqlite *db, const char *script);

/* Ends any open transaction without its writes, and forgets the failure. */
void bz_sqlite_roll_back(bz_sqlite *db);

/* BIZID_OK, or the failure in words. */
bizid_status bz_sqlite_status(const bz_sqlite *db, const char *path, bizid_error *error);

/* The operations of bz_sql_driver that run statements. */
extern const bz_sql_driver bz_sqlite_statements;

#endif
