/* Format 1 is an SQLite file with a write-ahead log (-wal, -shm), a lock file (-lock), and the
 * values of busy counters in shared memory (-hot). An older bizid may have it open, and while one
 * does, the file cannot leave that mode. So the store is copied to a new file:
 *
 * 1. With the old file's write lock held, everything is copied to a draft beside it.
 * 2. The old file is marked as retired, which every older bizid obeys.
 * 3. The draft is renamed over it. An older bizid that opens that refuses its version.
 *
 * Until the last step the old file is whole, so an upgrade that is cut short is simply done again.
 */
#include "store/upgrade/file.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/sql/sqlite/create.h"
#include "store/sql/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* An older bizid says that the store "was retired when it was copied to" this. */
#define SUCCESSOR "'format 2, which only a newer bizid can use'"

enum { FLOOR_MARK = 2 };

/* A format 1 store issues under a ceiling without syncing, and says so in `unsynced_boot` until it
 * is closed cleanly. Then only the ceiling can be trusted: -hot has later values, but nothing shows
 * that it has the last. A ceiling of 2^63 was stored as a negative number, and such a counter was
 * not written back from -hot even at a clean close. */
static void copy_counters(bz_sql *old, bz_sql *new, int64_t now_ms)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    for (bool row = bz_sql_run(
             old,
             "SELECT name, families, period, next, gapless, ledger_first, block_first, block_end,"
             " ends_at_ms, keep_days, used_at_ms, created_at_ms, created_next, skips,"
             " iif(unsynced_boot IS NOT NULL OR counters.crashes <> state.crashes"
             " OR ceiling < 0 AND hot_mark <> 0, ceiling, next)"
             " FROM counters, state WHERE families <> ''",
             "");
         row; row = bz_sql_next_row(old)) {
        bz_counter counter = {0};
        counter.name = bz_sql_text(old);
        counter.groups = bz_sql_text(old);
        counter.period = (int32_t)bz_sql_integer(old);
        counter.next = (uint64_t)bz_sql_integer(old);
        counter.gapless = bz_sql_integer(old) != 0;
        counter.ledger_first = (uint64_t)bz_sql_integer(old);
        counter.block_first = (uint64_t)bz_sql_integer(old);
        counter.block_end = (uint64_t)bz_sql_integer(old);
        counter.ends_at_ms = bz_sql_integer(old);
        counter.keep_days = (uint32_t)bz_sql_integer(old);
        counter.used_on_day = (int32_t)(bz_sql_integer(old) / BZ_DAY_MS);
        counter.created_at_ms = bz_sql_integer(old);
        counter.created_next = (uint64_t)bz_sql_integer(old);
        counter.skips = bz_sql_optional_text(old);
        uint64_t reached = (uint64_t)bz_sql_integer(old);
        if (reached > counter.next && counter.block_end) {
            counter.block_end = reached;
        }
        bz_counter_skip_to(&counter, reached, "upgrade of a store that was not closed", now_ms,
                           strings);
        bz_sql_save_counter(new, &counter, &(bz_counter){.is_new = true});
        g_string_chunk_clear(strings);
    }
}

/* Format 1 kept floors and pruning marks for each of 64 shards. Each now holds for all. */
static void copy_groups(bz_sql *old, bz_sql *new, int64_t now_ms)
{
    for (bool row =
             bz_sql_run(old, "SELECT name, kind = ?, period, next FROM marks", "i", FLOOR_MARK);
         row; row = bz_sql_next_row(old)) {
        bz_group group = bz_group_named(bz_sql_text(old));
        if (bz_sql_integer(old)) {
            group.floor_through = (int32_t)bz_sql_integer(old);
            group.floor = (uint64_t)bz_sql_integer(old);
            group.floor_set_at_ms = now_ms;
        } else {
            group.pruned_through = (int32_t)bz_sql_integer(old);
        }
        bz_sql_raise_group(new, &group);
    }
}

/* Runs `insert` for each row of `select`, whose columns are as `types` says: s text, l integer. */
static void copy_rows(bz_sql *old, bz_sql *new, const char *select, const char *types,
                      const char *insert)
{
    bz_sql_value values[10];
    for (bool row = bz_sql_run(old, select, ""); row; row = bz_sql_next_row(old)) {
        for (size_t i = 0; types[i]; i++) {
            values[i] = types[i] == 's'
                            ? (bz_sql_value){.is_text = true, .text = bz_sql_optional_text(old)}
                            : (bz_sql_value){.integer = bz_sql_integer(old)};
        }
        new->driver->run(new, insert, values, strlen(types));
    }
}

static bizid_status fill_draft(bz_sql *old, const char *draft, const char *path, int64_t now_ms,
                               bizid_error *error)
{
    g_auto(bz_sqlite) db = {0};
    bz_sql *new = &db.sql;
    bz_draft_begin(&db, draft);
    /* The counter "!copy" at 1 marked an unfinished copy. The pruning clock begins at the last use.
     */
    copy_rows(old, new,
              "SELECT id, secret, initialised, halts, stopped <> 0,"
              " stopped <> 0 AND EXISTS (SELECT 1 FROM counters WHERE name = '!copy' AND next = 1),"
              " nullif(successor, " SUCCESSOR
              "), (SELECT max(used_at_ms) FROM counters) FROM store, state",
              "ssllllsl",
              "INSERT INTO bizid_store VALUES (?, ?, ?, ?, ?, ?, ?, 0, nullif(?, 0), 0)");
    bz_sql_run(new,
               "UPDATE bizid_store SET prune_wall_ms = ?1, prune_seen_ms = "
               "min(coalesce(prune_seen_ms, ?1), ?1)",
               "l", now_ms);
    copy_rows(old, new, "SELECT position, entry FROM catalog", "ls",
              "INSERT INTO bizid_catalog VALUES (?, ?)");
    copy_rows(old, new, "SELECT name, shard, first, ends_at_ms, note FROM keys", "sllls",
              "INSERT INTO bizid_requests VALUES (?, ?, ?, ?, ?)");
    copy_rows(old, new, "SELECT name, serial, note, void_note FROM entries", "slss",
              "INSERT INTO bizid_entries VALUES (?, ?, ?, ?)");
    copy_counters(old, new, now_ms);
    copy_groups(old, new, now_ms);
    bz_sqlite_script(&db, "COMMIT");
    return bz_sqlite_status(&db, path, error);
}

/* The draft takes the old file's owner where this user may give it, and otherwise its group. */
static bizid_status write_draft(bz_sql *old, const char *draft, const char *path, int64_t now_ms,
                                bizid_error *error)
{
    struct stat was;
    unlink(draft);
    int file =
        stat(path, &was) == 0 ? open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file < 0) {
        return bz_fail_on_file("upgrade", path, error);
    }
    if (fchown(file, was.st_uid, was.st_gid) != 0) {
        G_GNUC_UNUSED int as_far_as_allowed = fchown(file, (uid_t)-1, was.st_gid);
    }
    bizid_status status = fill_draft(old, draft, path, now_ms, error);
    if (status == BIZID_OK &&
        (fchmod(file, bz_private_mode(was.st_mode)) != 0 || fsync(file) != 0)) {
        status = bz_fail_on_file("upgrade", path, error);
    }
    close(file);
    return status;
}

/* An older bizid serves busy counters from -hot without reading the store, for as long as the mark
 * at the start of that file stays. All that it could serve lies under the ceilings. */
static void void_hot_counters(const char *path)
{
    g_autofree char *hot = g_strconcat(path, "-hot", NULL);
    int file = open(hot, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file >= 0) {
        G_GNUC_UNUSED ssize_t at_best = pwrite(file, &(uint64_t){0}, sizeof(uint64_t), 0);
        close(file);
    }
}

static bizid_status copy_and_retire(const bz_store *store, const char *path, const char *draft,
                                    int64_t deadline, bizid_error *error)
{
    g_auto(bz_sqlite) old = {0};
    bz_sqlite_open(&old, path, NULL);
    BZ_TRY(bz_sqlite_status(&old, path, error));
    sqlite3_busy_timeout(old.connection,
                         (int)CLAMP((deadline - g_get_monotonic_time()) / 1000, 1, G_MAXINT));
    /* A log that was left beside a restored backup damages it, so none is merged before the check.
     */
    sqlite3_db_config(old.connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    bz_sqlite_script(&old, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
    if (bz_sql_run(&old.sql, "PRAGMA integrity_check(1)", "") &&
        !g_str_equal(bz_sql_text(&old.sql), "ok")) {
        old.sql.damaged = true;
    }
    BZ_TRY(bz_sqlite_status(&old, path, error));
    BZ_TRY(write_draft(&old.sql, draft, path, bz_now_ms(&store->options), error));
    BZ_TRY(bz_sqlite_status(&old, path, error));

    void_hot_counters(path);
    bz_sqlite_script(
        &old, "UPDATE state SET successor = coalesce(successor, " SUCCESSOR "), halts = halts + 1,"
              " crashes = crashes + (unsynced_boot IS NOT NULL), unsynced_boot = NULL; COMMIT");
    if (!old.failure) {
        sqlite3_busy_timeout(old.connection,
                             (int)MIN(store->options.timeout_ms, (uint32_t)G_MAXINT));
        bz_sqlite_check(&old, sqlite3_wal_checkpoint_v2(old.connection, NULL,
                                                        SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL));
    }
    return bz_sqlite_status(&old, path, error);
}

bizid_status bz_upgrade_file(const bz_store *store, const char *path, int64_t deadline,
                             bizid_error *error)
{
    g_autofree char *draft = g_strconcat(path, "-upgrade", NULL);
    bizid_status status = copy_and_retire(store, path, draft, deadline, error);
    static const char *const suffixes[] = {"-wal", "-shm", "-hot", "-lock"};
    for (size_t i = 0; status == BIZID_OK && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *neighbour = g_strconcat(path, suffixes[i], NULL);
        unlink(neighbour);
    }
    if (status == BIZID_OK && (rename(draft, path) != 0 || !bz_sync_directory_of(path))) {
        status = bz_fail_on_file("upgrade", path, error);
    }
    if (status != BIZID_OK) {
        unlink(draft);
        bz_error_prefix(error, "upgrading from format 1");
        return status;
    }
    bz_store_log(store, BIZID_LOG_INFO, "upgraded the store %s to format %d", path,
                 BZ_FORMAT_VERSION);
    return BIZID_OK;
}
