#include "store/redis/safety/memory.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const bz_memory EMPTY = {.signature = "bizid memory 1\n"};

char *bz_memory_directory(const char *state_dir, const bz_address *address, uint64_t id)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, address->location, -1);
    return id ? g_strdup_printf("%s/redis/%.16s-%" G_GINT64_MODIFIER "x", state_dir, digest, id)
              : g_strdup_printf("%s/redis/%.16s", state_dir, digest);
}

static bizid_status cannot(const char *verb, const char *directory, bizid_error *error)
{
    return bz_fail(error, BIZID_FAILED,
                   "cannot %s this host's memory of the store in %s: %s; mend that, or set "
                   "XDG_STATE_HOME to a directory that lasts",
                   verb, directory, g_strerror(errno));
}

static bizid_status damaged(const char *directory, bizid_error *error)
{
    return bz_fail(error, BIZID_FAILED,
                   "this host's memory of the store in %s is corrupt, or from a newer bizid; if "
                   "Redis has not been wiped or restored, delete that directory",
                   directory);
}

static bizid_status read_memory(int lock, const char *directory, bz_memory *memory,
                                bizid_error *error)
{
    *memory = EMPTY;
    int file = openat(lock, "memory", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return errno == ENOENT ? BIZID_OK : cannot("read", directory, error);
    }
    bool whole = read(file, memory, sizeof *memory) == sizeof *memory;
    close(file);
    return whole && memcmp(memory->signature, EMPTY.signature, sizeof EMPTY.signature) == 0
               ? BIZID_OK
               : damaged(directory, error);
}

static bizid_status write_at(int lock, const char *directory, const char *name, const void *bytes,
                             size_t size, uint64_t offset, bizid_error *error)
{
    int file = openat(lock, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    errno = file < 0 ? errno : ENOSPC;
    bool written = file >= 0 && pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
    bizid_status status = written ? BIZID_OK : cannot("write", directory, error);
    if (file >= 0) {
        close(file);
    }
    return status;
}

/* Made whole, then changed in place: a sync for each command would cost more than the command. */
static bizid_status write_memory(int lock, const char *directory, const bz_memory *memory,
                                 bool is_new, bizid_error *error)
{
    if (!is_new) {
        return write_at(lock, directory, "memory", memory, sizeof *memory, 0, error);
    }
    g_autofree char *path = g_build_filename(directory, "memory", NULL);
    return g_file_set_contents_full(path, (const char *)memory, sizeof *memory,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL)
               ? BIZID_OK
               : cannot("write", directory, error);
}

/* A child of a fork may share the descriptor, so closing alone would not unlock it. */
static void unlock(const int *lock)
{
    if (*lock >= 0) {
        flock(*lock, LOCK_UN);
        close(*lock);
    }
}

#define AUTO_UNLOCK __attribute__((cleanup(unlock)))

static bizid_status lock_and_read(const char *directory, bool writing, int *lock, bz_memory *memory,
                                  bizid_error *error)
{
    *memory = EMPTY;
    *lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0 && errno == ENOENT) {
        if (!writing) {
            return BIZID_OK;
        }
        if (g_mkdir_with_parents(directory, 0700) == 0) {
            *lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        }
    }
    if (*lock < 0 || TEMP_FAILURE_RETRY(flock(*lock, writing ? LOCK_EX : LOCK_SH)) != 0) {
        return cannot(writing ? "write" : "read", directory, error);
    }
    return read_memory(*lock, directory, memory, error);
}

bizid_status bz_memory_load(const char *directory, bz_memory *memory, bizid_error *error)
{
    AUTO_UNLOCK int lock = -1;
    return lock_and_read(directory, false, &lock, memory, error);
}

/* Confirmed counts only rise from replication id to replication id, but a crash can take a plain
 * count back. */
static void merge_shard(bz_seen *stored, const bz_seen *mine, const bz_seen *before)
{
    if (mine->recovered != stored->recovered) {
        *stored = mine->recovered > stored->recovered ? *mine : *stored;
        return;
    }
    if (mine->repl_id == stored->repl_id) {
        stored->count = MAX(stored->count, mine->count);
        stored->visited = MAX(stored->visited, mine->visited);
    } else if (mine->repl_id != before->repl_id) {
        stored->repl_id = mine->repl_id;
        stored->count = mine->count;
        stored->visited = mine->visited;
    }
    if (mine->repl_id == stored->repl_id) {
        stored->generation = mine->generation;
    }
    if (mine->confirmed_count > stored->confirmed_count) {
        stored->confirmed_repl_id = mine->confirmed_repl_id;
        stored->confirmed_count = mine->confirmed_count;
    }
}

/* Whether the files are about the same store, or may now be. */
static bool claim(bz_memory *stored, const bz_memory *memory, const bz_memory *before)
{
    if (stored->identity.id != memory->identity.id &&
        (stored->identity.id == 0 || memory->identity.id != before->identity.id)) {
        *stored = EMPTY;
        stored->identity = memory->identity;
    }
    return stored->identity.id == memory->identity.id;
}

bizid_status bz_memory_save(const char *directory, const bz_memory *memory, const bz_memory *before,
                            bizid_error *error)
{
    AUTO_UNLOCK int lock = -1;
    bz_memory stored;
    BZ_TRY(lock_and_read(directory, true, &lock, &stored, error));
    bool is_new = stored.identity.id == 0;
    if (!claim(&stored, memory, before)) {
        return BIZID_OK;
    }
    stored.checked_ms = MAX(stored.checked_ms, memory->checked_ms);
    stored.looked_ms =
        memory->looked_ms != before->looked_ms ? memory->looked_ms : stored.looked_ms;
    stored.machine = stored.machine ? stored.machine : memory->machine;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        /* Processes that both found no memory have signed with different names. */
        bz_seen mine = memory->shards[shard];
        mine.visited = stored.machine == memory->machine ? mine.visited : 0;
        merge_shard(&stored.shards[shard], &mine, &before->shards[shard]);
    }
    return write_memory(lock, directory, &stored, is_new, error);
}

bizid_status bz_memory_save_catalog(const char *directory, const bz_memory *memory, size_t since,
                                    const char *const *entries, size_t count, bizid_error *error)
{
    AUTO_UNLOCK int lock = -1;
    bz_memory stored;
    BZ_TRY(lock_and_read(directory, true, &lock, &stored, error));
    uint64_t recovered = memory->shards[BZ_CATALOG].recovered;
    if (recovered > stored.catalog_recovered && since == 0) {
        stored.catalog_recovered = recovered;
        stored.catalog_length = stored.catalog_bytes = 0;
    }
    if (stored.identity.id != memory->identity.id || recovered != stored.catalog_recovered ||
        since > stored.catalog_length || since + count <= stored.catalog_length) {
        return BIZID_OK;
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t index = stored.catalog_length - since; index < count; index++) {
        g_string_append_printf(lines, "%s\n", entries[index]);
    }
    BZ_TRY(
        write_at(lock, directory, "catalog", lines->str, lines->len, stored.catalog_bytes, error));
    stored.catalog_length = since + count;
    stored.catalog_bytes += lines->len;
    return write_memory(lock, directory, &stored, false, error);
}

bizid_status bz_memory_load_catalog(const char *directory, GPtrArray *entries, bizid_error *error)
{
    AUTO_UNLOCK int lock = -1;
    bz_memory stored;
    BZ_TRY(lock_and_read(directory, false, &lock, &stored, error));
    if (stored.catalog_length == 0) {
        return BIZID_OK;
    }
    g_autofree char *path = g_build_filename(directory, "catalog", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL)) {
        return damaged(directory, error);
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (g_strv_length(lines) <= stored.catalog_length) {
        return damaged(directory, error);
    }
    for (size_t index = 0; index < stored.catalog_length; index++) {
        g_ptr_array_add(entries, g_strdup(lines[index]));
    }
    return BIZID_OK;
}
