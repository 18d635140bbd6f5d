/* Joined writes to SQLite's log, as another connection sees them. */
#include "store/embedded/log_writes.h"
#include "store/embedded/sql.h"
#include "support/backend.h"

static void open_beside(const backend *self, bz_sql *sql)
{
    bz_sql_open(sql, self->store->address);
    /* So small that a transaction spills its pages into the log, reads them, and rewrites them. */
    bz_sql_script(sql, "PRAGMA cache_size = 5; PRAGMA synchronous = NORMAL;"
                       "CREATE TABLE IF NOT EXISTS t (k INTEGER PRIMARY KEY, v, padding)");
}

static void assert_sum(bz_sql *sql, int64_t sum)
{
    assert_true(bz_sql_run(sql, "SELECT total(v) FROM t", ""));
    assert_int_equal(bz_sql_integer(sql), sum);
    assert_true(bz_sql_run(sql, "PRAGMA integrity_check", ""));
    assert_string_equal(bz_sql_text(sql), "ok");
    bz_sql_rollback(sql);
}

static void add_to_rows(bz_sql *sql, GRand *random, int count)
{
    for (int i = 0; i < count; i++) {
        bz_sql_run(sql,
                   "INSERT INTO t VALUES (?, 1, zeroblob(300)) ON CONFLICT DO UPDATE SET v = v + 1",
                   "i", g_rand_int_range(random, 0, 2000));
    }
}

static void each_commit_is_whole_at_once_and_each_rollback_leaves_nothing(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    bz_sql both[2];
    open_beside(*state, &both[0]);
    open_beside(*state, &both[1]);
    int64_t sum = 0;
    for (int round = 0; round < 120; round++) {
        bz_sql *writer = &both[round % 2];
        bz_sql_script(writer, round % 3 ? "PRAGMA cache_size = 5" : "PRAGMA cache_size = 5000");
        bz_sql_run(writer, "BEGIN IMMEDIATE", "");
        bz_log_writes writes;
        bz_log_writes_begin(&writes, writer->connection);
        bz_sql_run(writer, "SAVEPOINT undone", "");
        add_to_rows(writer, random, round % 5 ? 0 : 20);
        bz_sql_run(writer, "ROLLBACK TO undone", "");
        int count = 1 << g_rand_int_range(random, 0, 10);
        add_to_rows(writer, random, count);
        if (g_rand_int_range(random, 0, 4) > 0) {
            bz_sql_run(writer, "COMMIT", "");
            sum += count;
        }
        assert_int_equal(writer->failure, SQLITE_OK);
        bz_sql_rollback(writer);
        assert_sum(&both[1 - round % 2], sum);
        bz_log_writes_end(&writes);
    }
    bz_sql_close(&both[0]);
    bz_sql_close(&both[1]);
}

static const sqlite3_io_methods *disk;

static int refuse_long_writes(sqlite3_file *log, const void *bytes, int size, sqlite3_int64 offset)
{
    return size > 4096 ? SQLITE_FULL : disk->xWrite(log, bytes, size, offset);
}

static void a_joined_write_that_fails_fails_the_commit(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    bz_sql sql;
    open_beside(*state, &sql);
    bz_sql_script(&sql, "PRAGMA cache_size = 5000; BEGIN IMMEDIATE");
    sqlite3_file *log = NULL;
    sqlite3_file_control(sql.connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    disk = log->pMethods;
    sqlite3_io_methods nearly_full = *disk;
    nearly_full.xWrite = refuse_long_writes;
    log->pMethods = &nearly_full;

    bz_log_writes writes;
    bz_log_writes_begin(&writes, sql.connection);
    add_to_rows(&sql, random, 50);
    bz_sql_run(&sql, "COMMIT", "");
    assert_int_equal(sql.failure, SQLITE_FULL);
    bz_sql_rollback(&sql);
    bz_log_writes_end(&writes);
    assert_sum(&sql, 0);
    bz_sql_close(&sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BACKEND_TEST(each_commit_is_whole_at_once_and_each_rollback_leaves_nothing),
        BACKEND_TEST(a_joined_write_that_fails_fails_the_commit),
    };
    backend_kind = SITE_FILE;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
