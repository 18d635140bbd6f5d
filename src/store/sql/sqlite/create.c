#include "store/sql/sqlite/create.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, ID_BYTES = 12 };

/* bizid_commits must be the first table, and so the second page: see commit.c and journal.c. */
static const char schema[] =
    "CREATE TABLE bizid_commits (count INTEGER NOT NULL, nonce TEXT NOT NULL);"
    "INSERT INTO bizid_commits VALUES (0, hex(randomblob(4)));"
    "CREATE TABLE bizid_store (id TEXT NOT NULL, secret TEXT NOT NULL, initialised INTEGER,"
    " epoch INTEGER, halted INTEGER, copy_unfinished INTEGER, successor TEXT,"
    " prune_wall_ms INTEGER, prune_seen_ms INTEGER, sweeping INTEGER);"
    "CREATE TABLE bizid_catalog (line INTEGER PRIMARY KEY, entry TEXT NOT NULL);"
    "CREATE TABLE bizid_counters (name TEXT PRIMARY KEY, group_ids TEXT NOT NULL, period INTEGER,"
    " last_serial INTEGER, gapless INTEGER, ledger_after INTEGER, blocks_after INTEGER,"
    " blocks_last INTEGER, ends_at_ms INTEGER, keep_days INTEGER, used_on_day INTEGER,"
    " created_at_ms INTEGER, created_after INTEGER, skips TEXT, prune_at_ms INTEGER,"
    " listed_under TEXT NOT NULL);"
    "CREATE INDEX bizid_counters_by_group ON bizid_counters (listed_under, name);"
    "CREATE INDEX bizid_counters_to_prune ON bizid_counters (prune_at_ms) WHERE prune_at_ms > 0;"
    "CREATE TABLE bizid_groups (name TEXT, pruned_through INTEGER, floor_through INTEGER,"
    " floor_after INTEGER, floor_set_at_ms INTEGER, PRIMARY KEY (name, floor_through));"
    "CREATE TABLE bizid_requests (digest TEXT PRIMARY KEY, placement INTEGER, first_serial INTEGER,"
    " expires_at_ms INTEGER, details TEXT NOT NULL);"
    "CREATE INDEX bizid_requests_to_prune ON bizid_requests (expires_at_ms)"
    " WHERE expires_at_ms > 0;"
    "CREATE TABLE bizid_entries (counter TEXT, serial INTEGER, details TEXT NOT NULL,"
    " void_details TEXT, PRIMARY KEY (counter, serial));";

bizid_status bz_fail_on_file(const char *action, const char *path, bizid_error *error)
{
    return bz_fail(error, BIZID_FAILED,
                   "cannot %s the store %s: %s; its directory must exist and have room, and this "
                   "user must be able to write both",
                   action, path, g_strerror(errno));
}

mode_t bz_private_mode(mode_t mode)
{
    return (mode & S_IRWXU) | (mode & S_IWGRP ? mode & S_IRWXG : 0) |
           (mode & S_IWOTH ? mode & S_IRWXO : 0);
}

bool bz_sync_directory_of(const char *path)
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

void bz_draft_begin(bz_sqlite *db, const char *draft)
{
    g_autofree char *header = g_strdup_printf(
        "PRAGMA page_size = %d; PRAGMA auto_vacuum = NONE; PRAGMA journal_mode = OFF;"
        "PRAGMA synchronous = OFF; BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
        PAGE_BYTES, BZ_APPLICATION_ID, BZ_FORMAT_VERSION);
    bz_sqlite_open(db, draft, "unix-none");
    bz_sqlite_script(db, header);
    bz_sqlite_script(db, schema);
}

static bizid_status fill_draft(const char *draft, const char *path, const char *id, int64_t now_ms,
                               bizid_error *error)
{
    uint8_t random[ID_BYTES + BZ_SECRET_SIZE];
    if (RAND_bytes(random, sizeof random) != 1) {
        return bz_fail(error, BIZID_FAILED, "cannot create %s: OpenSSL has no random bytes", path);
    }
    char random_id[2 * ID_BYTES + 1];
    for (size_t i = 0; i < ID_BYTES; i++) {
        g_snprintf(random_id + 2 * i, 3, "%02x", random[i]);
    }
    g_autofree char *secret = g_base64_encode(random + ID_BYTES, BZ_SECRET_SIZE);
    g_auto(bz_sqlite) db = {0};
    bz_draft_begin(&db, draft);
    bz_sql_run(&db.sql, "INSERT INTO bizid_store VALUES (?, ?, 0, 0, 0, 0, NULL, ?, ?, 0)", "ssll",
               id ? id : random_id, secret, now_ms, now_ms);
    bz_sqlite_script(&db, "COMMIT");
    return bz_sqlite_status(&db, path, error);
}

/* Never over a store that another process has just made. Some file systems can only link. */
static bool publish_draft(const char *draft, const char *path)
{
    return renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && link(draft, path) == 0) || errno == EEXIST;
}

static bizid_status check_nothing_left(const char *path, const char *suffix, bizid_error *error)
{
    g_autofree char *leftover = g_strconcat(path, suffix, NULL);
    if (g_file_test(leftover, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s is missing, but %s is there; put the store back, or delete "
                       "that file to start again from the first number",
                       path, leftover);
    }
    return BIZID_OK;
}

bizid_status bz_file_create(const char *path, const char *id, int64_t now_ms, bizid_error *error)
{
    BZ_TRY(check_nothing_left(path, "-journal", error));
    BZ_TRY(check_nothing_left(path, "-wal", error));
    g_autofree char *draft = g_strconcat(path, "-XXXXXX", NULL);
    int file = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0660);
    struct stat made;
    if (file < 0) {
        return bz_fail_on_file("create", path, error);
    }
    bizid_status status =
        fstat(file, &made) == 0 && fchmod(file, bz_private_mode(made.st_mode)) == 0
            ? fill_draft(draft, path, id, now_ms, error)
            : bz_fail_on_file("create", path, error);
    if (status == BIZID_OK && (fsync(file) != 0 || !publish_draft(draft, path))) {
        status = bz_fail_on_file("create", path, error);
    }
    close(file);
    unlink(draft);
    return status != BIZID_OK || bz_sync_directory_of(path)
               ? status
               : bz_fail_on_file("create", path, error);
}
