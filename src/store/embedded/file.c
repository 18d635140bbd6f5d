#include "store/embedded/file.h"

#include "base/error.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    APPLICATION_ID = 0x627a6964, /* "bzid" */
    PAGE_BYTES = 1024,           /* each reservation appends a whole page to the log */
    SHARED_MODE = 0666,          /* less the umask */
    ID_BYTES = 16
};

/* Keys and entries have row ids, so that their long notes are appended and only an index splits. */
static const char schema[] =
    "CREATE TABLE store (id TEXT NOT NULL, secret TEXT NOT NULL, initialised INTEGER NOT NULL);"
    "CREATE TABLE state (unsynced_boot TEXT, hot_mark INTEGER, crashes INTEGER NOT NULL,"
    " crashed_at_ms INTEGER NOT NULL, stopped INTEGER NOT NULL, halts INTEGER NOT NULL,"
    " successor TEXT);"
    "INSERT INTO state VALUES (NULL, 0, 0, 0, 0, 0, NULL);"
    "CREATE TABLE catalog (position INTEGER PRIMARY KEY, entry TEXT NOT NULL);"
    "CREATE TABLE counters (shard INTEGER, name TEXT, families TEXT NOT NULL, period INTEGER,"
    " next INTEGER, ceiling INTEGER, crashes INTEGER, gapless INTEGER, ledger_first INTEGER,"
    " block_first INTEGER, block_end INTEGER, ends_at_ms INTEGER, keep_days INTEGER,"
    " used_at_ms INTEGER, created_at_ms INTEGER, created_next INTEGER, skips TEXT,"
    " prune_at_ms INTEGER, PRIMARY KEY (shard, name)) WITHOUT ROWID;"
    "CREATE INDEX counters_to_prune ON counters (prune_at_ms) WHERE prune_at_ms > 0;"
    "CREATE TABLE marks (kind INTEGER, shard INTEGER, name TEXT, period INTEGER, next INTEGER,"
    " PRIMARY KEY (kind, shard, name)) WITHOUT ROWID;"
    "CREATE TABLE keys (shard INTEGER, name TEXT, first INTEGER, ends_at_ms INTEGER,"
    " note TEXT NOT NULL, PRIMARY KEY (shard, name));"
    "CREATE INDEX keys_to_prune ON keys (ends_at_ms) WHERE ends_at_ms > 0;"
    "CREATE TABLE entries (shard INTEGER, name TEXT, serial INTEGER, note TEXT NOT NULL,"
    " void_note TEXT, PRIMARY KEY (shard, name, serial));";

static bizid_status fail_from_errno(const char *action, const char *path, bizid_error *error)
{
    return bz_fail(error, BIZID_FAILED,
                   "cannot %s the store %s: %s; its directory must exist, have room, and be "
                   "writable by this user",
                   action, path, g_strerror(errno));
}

bizid_status bz_file_open_lock(const char *path, int *lock, bizid_error *error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s is a directory; name a file, such as store.db inside it",
                       path);
    }
    /* Every name of a store must lead to one lock. */
    g_autofree char *target = realpath(path, NULL);
    if (target && !g_file_test(target, G_FILE_TEST_IS_REGULAR)) {
        return bz_fail(error, BIZID_FAILED, "the store %s is not a regular file; check the path",
                       path);
    }
    g_autofree char *lock_path = g_strconcat(target ? target : path, "-lock", NULL);
    *lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, SHARED_MODE);
    return *lock < 0 ? fail_from_errno("open", path, error) : BIZID_OK;
}

static char *random_text(size_t size)
{
    uint8_t bytes[BZ_SECRET_SIZE];
    return RAND_bytes(bytes, (int)size) == 1 ? g_base64_encode(bytes, size) : NULL;
}

static bizid_status write_new_store(const char *draft, const char *path, bizid_error *error)
{
    g_autofree char *id = random_text(ID_BYTES);
    g_autofree char *secret = random_text(BZ_SECRET_SIZE);
    if (!id || !secret) {
        return bz_fail(error, BIZID_FAILED, "cannot create %s: OpenSSL has no random bytes", path);
    }
    g_autofree char *header = g_strdup_printf(
        "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
        "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
        PAGE_BYTES, APPLICATION_ID, BZ_FORMAT_VERSION);
    bz_sql sql;
    bz_sql_open(&sql, draft);
    bz_sql_script(&sql, header);
    bz_sql_script(&sql, schema);
    bz_sql_run(&sql, "INSERT INTO store VALUES (?, ?, 0)", "ss", id, secret);
    bz_sql_script(&sql, "COMMIT; PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL");
    bizid_status status = bz_sql_status(&sql, path, error);
    bz_sql_close(&sql);
    return status;
}

static bool sync_directory_of(const char *path)
{
    g_autofree char *name = g_path_get_dirname(path);
    int directory = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        return false;
    }
    bool synced = fsync(directory) == 0 || errno == EINVAL; /* some file systems have no need */
    close(directory);
    return synced;
}

/* The file appears whole or not at all, so anything less at `path` is damage, never a new store. */
static bizid_status create(const char *path, bizid_error *error)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    if (g_file_test(log, G_FILE_TEST_EXISTS)) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s is missing, but its log %s is there; put the store back, or "
                       "delete the log to start again from the first number",
                       path, log);
    }
    g_autofree char *draft = g_strconcat(path, "-XXXXXX", NULL);
    int file = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, SHARED_MODE);
    if (file < 0) {
        return fail_from_errno("create", path, error);
    }
    bizid_status status = write_new_store(draft, path, error);
    if (status == BIZID_OK &&
        (fsync(file) != 0 || rename(draft, path) != 0 || !sync_directory_of(path))) {
        status = fail_from_errno("create", path, error);
    }
    close(file);
    unlink(draft);
    return status;
}

/* SQLite would take an empty file for a new database, and read a page cut short as zeros. */
static bizid_status check_size(const char *path, bizid_error *error)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        return fail_from_errno("open", path, error);
    }
    if (file.st_size == 0) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s is an empty file; if it ever issued numbers, restore a backup "
                       "and run \"bizid recover\", and otherwise delete it",
                       path);
    }
    return file.st_size % PAGE_BYTES == 0
               ? BIZID_OK
               : bz_sql_status(&(bz_sql){.failure = SQLITE_NOTADB}, path, error);
}

static bizid_status check_format(bz_sql *sql, const char *path, bizid_error *error)
{
    int64_t application = bz_sql_run(sql, "PRAGMA application_id", "") ? bz_sql_integer(sql) : 0;
    int64_t version = bz_sql_run(sql, "PRAGMA user_version", "") ? bz_sql_integer(sql) : 0;
    BZ_TRY(bz_sql_status(sql, path, error));
    if (application != APPLICATION_ID) {
        return bz_fail(error, BIZID_FAILED,
                       "%s is another program's database, not a bizid store; name another file",
                       path);
    }
    if (version > BZ_FORMAT_VERSION) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s has format version %" G_GINT64_FORMAT
                       ", newer than the %d that this bizid reads; upgrade bizid",
                       path, version, BZ_FORMAT_VERSION);
    }
    return BIZID_OK;
}

/* A process that died inside its sync left a commit that opening has just brought to light. */
static void sync_inherited_log(bz_sql *sql)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 size = 0;
    sqlite3_file_control(sql->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log && log->pMethods && log->pMethods->xFileSize(log, &size) == SQLITE_OK && size > 0) {
        bz_sql_check(sql, log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
    }
}

static bizid_status configure(bz_sql *sql, const char *path, uint32_t timeout_ms,
                              bizid_error *error)
{
    BZ_TRY(bz_sql_status(sql, path, error));
    sqlite3_busy_timeout(sql->connection, (int)MIN(timeout_ms, (uint32_t)G_MAXINT));
    BZ_TRY(check_format(sql, path, error));
    /* A backup made by VACUUM INTO is no longer in WAL mode. */
    bz_sql_script(sql, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 33554432;"
                       "PRAGMA cache_size = -4096; PRAGMA synchronous = FULL");
    sync_inherited_log(sql);
    return bz_sql_status(sql, path, error);
}

bizid_status bz_file_open(bz_sql *sql, const char *path, uint32_t timeout_ms, bizid_error *error)
{
    struct stat file;
    if (lstat(path, &file) != 0 && errno == ENOENT) {
        BZ_TRY(create(path, error));
    }
    BZ_TRY(check_size(path, error));
    bz_sql_open(sql, path);
    bizid_status status = configure(sql, path, timeout_ms, error);
    if (status != BIZID_OK) {
        bz_sql_close(sql);
    }
    return status;
}

bizid_status bz_file_check_in_place(bz_sql *sql, const char *path, bizid_error *error)
{
    int moved = 0;
    sqlite3_file_control(sql->connection, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s was deleted or replaced while in use; stop all that use it, "
                       "put it back or restore a backup, and run \"bizid recover\"",
                       path);
    }
    return BIZID_OK;
}
