/* Prepared statements on one SQLite connection. The first failure sticks and later statements do
 * nothing, so the code that runs a transaction checks once, before it commits. */
#ifndef BZ_STORE_EMBEDDED_SQL_H
#define BZ_STORE_EMBEDDED_SQL_H

#include <bizid/bizid.h>
#include <glib.h>
#include <sqlite3.h>

typedef struct bz_sql {
    sqlite3 *connection; /* NULL while closed */
    GHashTable *prepared;
    sqlite3_stmt *row; /* the statement that ran last */
    int column;
    int failure; /* an SQLite result code */
    int failure_errno;
} bz_sql;

/* The file must exist. Close it even if this fails. */
void bz_sql_open(bz_sql *sql, const char *path);
void bz_sql_close(bz_sql *sql);

/* Closing without the store's lock must not write, and leaves the log to whoever comes next. */
void bz_sql_abandon(bz_sql *sql);

/* Notes the result of a direct call to SQLite. */
void bz_sql_check(bz_sql *sql, int result);

/* Runs statements that are not worth keeping prepared. */
void bz_sql_script(bz_sql *sql, const char *script);

/* Runs `statement`, a string literal, and says whether it gave a row. `types` has a letter for each
 * argument: i int, l int64_t, u uint64_t (stored with the same bits), s a string or NULL. */
bool bz_sql_run(bz_sql *sql, const char *statement, const char *types, ...);
bool bz_sql_next_row(bz_sql *sql);

/* Each reads the row's next column. */
int64_t bz_sql_integer(bz_sql *sql);
uint64_t bz_sql_unsigned(bz_sql *sql);
const char *bz_sql_text(bz_sql *sql); /* lasts as long as the row */
const char *bz_sql_copy(bz_sql *sql, GStringChunk *strings);

/* Ends any open transaction without its writes, and forgets the failure. */
void bz_sql_rollback(bz_sql *sql);

/* BIZID_OK, or the failure in words. */
bizid_status bz_sql_status(const bz_sql *sql, const char *path, bizid_error *error);

#endif
