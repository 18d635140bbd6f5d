/* The embedded store as a whole: its life, its catalog, and stopping it. */
#include "store/embedded/embedded.h"

#include "base/error.h"
#include "store/embedded/operations.h"
#include "store/embedded/transaction.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

/* Any use creates the file, so a store is new until it is initialised or holds something. */
static bizid_status claim_new_store(bz_embedded *store, void *secret, bizid_error *error)
{
    if (store->state.successor ||
        bz_sql_run(&store->sql,
                   "SELECT 1 FROM store WHERE initialised OR EXISTS (SELECT 1 FROM catalog)"
                   " OR EXISTS (SELECT 1 FROM counters)",
                   "")) {
        return bz_fail(error, BIZID_CONFLICT,
                       "the store %s exists already, and needs no init; use it as it is",
                       store->base.address);
    }
    bz_sql_run(&store->sql, "UPDATE store SET initialised = 1, secret = coalesce(?, secret)", "s",
               secret);
    return BIZID_OK;
}

static bizid_status init(bz_store *store, G_GNUC_UNUSED bool fresh, const uint8_t *secret,
                         bizid_error *error)
{
    g_autofree char *text = secret ? g_base64_encode(secret, BZ_SECRET_SIZE) : NULL;
    return bz_transact(store, BZ_SYNCED, claim_new_store, text, error);
}

static void close_store(bz_store *base)
{
    bz_embedded *store = (bz_embedded *)base;
    bz_transactions_finish(store);
    g_free(store->path);
    g_free(base->address);
    g_free(store);
}

/* ---- The catalog ---- */

typedef struct catalog_read {
    size_t since;
    GPtrArray *entries;
    uint8_t *secret;
    bz_damage *damage; /* when assessing, which a retired store allows */
} catalog_read;

static void read_secret(bz_sql *sql, uint8_t secret[BZ_SECRET_SIZE])
{
    const char *text = bz_sql_run(sql, "SELECT secret FROM store", "") ? bz_sql_text(sql) : NULL;
    gsize size = 0;
    g_autofree uint8_t *bytes = text ? g_base64_decode(text, &size) : NULL;
    if (bytes && size == BZ_SECRET_SIZE) {
        memcpy(secret, bytes, size);
    } else {
        bz_sql_check(sql, SQLITE_CORRUPT);
    }
}

static bizid_status read_entries(bz_embedded *store, void *context, bizid_error *error)
{
    const catalog_read *read = context;
    bz_sql *sql = &store->sql;
    if (read->damage) {
        *read->damage =
            (bz_damage){.stopped = store->state.stopped, .retired = store->state.successor != NULL};
        g_strlcpy(read->damage->successor, read->damage->retired ? store->state.successor : "",
                  sizeof read->damage->successor);
    } else {
        BZ_TRY(bz_check_running(store, 0, error));
    }
    read_secret(sql, read->secret);
    for (bool row =
             bz_sql_run(sql, "SELECT entry FROM catalog WHERE position >= ? ORDER BY position", "u",
                        (uint64_t)read->since);
         row; row = bz_sql_next_row(sql)) {
        g_ptr_array_add(read->entries, g_strdup(bz_sql_text(sql)));
    }
    return BIZID_OK;
}

static bizid_status read_catalog(bz_store *store, size_t since, GPtrArray *entries,
                                 uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    catalog_read read = {since, entries, secret, NULL};
    return bz_transact(store, BZ_UNSYNCED, read_entries, &read, error);
}

typedef struct catalog_write {
    size_t length;
    const char *const *entries;
    size_t count;
} catalog_write;

static bizid_status write_entries(bz_embedded *store, void *context, bizid_error *error)
{
    const catalog_write *write = context;
    bz_sql *sql = &store->sql;
    BZ_TRY(bz_check_running(store, 0, error));
    if (bz_sql_run(sql, "SELECT coalesce(max(position) + 1, 0) FROM catalog", "") &&
        bz_sql_unsigned(sql) != write->length) {
        return bz_fail(error, BIZID_CONFLICT, "the series were changed meanwhile; try again");
    }
    for (size_t i = 0; i < write->count; i++) {
        bz_sql_run(sql, "INSERT INTO catalog VALUES (?, ?)", "us", (uint64_t)(write->length + i),
                   write->entries[i]);
    }
    return BIZID_OK;
}

static bizid_status append_catalog(bz_store *store, size_t length, const char *const *entries,
                                   size_t count, bizid_error *error)
{
    catalog_write write = {length, entries, count};
    return bz_transact(store, BZ_SYNCED, write_entries, &write, error);
}

/* ---- Stopping ---- */

static bizid_status assess(bz_store *store, bz_damage *damage, GPtrArray *catalog,
                           uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    catalog_read read = {0, catalog, secret, damage};
    return bz_transact(store, BZ_UNSYNCED, read_entries, &read, error);
}

/* Counting each change lets a process that never saw the stop know to drop its blocks. */
static void write_stop(bz_embedded *store)
{
    bz_embedded_state *state = &store->state;
    state->halts++;
    bz_hot_write_back(&store->hot, &store->sql);
    bz_sql_run(&store->sql, "UPDATE state SET stopped = ?, halts = ?, successor = ?", "uls",
               state->stopped, state->halts, state->successor);
}

typedef struct stop_change {
    bz_shards stop;
    bz_shards start;
} stop_change;

static bizid_status change_stopped(bz_embedded *store, void *context, bizid_error *error)
{
    const stop_change *change = context;
    BZ_TRY(bz_check_running(store, 0, error));
    store->state.stopped = (store->state.stopped | change->stop) & ~change->start;
    write_stop(store);
    return BIZID_OK;
}

static bizid_status halt(bz_store *store, bz_shards shards, bizid_error *error)
{
    return bz_transact(store, BZ_SYNCED, change_stopped, &(stop_change){.stop = shards}, error);
}

static bizid_status resume(bz_store *store, bz_shards shards,
                           G_GNUC_UNUSED const GPtrArray *catalog, bizid_error *error)
{
    return bz_transact(store, BZ_SYNCED, change_stopped, &(stop_change){.start = shards}, error);
}

static bizid_status name_successor(bz_embedded *store, void *successor,
                                   G_GNUC_UNUSED bizid_error *error)
{
    if (!store->state.successor) {
        store->state.successor = g_strdup(successor);
        write_stop(store);
    }
    return BIZID_OK;
}

static bizid_status retire(bz_store *store, const char *successor, bizid_error *error)
{
    return bz_transact(store, BZ_SYNCED, name_successor, (void *)successor, error);
}

/* ---- Health ---- */

static bool is_in_memory(unsigned long type)
{
    return type == TMPFS_MAGIC || type == RAMFS_MAGIC;
}

static bool is_remote(unsigned long type)
{
    return type == NFS_SUPER_MAGIC || type == SMB_SUPER_MAGIC || type == V9FS_MAGIC;
}

static void examine_disk(const bz_embedded *store, json_t *findings)
{
    struct statfs disk;
    unsigned long type = statfs(store->path, &disk) == 0 ? (unsigned long)disk.f_type : 0;
    if (is_in_memory(type)) {
        bz_add_finding(findings, "problem", "persistence",
                       "The store is on a file system in memory, so a reboot erases it and numbers "
                       "would start again.",
                       "Move it to a disk with \"bizid copy\".");
    } else if (is_remote(type)) {
        bz_add_finding(findings, "problem", "sharing",
                       "The store is on a network file system, where two hosts could issue the "
                       "same number.",
                       "Move it to a local disk, or to Redis, with \"bizid copy\".");
    } else {
        bz_add_finding(findings, "ok", "persistence",
                       "A killed process skips no number. A power cut while the store is open may "
                       "skip some, and repeats none.",
                       NULL);
    }
    bz_add_finding(findings, "ok", "backup",
                   "The store is one file on one host, and cannot tell when it has been restored "
                   "from a backup.",
                   "After a restore, run \"bizid recover\" before issuing.");
}

static bizid_status check_whole(bz_embedded *store, G_GNUC_UNUSED void *context, bizid_error *error)
{
    if (bz_sql_run(&store->sql, "PRAGMA quick_check(1)", "") &&
        g_strcmp0(bz_sql_text(&store->sql), "ok") != 0) {
        bz_sql_check(&store->sql, SQLITE_CORRUPT);
    }
    return bz_check_running(store, BZ_ALL_SHARDS, error);
}

static bizid_status examine(bz_store *store, json_t *findings, G_GNUC_UNUSED bizid_error *error)
{
    bizid_error problem;
    if (bz_transact(store, BZ_UNSYNCED, check_whole, NULL, &problem) == BIZID_OK) {
        bz_add_finding(findings, "ok", "state", "The store's file is sound, and can issue.", NULL);
    } else {
        bz_add_finding(findings, "problem", "state", problem.message, NULL);
    }
    examine_disk((bz_embedded *)store, findings);
    return BIZID_OK;
}

static bizid_status health(bz_store *base, bz_shards *stopped, bizid_error *error)
{
    bz_embedded *store = (bz_embedded *)base;
    pthread_mutex_lock(&store->health_lock);
    bizid_status status = store->health.status;
    if (status != BIZID_OK && error) {
        *error = store->health;
    }
    *stopped = store->health_stopped;
    pthread_mutex_unlock(&store->health_lock);
    return status;
}

/* ---- What only Redis needs ---- */

static bizid_status head_start(G_GNUC_UNUSED bz_store *store,
                               G_GNUC_UNUSED const bz_counter *counter,
                               G_GNUC_UNUSED bizid_error *error)
{
    return BIZID_OK;
}

static bizid_status check_gapless(G_GNUC_UNUSED bz_store *store, G_GNUC_UNUSED bizid_error *error)
{
    return BIZID_OK;
}

static bizid_status forget_replica(bz_store *store, const char *replica, bizid_error *error)
{
    return bz_fail(error, BIZID_NOT_FOUND,
                   "there is no replica %s: the store %s is a file, and only Redis has replicas",
                   replica, store->address);
}

static const bz_store_ops operations = {
    .init = init,
    .close = close_store,
    .reserve = bz_embedded_reserve,
    .try_reserve = bz_embedded_try_reserve,
    .head_start = head_start,
    .get = bz_embedded_get,
    .scan = bz_embedded_scan,
    .entries = bz_embedded_entries,
    .put = bz_embedded_put,
    .prune = bz_embedded_prune,
    .read_catalog = read_catalog,
    .append_catalog = append_catalog,
    .check_gapless = check_gapless,
    .assess = assess,
    .halt = halt,
    .resume = resume,
    .retire = retire,
    .forget_replica = forget_replica,
    .examine = examine,
    .health = health,
};

bizid_status bz_embedded_open(const char *address, const bizid_options *options,
                              const bz_listener *listener, bz_store **store,
                              G_GNUC_UNUSED bizid_error *error)
{
    bz_embedded *embedded = g_new0(bz_embedded, 1);
    /* Absolute, so that neither a later chdir() nor a name such as ":memory:" changes the store. */
    g_autofree char *here = g_path_is_absolute(address) ? g_strdup("/") : g_get_current_dir();
    embedded->path = g_build_filename(here, address, NULL);
    embedded->base = (bz_store){.ops = &operations,
                                .kind = "embedded",
                                .address = g_utf8_make_valid(embedded->path, -1),
                                .options = *options,
                                .listener = listener ? *listener : (bz_listener){0}};
    bz_transactions_start(embedded);
    *store = &embedded->base;
    return BIZID_OK;
}
