#include "store/sql/transaction.h"

#include "base/error.h"

bizid_status bz_sql_fail_locked(const bz_store *store, bizid_error *error)
{
    return bz_fail(error, BIZID_UNAVAILABLE,
                   "the store %s stayed locked for the whole time-out; try again, and look for a "
                   "frozen process or another program that has it open",
                   store->address);
}

static bool lock_by(pthread_mutex_t *mutex, int64_t deadline)
{
    if (pthread_mutex_trylock(mutex) == 0) {
        return true;
    }
    int64_t until = g_get_real_time() + (deadline - g_get_monotonic_time());
    struct timespec limit = {until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000};
    return pthread_mutex_timedlock(mutex, &limit) == 0;
}

bizid_status bz_sql_take_turn(bz_sql_store *store, int64_t deadline, bizid_error *error)
{
    bool taken = lock_by(&store->next_in_line, deadline);
    if (taken) {
        taken = lock_by(&store->turn, deadline);
        pthread_mutex_unlock(&store->next_in_line);
    }
    return taken ? BIZID_OK : bz_sql_fail_locked(&store->base, error);
}

/* Whoever has the next turn may not count on this thread having told the listener yet. */
void bz_sql_leave_turn(bz_sql_store *store)
{
    unsigned due = store->revocations_due;
    pthread_mutex_unlock(&store->turn);
    if (due != store->revocations_told) {
        const bz_listener *listener = &store->base.listener;
        listener->revoked(listener->context);
        listener->catalog_replaced(listener->context);
        store->revocations_told = due;
    }
}

bizid_status bz_sql_check_not_retired(const bz_sql_store *store, bizid_error *error)
{
    if (store->state.successor) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s was retired when it was copied to %s; use that store",
                       store->base.address, store->state.successor);
    }
    return BIZID_OK;
}

bizid_status bz_sql_check_running(const bz_sql_store *store, bizid_error *error)
{
    BZ_TRY(bz_sql_check_not_retired(store, error));
    if (store->state.halted) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s is stopped for a recovery or a copy; if that was interrupted, "
                       "run the same \"bizid recover\" or \"bizid copy\" again",
                       store->base.address);
    }
    if (store->memory->went_back) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s is older than this process has seen it, as after a restore; "
                       "run \"bizid recover\"",
                       store->base.address);
    }
    return BIZID_OK;
}

bizid_status bz_sql_check_writable(const bz_sql_store *store, bizid_error *error)
{
    return store->halted_here ? bz_sql_check_not_retired(store, error)
                              : bz_sql_check_running(store, error);
}

static bizid_status fail_replaced(const bz_sql_store *store, bizid_error *error)
{
    return bz_fail(error, BIZID_STOPPED,
                   "the store %s was deleted, moved or replaced while in use; put it back, or "
                   "restore a backup and run \"bizid recover\"",
                   store->base.address);
}

/* A store that has gone back stays distrusted, even once others have written past the place where
 * it was, until a recovery gives it a later epoch. */
static void compare_with_memory(bz_sql_store *store)
{
    bz_store_memory *memory = store->memory;
    int64_t epoch = store->state.epoch;
    if (epoch > memory->epoch) {
        store->revocations_due++;
        memory->epoch = epoch;
        memory->went_back = false;
    } else if (epoch < memory->epoch || store->sql->commits < memory->commits) {
        memory->went_back = true;
    }
    memory->commits = store->sql->commits;
}

static bizid_status read_state(bz_sql_store *store, bizid_error *error)
{
    bz_sql *sql = store->sql;
    bz_sql_state *state = &store->state;
    if (!bz_sql_run(sql, "SELECT id, epoch, halted, copy_unfinished, successor FROM bizid_store",
                    "")) {
        sql->damaged = true;
        return BIZID_FAILED; /* the driver says why */
    }
    const char *id = bz_sql_text(sql);
    state->epoch = bz_sql_integer(sql);
    state->halted = bz_sql_integer(sql) != 0;
    state->copy_unfinished = bz_sql_integer(sql) != 0;
    g_free(state->successor);
    state->successor = g_strdup(bz_sql_optional_text(sql));

    bz_store_memory *memory = store->memory;
    if (store->wanted_id && strcmp(id, store->wanted_id) != 0) {
        return bz_fail(error, BIZID_STOPPED,
                       "%s is another store than the one with the id in its address, and would "
                       "repeat that one's numbers; correct the path, or put that store back",
                       store->base.address);
    }
    if (!*memory->id) {
        g_strlcpy(memory->id, id, sizeof memory->id);
        memory->epoch = state->epoch;
    } else if (strcmp(id, memory->id) != 0) {
        return fail_replaced(store, error);
    }
    compare_with_memory(store);
    return BIZID_OK;
}

/* BIZID_NOT_FOUND if the work is to be skipped. */
static bizid_status begin_transaction(bz_sql_store *store, bz_if_absent if_absent, int64_t deadline,
                                      bizid_error *error)
{
    bz_sql *sql = store->sql;
    bizid_status status = sql->driver->begin(sql, false, deadline, error);
    if (status != BIZID_NOT_FOUND) {
        return status;
    }
    if (*store->memory->id) {
        return fail_replaced(store, error);
    }
    bool recovering = if_absent == BZ_SKIP_TO_RECOVER || if_absent == BZ_CREATE_TO_RECOVER;
    if (store->wanted_id && !recovering) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store %s is missing, and its address has an id, so a new one would "
                       "repeat its numbers; correct the path or, if it is lost, run \"bizid "
                       "recover --definitions FILE - < numbers.txt\"",
                       store->base.address);
    }
    if (!store->told_of_absence && !(recovering && (store->wanted_id || store->base.writes)) &&
        if_absent != BZ_CREATE_QUIETLY) {
        store->told_of_absence = true;
        bz_store_log(&store->base, BIZID_LOG_WARNING,
                     "there is no store at %s yet, so a new one will count from the start; if you "
                     "meant one that exists, check the path",
                     store->base.address);
    }
    return if_absent == BZ_SKIP_WORK || if_absent == BZ_SKIP_TO_RECOVER
               ? status
               : sql->driver->begin(sql, true, deadline, error);
}

static void record_health(bz_sql_store *store, const bizid_error *failure)
{
    pthread_mutex_lock(&store->health_lock);
    bool was_stopped = store->health.status == BIZID_STOPPED;
    if (failure) {
        store->health = *failure;
    } else {
        store->health.status = bz_sql_check_running(store, &store->health);
    }
    store->revocations_due += !was_stopped && store->health.status == BIZID_STOPPED;
    pthread_mutex_unlock(&store->health_lock);
}

bizid_status bz_sql_run_work(bz_sql_store *store, bz_if_absent if_absent, bz_sql_work *work,
                             void *context, int64_t deadline, bizid_error *error)
{
    bz_sql *sql = store->sql;
    bizid_error failure; /* of the store, as against a refusal by the work */
    bizid_status status = begin_transaction(store, if_absent, deadline, &failure);
    bizid_status outcome = BIZID_OK;
    if (status == BIZID_OK) {
        status = read_state(store, &failure);
        outcome = status == BIZID_OK ? work(store, context, error) : status;
        bizid_status ended = sql->driver->end(sql, outcome == BIZID_OK, &failure);
        status = ended == BIZID_OK ? status : ended;
        if (status == BIZID_OK) {
            store->memory->commits = sql->commits;
        }
    }
    bool failed = status != BIZID_OK && status != BIZID_NOT_FOUND;
    record_health(store, failed ? &failure : NULL);
    return failed ? bz_fail(error, status, "%s", failure.message) : outcome;
}
