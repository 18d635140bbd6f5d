#include "store/embedded/sql.h"

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void bz_sql_open(bz_sql *sql, const char *path)
{
    *sql = (bz_sql){.prepared = g_hash_table_new_full(NULL, NULL, NULL, finalize)};
    bz_sql_check(sql, sqlite3_open_v2(path, &sql->connection,
                                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
}

void bz_sql_close(bz_sql *sql)
{
    if (sql->prepared) {
        g_hash_table_unref(sql->prepared);
    }
    sqlite3_close(sql->connection);
    *sql = (bz_sql){0};
}

void bz_sql_abandon(bz_sql *sql)
{
    if (sql->connection) {
        sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    bz_sql_close(sql);
}

void bz_sql_check(bz_sql *sql, int result)
{
    if (!sql->failure && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
        int cause = sqlite3_system_errno(sql->connection);
        sql->failure = result;
        sql->failure_errno = cause ? cause : errno;
    }
}

static void finish_statement(bz_sql *sql)
{
    sqlite3_reset(sql->row);
    sql->row = NULL;
}

void bz_sql_script(bz_sql *sql, const char *script)
{
    finish_statement(sql);
    if (!sql->failure) {
        bz_sql_check(sql, sqlite3_exec(sql->connection, script, NULL, NULL, NULL));
    }
}

static sqlite3_stmt *prepare(bz_sql *sql, const char *text)
{
    sqlite3_stmt *statement = g_hash_table_lookup(sql->prepared, text);
    if (!statement) {
        bz_sql_check(sql, sqlite3_prepare_v2(sql->connection, text, -1, &statement, NULL));
        g_hash_table_insert(sql->prepared, (void *)text, statement);
    }
    return statement;
}

bool bz_sql_run(bz_sql *sql, const char *statement, const char *types, ...)
{
    finish_statement(sql);
    if (sql->failure) {
        return false;
    }
    sql->row = prepare(sql, statement);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; sql->row && types[i]; i++) {
        if (types[i] == 's') {
            const char *text = va_arg(arguments, const char *);
            bz_sql_check(sql, sqlite3_bind_text(sql->row, i + 1, text, -1, SQLITE_STATIC));
        } else if (types[i] == 'u') {
            sqlite3_bind_int64(sql->row, i + 1, (int64_t)va_arg(arguments, uint64_t));
        } else if (types[i] == 'l') {
            sqlite3_bind_int64(sql->row, i + 1, va_arg(arguments, int64_t));
        } else {
            sqlite3_bind_int(sql->row, i + 1, va_arg(arguments, int));
        }
    }
    va_end(arguments);
    return bz_sql_next_row(sql);
}

bool bz_sql_next_row(bz_sql *sql)
{
    if (sql->failure) {
        return false;
    }
    int result = sqlite3_step(sql->row);
    bz_sql_check(sql, result);
    sql->column = 0;
    return result == SQLITE_ROW;
}

int64_t bz_sql_integer(bz_sql *sql)
{
    return sqlite3_column_int64(sql->row, sql->column++);
}

uint64_t bz_sql_unsigned(bz_sql *sql)
{
    return (uint64_t)bz_sql_integer(sql);
}

const char *bz_sql_text(bz_sql *sql)
{
    return (const char *)sqlite3_column_text(sql->row, sql->column++);
}

const char *bz_sql_copy(bz_sql *sql, GStringChunk *strings)
{
    const char *text = bz_sql_text(sql);
    return text ? g_string_chunk_insert(strings, text) : NULL;
}

void bz_sql_rollback(bz_sql *sql)
{
    finish_statement(sql);
    sql->failure = SQLITE_OK;
    if (!sqlite3_get_autocommit(sql->connection)) {
        bz_sql_script(sql, "ROLLBACK");
    }
}

bizid_status bz_sql_status(const bz_sql *sql, const char *path, bizid_error *error)
{
    switch (sql->failure) {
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
                       "cannot write the store %s: this user needs write permission for the file, "
                       "its -wal and -shm files, and their directory",
                       path);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        return bz_fail(error, BIZID_FAILED,
                       "cannot use the store %s: %s (%s); check its permissions and the disk", path,
                       sqlite3_errstr(sql->failure), g_strerror(sql->failure_errno));
    case SQLITE_NOMEM:
    case SQLITE_TOOBIG:
        return bz_fail(error, BIZID_FAILED, "cannot use the store %s: %s", path,
                       sqlite3_errstr(sql->failure));
    default:
        return bz_fail(error, BIZID_FAILED,
                       "%s is corrupt, or is not a bizid store (%s); check the path, or restore a "
                       "backup and run \"bizid recover\"",
                       path, sqlite3_errstr(sql->failure));
    }
}
