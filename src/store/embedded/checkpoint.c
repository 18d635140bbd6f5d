#include "store/embedded/checkpoint.h"

#include "base/thread.h"
#include "store/embedded/file.h"
#include "store/embedded/transaction.h"

enum {
    DUE_FRAMES = 12000,
    OVERDUE_FRAMES = 48000, /* the thread cannot keep up, so the writer waits */
    FEW_FRAMES = 256,
    PASSES_MAX = 5
};

typedef struct round {
    bz_sql copier;
    bz_sql pin;
    bool pinned;
} round;

static int copy_log(sqlite3 *connection)
{
    int copied = 0;
    sqlite3_wal_checkpoint_v2(connection, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, &copied);
    return copied;
}

/* SQLite before 3.51.3 can lose commits if the log starts afresh just as a checkpoint begins. A
 * reader that began under the store's lock rules that out: either it keeps the log from starting
 * afresh, or the log was copied already and it keeps the checkpoint from doing anything. */
static bool pin_log(bz_embedded *store, void *context)
{
    round *self = context;
    if (!self->pin.connection) {
        bz_sql_open(&self->copier, store->path);
        bz_sql_open(&self->pin, store->path);
    }
    self->pinned = store->sql.connection &&
                   bz_file_check_in_place(&store->sql, store->path, NULL) == BIZID_OK &&
                   bz_sql_run(&self->pin, "SELECT 1 FROM sqlite_schema", "");
    return true;
}

static bool copy_rest(bz_embedded *store, G_GNUC_UNUSED void *context)
{
    if (store->sql.connection) {
        copy_log(store->sql.connection);
    }
    return true;
}

static bool under_lock(bz_embedded *store, bz_shortcut *step, round *self)
{
    return bz_transact_by(store, bz_store_deadline(&store->base), BZ_UNSYNCED, step, NULL, self,
                          NULL) == BIZID_OK;
}

/* Returns how many frames of the log have been copied in all. */
static int copy_pinned(round *self)
{
    bz_sql_script(&self->copier, "PRAGMA synchronous = FULL");
    int copied = self->copier.failure ? 0 : copy_log(self->copier.connection);
    bz_sql_rollback(&self->pin);
    /* SQLite would leave this to the last pass, for which callers wait. */
    sqlite3_file *file = NULL;
    sqlite3_file_control(self->copier.connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (copied > 0 && file) {
        file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
    }
    return copied;
}

/* Each pass copies what was written during the one before. Only a log that is copied to its end
 * starts afresh, so writers wait for the last. */
static void *run_round(void *context)
{
    bz_embedded *store = context;
    round self = {0};
    pthread_mutex_lock(&store->checkpointer.lock);
    int before = -FEW_FRAMES;
    for (int pass = 0, copied = 0; pass < PASSES_MAX && copied - before >= FEW_FRAMES &&
                                   under_lock(store, pin_log, &self) && self.pinned;
         pass++) {
        before = copied;
        copied = copy_pinned(&self);
    }
    bz_sql_abandon(&self.pin);
    bz_sql_abandon(&self.copier);
    under_lock(store, copy_rest, &self);
    pthread_mutex_unlock(&store->checkpointer.lock);
    store->checkpointer.busy = false;
    return NULL;
}

static int on_commit(void *context, sqlite3 *connection, G_GNUC_UNUSED const char *name, int frames)
{
    bz_embedded *store = context;
    bz_checkpointer *self = &store->checkpointer;
    if (frames >= DUE_FRAMES && !self->busy && !self->stopped && !store->base.options.one_shot) {
        if (self->has_thread) {
            pthread_join(self->thread, NULL);
        }
        /* The thread cannot finish before this one gives up the turn. */
        self->busy = self->has_thread = bz_thread_start(&self->thread, run_round, store);
    }
    if (frames >= (self->busy ? OVERDUE_FRAMES : DUE_FRAMES)) {
        copy_log(connection);
    }
    return SQLITE_OK;
}

void bz_checkpoints_watch(bz_embedded *store)
{
    sqlite3_wal_hook(store->sql.connection, on_commit, store);
}

void bz_checkpoints_stop(bz_embedded *store)
{
    bz_checkpointer *self = &store->checkpointer;
    pthread_mutex_lock(&store->turn);
    self->stopped = true;
    pthread_mutex_unlock(&store->turn);
    if (self->has_thread) {
        pthread_join(self->thread, NULL);
    }
}
