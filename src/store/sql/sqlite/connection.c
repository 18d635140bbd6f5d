#include "store/sql/sqlite/connection.h"

#include "base/error.h"

#include <errno.h>

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

void bz_sqlite_open(bz_sqlite *db, const char *path, const char *vfs)
{
    db->sql.driver = db->sql.driver ? db->sql.driver : &bz_sqlite_statements;
    db->prepared = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    bz_sqlite_check(db, sqlite3_open_v2(path, &db->connection,
                                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs));
}

void bz_sqlite_close(bz_sqlite *db)
{
    g_clear_pointer(&db->prepared, g_hash_table_unref);
    sqlite3_close(db->connection);
    *db = (bz_sqlite){.sql.driver = db->sql.driver};
}

void bz_sqlite_check(bz_sqlite *db, int result)
{
    if (!db->failure && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
        int cause = sqlite3_system_errno(db->connection);
        db->failure = result;
        db->failure_errno = cause ? cause : errno;
    }
}

static void finish_statement(bz_sqlite *db)
{
    sqlite3_reset(db->row);
    db->row = NULL;
}

void bz_sqlite_script(bz_sqlite *db, const char *script)
{
    finish_statement(db);
    if (!db->failure) {
        bz_sqlite_check(db, sqlite3_exec(db->connection, script, NULL, NULL, NULL));
    }
}

static bool next_row(bz_sql *sql)
{
    bz_sqlite *db = (bz_sqlite *)sql;
    if (db->failure) {
        return false;
    }
    int result = sqlite3_step(db->row);
    bz_sqlite_check(db, result);
    return result == SQLITE_ROW;
}

static bool run_statement(bz_sql *sql, const char *statement, const bz_sql_value *values,
                          size_t count)
{
    bz_sqlite *db = (bz_sqlite *)sql;
    finish_statement(db);
    db->row = g_hash_table_lookup(db->prepared, statement);
    if (!db->row && !db->failure) {
        bz_sqlite_check(db, sqlite3_prepare_v2(db->connection, statement, -1, &db->row, NULL));
        g_hash_table_insert(db->prepared, (void *)statement, db->row);
    }
    for (int i = 0; !db->failure && i < (int)count; i++) {
        bz_sqlite_check(db,
                        values[i].is_text
                            ? sqlite3_bind_text(db->row, i + 1, values[i].text, -1, SQLITE_STATIC)
                            : sqlite3_bind_int64(db->row, i + 1, values[i].integer));
    }
    return next_row(sql);
}

static int64_t column_integer(bz_sql *sql, int column)
{
    return sqlite3_column_int64(((bz_sqlite *)sql)->row, column);
}

static const char *column_text(bz_sql *sql, int column)
{
    return (const char *)sqlite3_column_text(((bz_sqlite *)sql)->row, column);
}

const bz_sql_driver bz_sqlite_statements = {
    .run = run_statement, .next_row = next_row, .integer = column_integer, .text = column_text};

void bz_sqlite_roll_back(bz_sqlite *db)
{
    finish_statement(db);
    if (db->connection && !sqlite3_get_autocommit(db->connection)) {
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    }
    db->failure = SQLITE_OK;
    db->sql.damaged = false;
}

bizid_status bz_sqlite_status(const bz_sqlite *db, const char *path, bizid_error *error)
{
    int failure = !db->failure && db->sql.damaged ? SQLITE_CORRUPT : db->failure;
    switch (failure) {
    case SQLITE_OK:
        return BIZID_OK;
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        return bz_fail(error, BIZID_UNAVAILABLE,
                       "the store %s is locked by another program; close that and try again", path);
    case SQLITE_FULL:
        return bz_fail(error, BIZID_FAILED,
                       "cannot write the store %s: the disk is full; free some space", path);
    case SQLITE_READONLY:
    case SQLITE_PERM:
        return bz_fail(error, BIZID_FAILED,
                       "cannot write the store %s: it was just moved, or this user lacks write "
                       "permission for the file or its directory",
                       path);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        return bz_fail(error, BIZID_FAILED,
                       "cannot use the store %s: %s (%s); check its permissions and the disk", path,
                       sqlite3_errstr(failure), g_strerror(db->failure_errno));
    case SQLITE_NOMEM:
    case SQLITE_TOOBIG:
        return bz_fail(error, BIZID_FAILED, "cannot use the store %s: %s", path,
                       sqlite3_errstr(failure));
    default:
        return bz_fail(error, BIZID_FAILED,
                       "%s is damaged, or is not a bizid store (%s); check the path. If it was "
                       "moved after a crash, put its -journal file beside it; otherwise restore a "
                       "backup and run \"bizid recover\"",
                       path, sqlite3_errstr(failure));
    }
}
