#include "store/embedded/transaction.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/embedded/file.h"
#include "store/embedded/log_writes.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { FIRST_PAUSE_US = 50, LONGEST_PAUSE_US = 1000 };

/* ---- Fork ----
 * SQLite remembers, for the whole process, which locks it holds on a file. A child would inherit
 * that belief without the locks, even on a new connection. So no connection crosses a fork: all
 * are closed just before it, and open again when next used. */

static pthread_mutex_t stores_lock = PTHREAD_MUTEX_INITIALIZER;
static GSList *stores;

static void disconnect(bz_embedded *store, bool locked)
{
    (locked ? bz_sql_close : bz_sql_abandon)(&store->sql);
    if (store->lock >= 0) {
        close(store->lock);
        store->lock = -1;
    }
}

static void before_fork(void)
{
    pthread_mutex_lock(&stores_lock);
    for (GSList *link = stores; link; link = link->next) {
        bz_embedded *store = link->data;
        pthread_mutex_lock(&store->checkpointer.lock);
        pthread_mutex_lock(&store->turn);
        disconnect(store, false);
    }
}

static void after_fork(void)
{
    for (GSList *link = stores; link; link = link->next) {
        bz_embedded *store = link->data;
        pthread_mutex_unlock(&store->turn);
        pthread_mutex_unlock(&store->checkpointer.lock);
    }
    pthread_mutex_unlock(&stores_lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
}

/* ---- Turns ---- */

static bizid_status fail_busy(const bz_embedded *store, bizid_error *error)
{
    return bz_fail(error, BIZID_UNAVAILABLE,
                   "the store %s stayed locked for the whole time-out; try again, and look for a "
                   "frozen process that uses it",
                   store->base.address);
}

static bool take_turn(bz_embedded *store, int64_t deadline)
{
    if (pthread_mutex_trylock(&store->turn) == 0) {
        return true;
    }
    int64_t until = g_get_real_time() + (deadline - g_get_monotonic_time());
    struct timespec limit = {until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000};
    return pthread_mutex_timedlock(&store->turn, &limit) == 0;
}

/* flock() has no time-out of its own, and a frozen process may hold the lock for ever. */
static bizid_status lock_file(bz_embedded *store, int64_t deadline, bizid_error *error)
{
    if (store->lock < 0) {
        BZ_TRY(bz_file_open_lock(store->path, &store->lock, error));
    }
    for (gulong pause = FIRST_PAUSE_US; flock(store->lock, LOCK_EX | LOCK_NB) != 0;
         pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        if (errno != EWOULDBLOCK && errno != EINTR) {
            return bz_fail(error, BIZID_FAILED,
                           "cannot lock the store %s: %s; keep it on a local disk", store->path,
                           g_strerror(errno));
        }
        if (g_get_monotonic_time() >= deadline) {
            return fail_busy(store, error);
        }
        g_usleep(pause);
    }
    return BIZID_OK;
}

/* ---- State ---- */

void bz_require_sync(bz_embedded *store)
{
    store->wants_sync = true;
}

void bz_allow_loss(bz_embedded *store)
{
    if (store->state.marked) {
        store->left_unsynced = true;
        return;
    }
    bz_require_sync(store);
    /* For a single call, one sync is cheaper than putting the mark on and taking it off. */
    if (store->boot && !store->base.options.one_shot &&
        bz_hot_open(&store->hot, store->path, NULL) == BIZID_OK) {
        bz_sql_run(&store->sql, "UPDATE state SET unsynced_boot = ?, hot_mark = ?", "su",
                   store->boot, bz_hot_new_mark(&store->hot));
        store->left_unsynced = true;
    }
}

static bizid_status read_state(bz_embedded *store, bizid_error *error)
{
    bz_sql *sql = &store->sql;
    bz_embedded_state *state = &store->state;
    if (!bz_sql_run(sql, "SELECT * FROM state", "")) {
        bz_sql_check(sql, SQLITE_CORRUPT);
        return BIZID_OK;
    }
    const char *boot = bz_sql_text(sql);
    uint64_t hot_mark = bz_sql_unsigned(sql);
    bool this_boot = boot && g_strcmp0(boot, store->boot) == 0;
    if (this_boot && !bz_hot_begin(&store->hot, hot_mark)) {
        bz_hot_close(&store->hot); /* the file may have been replaced since it was mapped */
        BZ_TRY(bz_hot_open(&store->hot, store->path, error));
    }
    state->marked = bz_hot_begin(&store->hot, this_boot ? hot_mark : 0);
    bool crashed = boot && !state->marked;
    state->crashes = bz_sql_integer(sql);
    state->crashed_at_ms = bz_sql_integer(sql);
    state->stopped = bz_sql_unsigned(sql);
    state->halts = bz_sql_integer(sql);
    g_free(state->successor);
    state->successor = g_strdup(bz_sql_text(sql));
    if (crashed) {
        bz_require_sync(store);
        state->crashes++;
        state->crashed_at_ms = bz_now_ms(&store->base.options);
        bz_sql_run(sql, "UPDATE state SET unsynced_boot = NULL, crashes = ?, crashed_at_ms = ?",
                   "ll", state->crashes, state->crashed_at_ms);
    }
    return BIZID_OK;
}

bizid_status bz_check_running(const bz_embedded *store, bz_shards shards, bizid_error *error)
{
    if (store->state.successor) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s was retired when it was copied to %s; use that store",
                       store->base.address, store->state.successor);
    }
    if (store->state.stopped & shards) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s is stopped for a recovery or a copy; if that was interrupted, "
                       "run the same \"bizid recover\" or \"bizid copy\" again",
                       store->base.address);
    }
    return BIZID_OK;
}

static void record_health(bz_embedded *store, const bizid_error *failure)
{
    pthread_mutex_lock(&store->health_lock);
    if (failure) {
        store->health = *failure;
    } else {
        store->health.status = bz_check_running(store, BZ_ALL_SHARDS, &store->health);
        store->health_stopped = store->state.successor ? BZ_ALL_SHARDS : store->state.stopped;
    }
    pthread_mutex_unlock(&store->health_lock);
}

/* ---- Transactions ---- */

typedef struct job {
    bz_durability durability;
    bz_shortcut *shortcut;
    bz_work *work;
    void *context;
    bizid_status status; /* the work's own */
    bizid_error *error;
} job;

bool bz_must_rerun(const bz_embedded *store)
{
    return store->wants_sync && !store->synced;
}

/* SQLite syncs before it shows a commit to others, but must be told before the transaction. */
static bizid_status attempt(bz_embedded *store, bool synced, job *task, bizid_error *failure)
{
    bz_sql *sql = &store->sql;
    if (synced) {
        BZ_TRY(bz_file_check_in_place(sql, store->path, failure));
    }
    if (synced != store->synced) {
        bz_sql_script(sql, synced ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
        store->synced = sql->failure ? store->synced : synced;
    }
    store->wants_sync = false;
    bz_sql_run(sql, "BEGIN IMMEDIATE", "");
    bz_log_writes writes;
    bz_log_writes_begin(&writes, sql->connection);
    bizid_status status = read_state(store, failure);
    if (status == BIZID_OK && !sql->failure && !bz_must_rerun(store)) {
        task->status = task->work(store, task->context, task->error);
        if (task->status == BIZID_OK && !bz_must_rerun(store)) {
            bz_sql_run(sql, "COMMIT", "");
            if (!sql->failure) {
                bz_hot_commit(&store->hot);
            }
        }
    }
    status = status == BIZID_OK ? bz_sql_status(sql, store->path, failure) : status;
    bz_sql_rollback(sql);
    bz_log_writes_end(&writes);
    return status;
}

static bizid_status run_locked(bz_embedded *store, job *task, bizid_error *failure)
{
    if (!store->sql.connection) {
        BZ_TRY(bz_file_open(&store->sql, store->path, store->base.options.timeout_ms, failure));
        store->synced = true;
        bz_checkpoints_watch(store);
    }
    BZ_TRY(attempt(store, task->durability == BZ_SYNCED, task, failure));
    return bz_must_rerun(store) ? attempt(store, true, task, failure) : BIZID_OK;
}

static bizid_status run_in_turn(bz_embedded *store, int64_t deadline, job *task)
{
    bizid_error failure;
    bizid_status status = lock_file(store, deadline, &failure);
    if (status == BIZID_OK) {
        bool done = task->shortcut && task->shortcut(store, task->context);
        status = done ? BIZID_OK : run_locked(store, task, &failure);
        flock(store->lock, LOCK_UN);
    }
    record_health(store, status == BIZID_OK ? NULL : &failure);
    if (status == BIZID_OK) {
        return task->status;
    }
    return bz_fail(task->error, status, "%s", failure.message);
}

bizid_status bz_transact_by(bz_embedded *store, int64_t deadline, bz_durability durability,
                            bz_shortcut *shortcut, bz_work *work, void *context, bizid_error *error)
{
    if (!take_turn(store, deadline)) {
        return fail_busy(store, error);
    }
    int64_t halts = store->state.halts;
    job task = {.durability = durability,
                .shortcut = shortcut,
                .work = work,
                .context = context,
                .error = error};
    bizid_status status = run_in_turn(store, deadline, &task);
    bool halted = halts >= 0 && halts != store->state.halts;
    pthread_mutex_unlock(&store->turn);

    const bz_listener *listener = &store->base.listener;
    if (halted && listener->revoked) {
        listener->revoked(listener->context, BZ_ALL_SHARDS);
    }
    return status;
}

bool bz_try_shortcut(bz_embedded *store, bz_shortcut *shortcut, void *context)
{
    if (pthread_mutex_trylock(&store->turn) != 0) {
        return false;
    }
    bool done = false;
    if (store->hot.mark && store->lock >= 0 && flock(store->lock, LOCK_EX | LOCK_NB) == 0) {
        done = shortcut(store, context);
        flock(store->lock, LOCK_UN);
    }
    pthread_mutex_unlock(&store->turn);
    return done;
}

bizid_status bz_transact(bz_store *store, bz_durability durability, bz_work *work, void *context,
                         bizid_error *error)
{
    return bz_transact_by((bz_embedded *)store, bz_store_deadline(store), durability, NULL, work,
                          context, error);
}

void bz_transactions_start(bz_embedded *store)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &store->boot, NULL, NULL);
    store->lock = -1;
    store->state.halts = -1;
    pthread_mutex_init(&store->turn, NULL);
    pthread_mutex_init(&store->checkpointer.lock, NULL);
    pthread_mutex_init(&store->health_lock, NULL);
    pthread_mutex_lock(&stores_lock);
    stores = g_slist_prepend(stores, store);
    pthread_mutex_unlock(&stores_lock);
}

/* The sync covers every process's writes. One that is still running puts the mark back. */
static bizid_status remove_mark(bz_embedded *store, G_GNUC_UNUSED void *context,
                                G_GNUC_UNUSED bizid_error *error)
{
    if (store->state.marked) {
        bz_hot_write_back(&store->hot, &store->sql);
        bz_sql_run(&store->sql, "UPDATE state SET unsynced_boot = NULL", "");
    }
    return BIZID_OK;
}

void bz_transactions_finish(bz_embedded *store)
{
    bz_checkpoints_stop(store);
    pthread_mutex_lock(&store->turn);
    /* Opening again after a fork must not create a store that has since been deleted. */
    bool used = store->state.halts >= 0 && g_file_test(store->path, G_FILE_TEST_EXISTS);
    bool locked = used && lock_file(store, bz_store_deadline(&store->base), NULL) == BIZID_OK;
    if (locked && (store->left_unsynced || !store->sql.connection)) {
        run_locked(store, &(job){.durability = BZ_SYNCED, .work = remove_mark}, NULL);
    }
    disconnect(store, locked);
    bz_hot_close(&store->hot);
    pthread_mutex_unlock(&store->turn);

    pthread_mutex_lock(&stores_lock);
    stores = g_slist_remove(stores, store);
    pthread_mutex_unlock(&stores_lock);
    pthread_mutex_destroy(&store->turn);
    pthread_mutex_destroy(&store->checkpointer.lock);
    pthread_mutex_destroy(&store->health_lock);
    g_free(store->state.successor);
    g_free(store->boot);
}
