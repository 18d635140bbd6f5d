/* What only the file store can suffer: power cuts, a failing disk, bursts and bad files. Kills,
 * moves and mounts are in tests/e2e/test_file_*.py. */
#include "support/backend.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- A disk that knows what has been synced, and that can fail any one call ---- */

static sqlite3_vfs real_disk;
static sqlite3_io_methods real_methods;
static sqlite3_io_methods watched_methods;
static _Atomic int commits;
static _Atomic int calls_until_failure;
static char *synced_copy; /* if not NULL, where the store is copied whenever a commit is durable */

static bool fails(void)
{
    return calls_until_failure > 0 && --calls_until_failure == 0;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 at)
{
    return fails() ? SQLITE_FULL : real_methods.xWrite(file, bytes, size, at);
}

static int sync_file(sqlite3_file *file, int flags)
{
    return fails() ? SQLITE_IOERR_FSYNC : real_methods.xSync(file, flags);
}

static int open_file(sqlite3_vfs *disk, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    int result = real_disk.xOpen(disk, name, file, flags, granted);
    if (result == SQLITE_OK) {
        real_methods = watched_methods = *file->pMethods;
        watched_methods.xSync = sync_file;
        watched_methods.xWrite = write_file;
        file->pMethods = &watched_methods;
    }
    return result;
}

static void copy_file(const char *from, const char *to)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(from, &bytes, &size, NULL));
    g_assert_true(
        g_file_set_contents_full(to, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* Deleting the journal commits, but a power cut undoes that unless the directory is synced too. */
static int delete_file(sqlite3_vfs *disk, const char *name, int sync_directory)
{
    commits++;
    if (synced_copy && sync_directory) {
        g_autofree char *store = g_strndup(name, strlen(name) - strlen("-journal"));
        copy_file(store, synced_copy);
    }
    return real_disk.xDelete(disk, name, sync_directory);
}

static void watch_the_disk(void)
{
    sqlite3_vfs *disk = sqlite3_vfs_find("unix-none");
    real_disk = *disk;
    disk->xOpen = open_file;
    disk->xDelete = delete_file;
}

static void run_sql(const char *path, const char *script)
{
    sqlite3 *connection = NULL;
    sqlite3_open(path, &connection);
    assert_int_equal(sqlite3_exec(connection, script, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static bz_reservation in_ledger(const char *key)
{
    return (bz_reservation){.counter = backend_counter("G#"),
                            .purpose = BZ_FOR_LEDGER,
                            .count = 1,
                            .key = key,
                            .details = "n"};
}

static void a_power_cut_repeats_nothing_and_skips_at_most_a_burst(void **state)
{
    const char *const names[] = {"A#", "B#"};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    site *rebooted = site_new(SITE_FILE);
    g_autofree char *copy = synced_copy = g_strconcat(rebooted->address, ".synced", NULL);
    for (int step = 0; step < 40; step++) {
        bz_counter_spec counter = backend_counter(names[g_rand_boolean(random)]);
        for (int calls = g_rand_int_range(random, 1, 150); calls > 0; calls--) {
            backend_take(*state, counter, 1);
        }
        backend_get(*state, counter); /* so that no thread is writing the copy */
        uint64_t last = backend_take(*state, counter, 1);
        copy_file(copy, rebooted->address);
        backend *after = backend_open(rebooted);
        assert_in_range(backend_take(after, counter, 1), last + 1, last + 101);
        backend_close(after);
    }
    backend_get(*state, backend_counter("A#"));
    synced_copy = NULL;
    site_free(rebooted);
}

static void busy_callers_share_commits_and_skip_nothing(void **state)
{
    enum { CALLS = 3000 };
    backend *users[] = {*state, backend_open(((backend *)*state)->place)};
    bz_counter_spec counter = backend_counter("A#");
    counter.end = CALLS + 1;
    commits = 0;
    for (uint64_t serial = 1; serial <= CALLS; serial++) {
        assert_int_equal(backend_take(users[serial / 777 % 2], counter, 1), serial);
        if (serial % 1000 == 0) {
            assert_int_equal(backend_get(users[0], counter).next, serial + 1);
        }
    }
    assert_int_equal(backend_try_one(users[0], counter), BIZID_EXHAUSTED);
    assert_in_range(commits, CALLS / 101, CALLS / 2);
    backend_close(users[1]);
}

static void a_one_shot_process_commits_each_call(void **state)
{
    site *place = ((backend *)*state)->place;
    place->options.one_shot = true;
    backend *user = backend_open(place);
    commits = 0;
    for (int i = 0; i < 20; i++) {
        backend_take(user, backend_counter("A#"), 1);
    }
    assert_int_equal(commits, 20);
    backend_close(user);
}

static void a_commit_that_fails_at_any_call_uses_nothing(void **state)
{
    backend *self = *state;
    uint64_t issued = 0;
    for (int failing = 1;; failing++) {
        g_autofree char *key = g_strdup_printf("%x", failing);
        calls_until_failure = failing;
        bizid_status status = backend_reserve(self, in_ledger(key)).status;
        if (calls_until_failure > 0) {
            calls_until_failure = 0;
            assert_int_equal(status, BIZID_OK);
            assert_true(failing > 10);
            return;
        }
        assert_int_equal(status, BIZID_FAILED);
        assert_non_null(strstr(self->error.message, "disk"));
        assert_int_equal(BACKEND_CALL(self, health, &(unsigned){0}), BIZID_FAILED);
        bz_reservation again = backend_reserve(self, in_ledger(key));
        assert_null(again.earlier_details);
        assert_int_equal(again.first, ++issued);
        BACKEND_MUST(self, health, &(unsigned){0});
    }
}

static void assert_refused(backend *self, bizid_status status, const char *cause)
{
    assert_int_equal(backend_try_one(self, backend_counter("A#")), status);
    if (!strstr(self->error.message, cause) || !strstr(self->error.message, self->place->address)) {
        fail_msg("\"%s\" should name the store and say \"%s\"", self->error.message, cause);
    }
}

static void another_programs_transaction_times_out(void **state)
{
    backend *self = *state;
    const char *const holds[] = {"BEGIN IMMEDIATE", "BEGIN; SELECT * FROM bizid_store"};
    for (uint64_t i = 0; i < G_N_ELEMENTS(holds); i++) {
        sqlite3 *other = NULL;
        sqlite3_open(self->place->address, &other);
        assert_int_equal(sqlite3_exec(other, holds[i], NULL, NULL, NULL), SQLITE_OK);
        self->place->options.timeout_ms = 20;
        assert_refused(self, BIZID_UNAVAILABLE, "locked");
        sqlite3_close(other);
        self->place->options.timeout_ms = 30000;
        assert_int_equal(backend_take(self, backend_counter("A#"), 1), i + 1);
        backend_get(self, backend_counter("A#"));
    }
}

static void a_file_that_a_tool_switched_to_a_log_is_switched_back(void **state)
{
    backend *self = *state;
    run_sql(self->place->address, "PRAGMA journal_mode = WAL");
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1);
    g_autofree char *log = g_strconcat(self->place->address, "-wal", NULL);
    assert_false(g_file_test(log, G_FILE_TEST_EXISTS));
}

static void damaged_files_are_refused(void **state)
{
    backend *self = *state;
    const char *path = self->place->address;
    g_autofree char *whole = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(path, &whole, &size, NULL));
    const gsize cuts[] = {size - 1, size / 2, 1024, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        g_file_set_contents(path, whole, (gssize)cuts[i], NULL);
        assert_refused(self, BIZID_FAILED, "damaged");
    }
    g_file_set_contents(path, "", 0, NULL);
    assert_refused(self, BIZID_FAILED, "empty");
    run_sql(path, "CREATE TABLE orders (id)");
    assert_refused(self, BIZID_FAILED, "another program");
    g_file_set_contents(path, whole, (gssize)size, NULL);
    run_sql(path, "PRAGMA user_version = 3");
    assert_refused(self, BIZID_FAILED, "upgrade");
    memset(whole + size / 4, 0, size - size / 4);
    g_file_set_contents(path, whole, (gssize)size, NULL);
    assert_refused(self, BIZID_FAILED, "damaged");
}

static void first_use_creates_the_file_where_it_can(G_GNUC_UNUSED void **state)
{
    site *place = site_new(SITE_FILE);
    backend *self = backend_open(place);
    assert_true(backend_get(self, backend_counter("A#")).is_new);
    assert_false(g_file_test(place->address, G_FILE_TEST_EXISTS));
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1);
    assert_int_equal(BACKEND_CALL(self, init, false, NULL), BIZID_CONFLICT);
    backend_close(self);

    const char *const unfit[][2] = {{"", "is a directory"}, {"absent/store.db", "must exist"}};
    for (size_t i = 0; i < G_N_ELEMENTS(unfit); i++) {
        g_free(place->address);
        place->address = g_build_filename(place->directory, unfit[i][0], NULL);
        self = backend_open(place);
        assert_refused(self, BIZID_FAILED, unfit[i][1]);
        backend_close(self);
    }
    site_free(place);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BACKEND_TEST(a_power_cut_repeats_nothing_and_skips_at_most_a_burst),
        BACKEND_TEST(busy_callers_share_commits_and_skip_nothing),
        BACKEND_TEST(a_one_shot_process_commits_each_call),
        BACKEND_TEST(a_commit_that_fails_at_any_call_uses_nothing),
        BACKEND_TEST(another_programs_transaction_times_out),
        BACKEND_TEST(a_file_that_a_tool_switched_to_a_log_is_switched_back),
        BACKEND_TEST(damaged_files_are_refused),
        cmocka_unit_test(first_use_creates_the_file_where_it_can),
    };
    watch_the_disk();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
