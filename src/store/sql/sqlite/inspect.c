#include "store/sql/sqlite/inspect.h"

#include "base/error.h"
#include "store/sql/burst.h"
#include "store/sql/sqlite/create.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LITTLE_ROOM = 1 << 20 };

#define NEXT_ROWS(table)                                                                           \
    "SELECT max(rowid) FROM (SELECT rowid FROM " table " WHERE rowid > ? ORDER BY 1 LIMIT 2000)"

static const char *const WALKS[] = {NEXT_ROWS("bizid_catalog"), NEXT_ROWS("bizid_counters"),
                                    NEXT_ROWS("bizid_groups"), NEXT_ROWS("bizid_requests"),
                                    NEXT_ROWS("bizid_entries")};

typedef struct walk {
    size_t table;
    int64_t after;
    bool found; /* the store */
} walk;

static bizid_status read_next_rows(bz_sql_store *store, void *context, bizid_error *error)
{
    walk *at = context;
    bool row = bz_sql_run(store->sql, WALKS[at->table], "l", at->after);
    int64_t last = row ? bz_sql_integer(store->sql) : 0;
    at->table += last <= MAX(at->after, 0);
    at->after = last <= MAX(at->after, 0) ? -1 : last;
    at->found = true;
    return bz_sql_check_running(store, error);
}

/* SQLite's own check would hold the lock for as long as it takes to read the whole file. */
static void examine_tables(bz_store *store, json_t *findings)
{
    walk at = {.after = -1};
    bizid_error problem;
    do {
        at.found = false;
        if (bz_sql_transact(store, BZ_SKIP_WORK, read_next_rows, &at, &problem) != BIZID_OK) {
            bz_add_finding(findings, "problem", "state", problem.message, NULL);
            return;
        }
    } while (at.found && at.table < G_N_ELEMENTS(WALKS));
    bz_add_finding(findings, "ok", "state",
                   at.found ? "Every table of the store can be read, and it is not stopped."
                            : "There is no store at this path yet. Its first use will create one.",
                   NULL);
}

static const char IN_MEMORY[] =
    "The store is on a file system in memory, so a reboot erases it and "
    "numbers would start again.";
static const char IN_A_LAYER[] =
    "The store is in an overlay file system, such as a container's own "
    "layer. Replacing the container erases it, and numbers would start again.";
static const char REMOTE[] =
    "The store is on a network or FUSE file system, whose locks and syncs may "
    "not hold, so two processes could issue the same number.";

static const char *risk_of(unsigned long file_system)
{
    enum { VIRTUALBOX = 0x786F4256, LUSTRE = 0x0BD00BD0, AUFS = 0x61756673 };
    switch (file_system) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
        return IN_MEMORY;
    case OVERLAYFS_SUPER_MAGIC:
    case AUFS:
        return IN_A_LAYER;
    case NFS_SUPER_MAGIC:
    case SMB_SUPER_MAGIC:
    case CIFS_SUPER_MAGIC:
    case SMB2_SUPER_MAGIC:
    case V9FS_MAGIC:
    case CEPH_SUPER_MAGIC:
    case AFS_SUPER_MAGIC:
    case FUSE_SUPER_MAGIC:
    case VIRTUALBOX:
    case LUSTRE:
        return REMOTE;
    default:
        return NULL;
    }
}

static void examine_disk(const char *path, json_t *findings)
{
    g_autofree char *directory = g_path_get_dirname(path);
    struct statfs disk;
    bool known = statfs(path, &disk) == 0 || statfs(directory, &disk) == 0;
    const char *risk = known ? risk_of((uint32_t)disk.f_type) : NULL;
    if (risk) {
        bz_add_finding(
            findings, "problem", risk == REMOTE ? "sharing" : "persistence", risk,
            "Move it to a local disk or a mounted volume, or to Redis, with \"bizid copy\".");
    } else {
        bz_add_finding(findings, "ok", "persistence",
                       "Every number is on disk before it is issued. A kill or a power cut repeats "
                       "none, and skips at most 100 of a busy counter.",
                       NULL);
    }
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *beside = g_path_get_dirname(real_path ? real_path : path);
    if (eaccess(beside, W_OK) != 0) {
        bz_add_finding(findings, "problem", "directory",
                       "This user cannot write the store's directory, where each commit keeps its "
                       "journal, and so cannot issue.",
                       "Give the user write permission there.");
    } else if (known && disk.f_blocks > 0 && disk.f_bavail * (uint64_t)disk.f_bsize < LITTLE_ROOM) {
        bz_add_finding(
            findings, "problem", "directory",
            "The store's disk has less than 1 MiB free, and nothing can be issued once it is full.",
            "Free some space.");
    }
    struct stat file;
    if (stat(path, &file) == 0 && bz_private_mode(file.st_mode) != (file.st_mode & ACCESSPERMS)) {
        bz_add_finding(findings, "warning", "access",
                       "Users who may not write the store can read it, and so can learn its secret "
                       "or hold its lock.",
                       "Take their access away with chmod.");
    }
}

bizid_status bz_file_examine(bz_store *store, json_t *findings, G_GNUC_UNUSED bizid_error *error)
{
    examine_tables(store, findings);
    examine_disk(store->address, findings);
    bz_add_finding(findings, "ok", "backup",
                   "The store is one file on one host. Only a process that has it open can tell "
                   "that it has been restored from a backup.",
                   "After a restore, run \"bizid recover\" before issuing.");
    return BIZID_OK;
}
