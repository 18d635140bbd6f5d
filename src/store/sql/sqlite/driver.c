/* People move, link, delete and restore files while programs have them open. So every transaction
 * begins from the path: it locks the file that is there now, and checks that before it reads it. */
#include "store/sql/sqlite/driver.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"
#include "store/sql/engine.h"
#include "store/sql/sqlite/commit.h"
#include "store/sql/sqlite/create.h"
#include "store/sql/sqlite/inspect.h"
#include "store/sql/sqlite/journal.h"
#include "store/sql/sqlite/lock.h"
#include "store/sql/sqlite/receipt.h"
#include "store/sql/transaction.h"
#include "store/upgrade/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { JOURNAL_KIND_AT = 18, WRITE_AHEAD_LOG = 2, VERSION_AT = 60, APPLICATION_AT = 68 };

typedef struct file_driver {
    bz_sqlite db;
    bz_sql_driver operations;
    bz_store *store;
    char *path;
    char *real_path; /* of the open file, which is where its journal goes */
    int file;        /* for the locks; -1 while it is closed */
    struct stat opened;
    bool has_turn;
    bool keeps_turn;
    int changes_before; /* the transaction */
    /* Held inside SQLite, whose own mutexes a child must find free, and to open or close `file`.
     * It is never held while waiting for another process. */
    bz_fork_lock fork_lock;
} file_driver;

/* ---- Opening ---- */

/* A child shares its parent's locks through this descriptor. Unlocking would take them from the
 * parent, and keeping it would keep them after the parent died. */
static void close_descriptor(void *context)
{
    file_driver *self = context;
    if (self->file >= 0) {
        close(self->file);
    }
    self->file = -1;
}

static void release_turn(file_driver *self)
{
    if (self->has_turn) {
        bz_file_lock_release(self->file, BZ_LOCK_TURN);
        self->has_turn = false;
    }
}

static void close_file(file_driver *self)
{
    release_turn(self);
    bz_fork_lock_take(&self->fork_lock);
    bz_sqlite_close(&self->db);
    close_descriptor(self);
    g_clear_pointer(&self->real_path, free);
    bz_fork_lock_release(&self->fork_lock);
}

static bizid_status open_file(file_driver *self, bizid_error *error)
{
    const char *path = self->path;
    struct stat found;
    if (lstat(path, &found) != 0 && errno == ENOENT) {
        g_autofree char *directory = g_path_get_dirname(path);
        return stat(directory, &found) == 0 ? BIZID_NOT_FOUND
                                            : bz_fail_on_file("open", path, error);
    }
    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode)) {
        return bz_fail(error, BIZID_FAILED, "the store %s is %s", path,
                       S_ISDIR(found.st_mode)
                           ? "a directory; name a file, such as store.db inside it"
                           : "not a regular file; check the path");
    }
    self->real_path = realpath(path, NULL);
    if (!self->real_path) {
        return bz_fail_on_file("open", path, error);
    }
    bz_fork_lock_take(&self->fork_lock);
    self->file = open(self->real_path, O_RDWR | O_CLOEXEC);
    bool opened = self->file >= 0 && fstat(self->file, &self->opened) == 0;
    bizid_status status = opened ? BIZID_OK : bz_fail_on_file("open", path, error);
    bz_fork_lock_release(&self->fork_lock);
    return status;
}

static bool is_open_file(const file_driver *self, const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && found.st_ino == self->opened.st_ino &&
           found.st_dev == self->opened.st_dev;
}

/* BIZID_NOT_READY, here and below, means that the path must be opened afresh. */
static bizid_status check_in_place(const file_driver *self)
{
    bool linked = strcmp(self->path, self->real_path) != 0;
    return is_open_file(self, self->path) && (!linked || is_open_file(self, self->real_path))
               ? BIZID_OK
               : BIZID_NOT_READY;
}

/* ---- Checking ---- */

/* A journal is found by the file's name. Under two names, a crash leaves it where the other name
 * does not look. */
static bizid_status check_one_name(const file_driver *self, bizid_error *error)
{
    struct statx found = {0}; /* an old sandbox may refuse to say */
    statx(self->file, "", AT_EMPTY_PATH, STATX_NLINK, &found);
    if (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s is mounted as a single file, so its journal would be left "
                       "outside the mount; mount its directory instead",
                       self->path);
    }
    struct stat file;
    if (fstat(self->file, &file) == 0 && file.st_nlink > 1) {
        return bz_fail(
            error, BIZID_FAILED,
            "the store %s has a hard link, and a crash under one name would damage it "
            "under the other; remove the link, and use a symbolic link or mount its directory",
            self->path);
    }
    return BIZID_OK;
}

/* SQLite would take an empty file for a new database, and read a page cut short as zeros. */
static bizid_status read_header(const file_driver *self, uint8_t *header, bizid_error *error)
{
    enum { SMALLEST_PAGE = 512 };
    struct stat file;
    ssize_t size = pread(self->file, header, BZ_SQLITE_HEADER_SIZE, 0);
    if (size < 0 || fstat(self->file, &file) != 0) {
        return bz_fail_on_file("read", self->path, error);
    }
    if (size == 0) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s is an empty file; if it ever issued numbers, restore a backup "
                       "and run \"bizid recover\", and otherwise delete it",
                       self->path);
    }
    if (file.st_size % SMALLEST_PAGE != 0 ||
        memcmp(header, "SQLite format 3", sizeof "SQLite format 3") != 0) {
        return bz_sqlite_status(&(bz_sqlite){.failure = SQLITE_NOTADB}, self->path, error);
    }
    if (bz_header_number(header, APPLICATION_AT) != BZ_APPLICATION_ID) {
        return bz_fail(error, BIZID_FAILED,
                       "%s is another program's database, not a bizid store; name another file",
                       self->path);
    }
    uint32_t version = bz_header_number(header, VERSION_AT);
    if (version > BZ_FORMAT_VERSION) {
        return bz_fail(error, BIZID_FAILED,
                       "the store %s has format version %u, newer than the %d that this bizid "
                       "reads; upgrade bizid",
                       self->path, version, BZ_FORMAT_VERSION);
    }
    return BIZID_OK;
}

/* Some database tools switch every file that they open to a write-ahead log. */
static bizid_status leave_log_mode(const file_driver *self, bizid_error *error)
{
    g_auto(bz_sqlite) db = {0};
    bz_sqlite_open(&db, self->real_path, NULL);
    bz_sqlite_script(&db, "PRAGMA journal_mode = DELETE");
    return bz_sqlite_status(&db, self->path, error);
}

/* A file that needs converting is converted with SQLite's own locks. Being next in line keeps
 * other processes from doing so too. */
static bizid_status check_format(file_driver *self, int64_t deadline, bizid_error *error)
{
    uint8_t header[BZ_SQLITE_HEADER_SIZE];
    BZ_TRY(check_in_place(self));
    BZ_TRY(check_one_name(self, error));
    BZ_TRY(read_header(self, header, error));
    bool is_old = bz_header_number(header, VERSION_AT) < BZ_FORMAT_VERSION;
    if (!is_old && header[JOURNAL_KIND_AT] != WRITE_AHEAD_LOG) {
        return BIZID_OK;
    }
    BZ_TRY(bz_set_aside_stale_journal(self->store, self->real_path, self->file, error));
    bz_fork_lock_take(&self->fork_lock);
    bizid_status status = is_old ? bz_upgrade_file(self->store, self->real_path, deadline, error)
                                 : leave_log_mode(self, error);
    bz_fork_lock_release(&self->fork_lock);
    return status == BIZID_OK ? BIZID_NOT_READY : status;
}

/* ---- Locking ---- */

static bizid_status take_lock(const file_driver *self, bz_file_lock lock, int64_t deadline,
                              bizid_error *error)
{
    if (bz_file_lock_take(self->file, lock, deadline)) {
        return BIZID_OK;
    }
    return errno == ETIMEDOUT ? bz_sql_fail_locked(self->store, error)
                              : bz_fail(error, BIZID_FAILED,
                                        "cannot lock the store %s: %s; keep it on a local disk",
                                        self->path, g_strerror(errno));
}

static bizid_status take_turn(file_driver *self, int64_t deadline, bizid_error *error)
{
    BZ_TRY(take_lock(self, BZ_LOCK_NEXT_IN_LINE, deadline, error));
    bizid_status status = check_format(self, deadline, error);
    status = status == BIZID_OK ? take_lock(self, BZ_LOCK_TURN, deadline, error) : status;
    self->has_turn = status == BIZID_OK;
    bz_file_lock_release(self->file, BZ_LOCK_NEXT_IN_LINE);
    return status;
}

/* With the locks held. The file may have been replaced or overwritten during the wait for them. */
static bizid_status check_file(file_driver *self, bizid_error *error)
{
    uint8_t header[BZ_SQLITE_HEADER_SIZE];
    BZ_TRY(check_in_place(self));
    BZ_TRY(read_header(self, header, error));
    if (bz_header_number(header, VERSION_AT) != BZ_FORMAT_VERSION ||
        header[JOURNAL_KIND_AT] == WRITE_AHEAD_LOG) {
        return BIZID_NOT_READY;
    }
    BZ_TRY(bz_set_aside_log(self->store, self->real_path, error));
    return bz_set_aside_stale_journal(self->store, self->real_path, self->file, error);
}

static bizid_status lock_file(file_driver *self, int64_t deadline, bizid_error *error)
{
    BZ_TRY(self->file < 0 ? open_file(self, error) : BIZID_OK);
    BZ_TRY(self->has_turn ? BIZID_OK : take_turn(self, deadline, error));
    BZ_TRY(take_lock(self, BZ_LOCK_PAGES, deadline, error));
    bizid_status status = check_file(self, error);
    if (status != BIZID_OK) {
        bz_file_lock_release(self->file, BZ_LOCK_PAGES);
    }
    return status;
}

static void keep_lock(bz_sql *sql, bool keep)
{
    file_driver *self = (file_driver *)sql;
    self->keeps_turn = keep;
    if (!keep) {
        release_turn(self);
    }
}

/* ---- Transactions ---- */

static bizid_status end_transaction(bz_sql *sql, bool commit, bizid_error *error)
{
    file_driver *self = (file_driver *)sql;
    bz_sqlite *db = &self->db;
    if (commit && !sql->damaged && sqlite3_total_changes(db->connection) != self->changes_before) {
        bz_sqlite_commit(db);
    }
    bizid_status status = bz_sqlite_status(db, self->path, error);
    bz_sqlite_roll_back(db);
    if (status != BIZID_OK) {
        bz_sqlite_close(db); /* nothing that it has cached is to be trusted */
    }
    bz_fork_lock_release(&self->fork_lock);
    bz_file_lock_release(self->file, BZ_LOCK_PAGES);
    if (!self->keeps_turn) {
        release_turn(self);
    }
    return status;
}

static bizid_status begin_transaction(bz_sql *sql, bool create, int64_t deadline,
                                      bizid_error *error)
{
    file_driver *self = (file_driver *)sql;
    bz_sqlite *db = &self->db;
    if (create) {
        int64_t now_ms = bz_now_ms(&self->store->options);
        bz_fork_lock_take(&self->fork_lock);
        bizid_status created =
            bz_file_create(self->path, bz_sql_store_of(self->store)->wanted_id, now_ms, error);
        bz_fork_lock_release(&self->fork_lock);
        BZ_TRY(created);
    }
    for (bizid_status status; (status = lock_file(self, deadline, error)) != BIZID_OK;) {
        /* A burst whose file has gone has lost its lock with it, and must not go on in another. */
        bool in_burst = self->keeps_turn;
        close_file(self);
        if (status == BIZID_NOT_FOUND ? create : status == BIZID_NOT_READY && in_burst) {
            return bz_fail(error, BIZID_UNAVAILABLE,
                           "the store %s was just moved or replaced; try again", self->path);
        }
        if (status != BIZID_NOT_READY) {
            return status;
        }
    }
    bz_fork_lock_take(&self->fork_lock);
    if (!db->connection) {
        bz_sqlite_open(db, self->real_path, "unix-none");
        bz_sqlite_configure(db);
    }
    self->changes_before = db->connection ? sqlite3_total_changes(db->connection) : 0;
    bz_sqlite_begin(db);
    /* SQLite opened the path, which may have just become another file than the locked one. */
    if (!db->failure && check_in_place(self) != BIZID_OK) {
        db->failure = SQLITE_READONLY;
    }
    return db->failure || sql->damaged ? end_transaction(sql, false, error) : BIZID_OK;
}

static void close_driver(bz_sql *sql)
{
    file_driver *self = (file_driver *)sql;
    close_file(self);
    bz_fork_lock_destroy(&self->fork_lock);
    g_free(self->path);
    g_free(self);
}

bz_store *bz_file_store_new(const char *address, const char *wanted_id,
                            const bizid_options *options, const bz_listener *listener,
                            bz_store_memory *memory)
{
    file_driver *self = g_new0(file_driver, 1);
    /* Absolute, so that neither a later chdir() nor a name such as ":memory:" changes the store. */
    g_autofree char *here = g_path_is_absolute(address) ? g_strdup("/") : g_get_current_dir();
    self->path = g_build_filename(here, address, NULL);
    self->file = -1;
    self->fork_lock = (bz_fork_lock){.in_child = close_descriptor, .context = self};
    bz_fork_lock_init(&self->fork_lock);

    self->operations = bz_sqlite_statements;
    self->operations.begin = begin_transaction;
    self->operations.end = end_transaction;
    self->operations.keep_lock = keep_lock;
    self->operations.save_receipt = bz_file_save_receipt;
    self->operations.load_receipt = bz_file_load_receipt;
    self->operations.examine = bz_file_examine;
    self->operations.close = close_driver;
    self->db.sql.driver = &self->operations;

    bz_store base = {.kind = "embedded",
                     .address = g_utf8_make_valid(self->path, -1),
                     .options = *options,
                     .listener = *listener};
    bz_store *store = bz_sql_store_new(base, &self->db.sql, wanted_id, memory);
    self->store = store;
    return store;
}
