/* What only the embedded store can suffer: killed processes, power cuts, forks and bad files. */
#include "support/backend.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- A disk that keeps, as FILE.synced, what each file held when it was last synced ---- */

static sqlite3_vfs *real_disk;
static const sqlite3_io_methods *real_methods[2]; /* of the database, and of its log */
static sqlite3_io_methods watched_methods[2];
static int syncs;
static bool disk_is_full;

static void copy_file(const char *from, const char *to)
{
    /* Another program reads it, since closing a descriptor here would drop SQLite's locks. */
    const char *command[] = {"cp", from, to, NULL};
    pid_t child = 0;
    int status = 0;
    assert_int_equal(posix_spawnp(&child, "cp", NULL, NULL, (char **)command, environ), 0);
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static const char **name_of(sqlite3_file *file)
{
    return (const char **)((char *)file + real_disk->szOsFile);
}

static int sync_file(sqlite3_file *file, G_GNUC_UNUSED int flags)
{
    g_autofree char *copy = g_strconcat(*name_of(file), ".synced", NULL);
    copy_file(*name_of(file), copy);
    syncs++;
    return SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 at)
{
    const sqlite3_io_methods *real = real_methods[g_str_has_suffix(*name_of(file), "-wal")];
    return disk_is_full ? SQLITE_FULL : real->xWrite(file, bytes, size, at);
}

static int open_file(G_GNUC_UNUSED sqlite3_vfs *disk, const char *name, sqlite3_file *file,
                     int flags, int *granted)
{
    int result = real_disk->xOpen(real_disk, name, file, flags, granted);
    if (result == SQLITE_OK && flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) {
        int which = (flags & SQLITE_OPEN_WAL) != 0;
        real_methods[which] = file->pMethods;
        watched_methods[which] = *file->pMethods;
        watched_methods[which].xSync = sync_file;
        watched_methods[which].xWrite = write_file;
        file->pMethods = &watched_methods[which];
        *name_of(file) = name;
    }
    return result;
}

static void watch_the_disk(void)
{
    static sqlite3_vfs disk;
    real_disk = sqlite3_vfs_find(NULL);
    disk = *real_disk;
    disk.zName = "watched";
    disk.szOsFile += sizeof(const char *);
    disk.xOpen = open_file;
    sqlite3_vfs_register(&disk, true);
}

static void run_sql(const char *path, const char *script)
{
    sqlite3 *connection = NULL;
    sqlite3_open(path, &connection);
    assert_int_equal(sqlite3_exec(connection, script, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

/* The store as the next boot would find it if the power went now. */
static backend *after_power_cut(const backend *self)
{
    site *place = site_new(SITE_FILE);
    for (const char *const *suffix = (const char *const[]){"", "-wal", NULL}; *suffix; suffix++) {
        g_autofree char *live = g_strconcat(self->place->address, *suffix, NULL);
        g_autofree char *synced = g_strconcat(live, ".synced", NULL);
        g_autofree char *found = g_strconcat(place->address, *suffix, NULL);
        if (g_file_test(live, G_FILE_TEST_EXISTS) && g_file_test(synced, G_FILE_TEST_EXISTS)) {
            copy_file(synced, found);
        }
    }
    run_sql(place->address, "UPDATE state SET unsynced_boot = 'old' WHERE unsynced_boot NOT NULL");
    return backend_open(place);
}

static void discard(void *self)
{
    backend_tear_down(&self);
}

static uint64_t next_after_power_cut(const backend *self, const char *name)
{
    backend *rebooted = after_power_cut(self);
    uint64_t next = backend_take(rebooted, backend_counter(name), 1);
    discard(rebooted);
    return next;
}

/* Closing and opening again puts the new file itself on the watched disk. */
static int set_up(void **state)
{
    backend_set_up(state);
    site *place = ((backend *)*state)->place;
    backend_close(*state);
    *state = backend_open(place);
    return 0;
}

static bool keep_skips(void *text, const bz_record *record)
{
    g_string_assign(text, record->skips ? record->skips : "");
    return true;
}

static void a_power_cut_jumps_to_the_ceiling(void **state)
{
    bz_counter counter = backend_counter("A#");
    backend_take(*state, counter, 1);
    int syncs_before = syncs;
    for (int i = 0; i < 50; i++) {
        backend_take(*state, counter, 1);
    }
    assert_int_equal(syncs, syncs_before);

    backend *rebooted = after_power_cut(*state);
    assert_int_equal(backend_get(rebooted, counter).next, 1002);
    assert_int_equal(backend_take(rebooted, counter, 1), 1002);
    assert_int_equal(backend_take(rebooted, counter, 1), 1003);
    g_autoptr(GString) skips = g_string_new("");
    BACKEND_MUST(rebooted, get, &counter, keep_skips, skips);
    assert_non_null(strstr(skips->str, "\"first\":\"2\",\"end\":\"1002\""));
    assert_true(next_after_power_cut(rebooted, "A#") > 1003);
    discard(rebooted);
}

static void no_power_cut_repeats_a_number(void **state)
{
    const char *const names[] = {"A#", "B#", "C#"};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    backend *self = *state;
    for (int step = 0; step < 40; step++) {
        const char *name = names[g_rand_int_range(random, 0, 3)];
        uint64_t count = (uint64_t)g_rand_int_range(random, 1, 500);
        self->place->options.one_shot = g_rand_boolean(random);
        backend *passer_by = g_rand_int_range(random, 0, 3) ? NULL : backend_open(self->place);
        uint64_t end =
            backend_take(passer_by ? passer_by : self, backend_counter(name), count) + count;
        if (passer_by) {
            backend_close(passer_by);
        }
        assert_true(next_after_power_cut(self, name) >= end);
    }
}

static void a_clean_close_skips_nothing(void **state)
{
    backend *self = *state;
    for (uint64_t round = 0; round < 2; round++) {
        self->place->options.one_shot = round;
        backend *user = backend_open(self->place);
        backend_take(user, backend_counter("A#"), 1);
        backend_take(user, backend_counter("A#"), 1);
        backend_close(user);
        assert_int_equal(next_after_power_cut(self, "A#"), 3 + 2 * round);
    }
}

static void a_ledger_survives_a_power_cut_whole(void **state)
{
    bz_reservation asked = {
        .counter = backend_counter("G#"), .purpose = BZ_FOR_LEDGER, .count = 1, .details = "n"};
    backend_take(*state, backend_counter("A#"), 1);
    asked.key = "0a";
    backend_reserve(*state, asked);
    asked.key = "0b";
    backend_reserve(*state, asked);
    backend *rebooted = after_power_cut(*state);
    asked.key = "0c";
    assert_int_equal(backend_reserve(rebooted, asked).first, 3);
    g_autoptr(GString) entries = g_string_new("");
    BACKEND_MUST(rebooted, entries, 3, "G#", 1, 9, backend_describe, entries);
    assert_string_equal(entries->str, "G# 1 n -;G# 2 n -;G# 3 n -;");
    discard(rebooted);
}

static void a_killed_process_skips_nothing(void **state)
{
    backend *self = *state;
    for (uint64_t round = 0; round < 3; round++) {
        pid_t child = fork();
        if (child == 0) {
            backend *own = backend_open(self->place);
            for (int i = 0; i < 9; i++) {
                backend_take(own, backend_counter("A#"), 1);
            }
            raise(SIGKILL);
        }
        waitpid(child, NULL, 0);
        assert_int_equal(backend_take(self, backend_counter("A#"), 1), 10 * round + 10);
    }
}

static void losing_the_hot_counters_is_a_crash(void **state)
{
    backend *self = *state;
    pid_t child = fork();
    if (child == 0) {
        backend *own = backend_open(self->place);
        for (int i = 0; i < 9; i++) {
            backend_take(own, backend_counter("A#"), 1);
        }
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    g_autofree char *hot = g_strconcat(self->place->address, "-hot", NULL);
    assert_int_equal(unlink(hot), 0);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1002);
}

/* Enough counters to share slots, through two handles, with every way of reading or writing one. */
/* Sixteen in a row have one hash, and so are too many for the slots that it leads to. */
static char *crowded_name(int index)
{
    const char *alike[] = {"b0", "aQ"};
    assert_int_equal(g_str_hash(alike[0]), g_str_hash(alike[1]));
    return g_strdup_printf("%s%s%s%s%d#", alike[index & 1], alike[index >> 1 & 1],
                           alike[index >> 2 & 1], alike[index >> 3 & 1], index >> 4);
}

static void hot_counters_count_like_any_other(G_GNUC_UNUSED void **state)
{
    enum { COUNTERS = 160, STEPS = 12000 };
    uint64_t taken[COUNTERS] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    site *place = site_new(SITE_FILE);
    sqlite3_vfs_register(real_disk, true);
    backend *users[] = {backend_open(place), backend_open(place)};
    for (int step = 0; step < STEPS; step++) {
        int index = g_rand_int_range(random, 0, step % 2 ? COUNTERS : 5);
        g_autofree char *name = crowded_name(index);
        bz_reservation asked = {.counter = backend_counter(name), .count = 1};
        backend **user = &users[g_rand_boolean(random)];
        int action = g_rand_int_range(random, 0, 200);
        if (action == 0) {
            backend_close(*user);
            *user = backend_open(place);
        } else if (action < 5) {
            bz_record raised = backend_record(&asked.counter, (taken[index] += 7) + 1);
            BACKEND_MUST(*user, put, BZ_PUT_RAISE, &raised, 1, NULL);
        } else if (action < 20 && taken[index] > 0) {
            assert_int_equal(backend_get(*user, asked.counter).next, taken[index] + 1);
        } else if (action < 40) {
            bz_reservation both[] = {asked, asked};
            both[1].purpose = BZ_FOR_BLOCK;
            both[0].least = both[1].least = 1;
            backend_reserve_all(*user, both, 2);
            assert_int_equal(both[0].first, ++taken[index]);
            assert_int_equal(both[1].first, ++taken[index]);
        } else if (action < 60) {
            g_autofree char *rival = crowded_name(index ^ 1);
            bz_reservation three[] = {asked, asked, asked};
            g_autofree char *key = g_strdup_printf("%x", step);
            three[0].key = key; /* so that one transaction serves them all */
            three[1].counter.name = rival;
            backend_reserve_all(*user, three, 3);
            assert_int_equal(three[0].first, ++taken[index]);
            assert_int_equal(three[1].first, ++taken[index ^ 1]);
            assert_int_equal(three[2].first, ++taken[index]);
        } else {
            assert_int_equal(backend_reserve(*user, asked).first, ++taken[index]);
        }
    }
    backend_close(users[0]);
    backend_close(users[1]);
    sqlite3_vfs_register(sqlite3_vfs_find("watched"), true);
    site_free(place);
}

/* A child that only believed it had SQLite's locks would go on in a log that its parent deleted. */
static void a_child_outlives_its_parents_close(void **state)
{
    backend *self = *state;
    backend *parent = backend_open(self->place);
    backend_take(parent, backend_counter("A#"), 1);
    pid_t child = fork();
    if (child == 0) {
        backend *own = backend_open(self->place);
        backend_take(own, backend_counter("A#"), 1);
        raise(SIGSTOP);
        backend_take(own, backend_counter("A#"), 1);
        raise(SIGKILL);
    }
    waitpid(child, NULL, WUNTRACED);
    backend_close(parent);
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 4);
}

static void assert_refused(backend *self, bizid_status status, const char *cause)
{
    bz_reservation asked = {.counter = backend_counter("A#"), .count = 1};
    assert_int_equal(backend_reserve(self, asked).status, status);
    if (!strstr(self->error.message, cause) || !strstr(self->error.message, self->place->address)) {
        fail_msg("\"%s\" should name the store and say \"%s\"", self->error.message, cause);
    }
}

static void a_held_lock_times_out(void **state)
{
    backend *self = *state;
    g_autofree char *path = g_strconcat(self->place->address, "-lock", NULL);
    int lock = open(path, O_RDONLY);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    self->place->options.timeout_ms = 20;
    assert_refused(self, BIZID_UNAVAILABLE, "locked");
    close(lock);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1);
}

static void a_full_disk_uses_nothing(void **state)
{
    backend *self = *state;
    backend_take(self, backend_counter("A#"), 1);
    disk_is_full = true;
    assert_refused(self, BIZID_FAILED, "disk is full");
    disk_is_full = false;
    bz_shards stopped = 0;
    assert_int_equal(BACKEND_CALL(self, health, &stopped), BIZID_FAILED);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 2);
    BACKEND_MUST(self, health, &stopped);
}

static void damaged_files_are_refused(void **state)
{
    backend *self = *state;
    const char *path = self->place->address;
    g_autofree char *whole = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(path, &whole, &size, NULL));
    const gsize cuts[] = {size - 1, size - 1024, 1024, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        g_file_set_contents(path, whole, (gssize)cuts[i], NULL);
        assert_refused(self, BIZID_FAILED, "corrupt");
    }
    g_file_set_contents(path, "", 0, NULL);
    assert_refused(self, BIZID_FAILED, "empty");
    run_sql(path, "CREATE TABLE orders (id)");
    assert_refused(self, BIZID_FAILED, "another program");
    g_file_set_contents(path, whole, (gssize)size, NULL);
    run_sql(path, "PRAGMA user_version = 2");
    assert_refused(self, BIZID_FAILED, "upgrade");
    memset(whole + size / 2, 0, size - size / 2);
    g_file_set_contents(path, whole, (gssize)size, NULL);
    assert_refused(self, BIZID_FAILED, "corrupt");
}

static void a_deleted_store_does_not_start_again_beside_its_user(void **state)
{
    backend *self = *state;
    backend_take(self, backend_counter("A#"), 1);
    unlink(self->place->address);
    backend *newcomer = backend_open(self->place);
    assert_refused(newcomer, BIZID_FAILED, "missing");
    backend_close(newcomer);
    bz_reservation asked = {.counter = backend_counter("B#"), .count = 1};
    assert_int_equal(backend_reserve(self, asked).status, BIZID_STOPPED);
}

static void first_use_creates_the_file_where_it_can(G_GNUC_UNUSED void **state)
{
    site *place = site_new(SITE_FILE);
    backend *self = backend_open(place);
    mode_t mask = umask(002);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1);
    umask(mask);
    struct stat file;
    assert_int_equal(stat(place->address, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0664);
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, backend_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_power_cut_jumps_to_the_ceiling),
        TEST(no_power_cut_repeats_a_number),
        TEST(a_clean_close_skips_nothing),
        TEST(a_ledger_survives_a_power_cut_whole),
        TEST(a_killed_process_skips_nothing),
        TEST(losing_the_hot_counters_is_a_crash),
        cmocka_unit_test(hot_counters_count_like_any_other),
        TEST(a_child_outlives_its_parents_close),
        TEST(a_held_lock_times_out),
        TEST(a_full_disk_uses_nothing),
        TEST(damaged_files_are_refused),
        TEST(a_deleted_store_does_not_start_again_beside_its_user),
        cmocka_unit_test(first_use_creates_the_file_where_it_can),
    };
    watch_the_disk();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
