/* A store on a SQL database, and the transactions that all its operations are made of.
 *
 * Threads take turns at the one connection. Each transaction first reads the store's own row, so it
 * knows whether the store is halted or retired, and whether it is still the store that this handle
 * opened, at least as far on as the handle last saw it. */
#ifndef BZ_STORE_SQL_TRANSACTION_H
#define BZ_STORE_SQL_TRANSACTION_H

#include "store/sql/sql.h"

typedef struct bz_sql_state {
    int64_t epoch; /* rises when the store is halted, resumed or retired */
    bool halted;
    bool copy_unfinished;
    char *successor; /* of a retired store */
} bz_sql_state;

typedef struct bz_sql_store {
    bz_store base;
    char *wanted_id; /* from the address, which then opens no other store; or NULL */

    pthread_mutex_t next_in_line; /* so that a busy thread cannot starve the others */
    pthread_mutex_t turn;         /* guards this group */
    bz_sql *sql;
    bz_sql_state state;
    bz_store_memory *memory;
    bool halted_here;
    bool told_of_absence;
    unsigned revocations_due;
    _Atomic unsigned revocations_told; /* to the listener, after the turn */
    struct bz_burst *burst;

    pthread_mutex_t health_lock; /* never held across I/O */
    bizid_error health;
} bz_sql_store;

static inline bz_sql_store *bz_sql_store_of(bz_store *store)
{
    return (bz_sql_store *)(void *)store;
}

/* Its writes are undone unless it returns BIZID_OK. */
typedef bizid_status bz_sql_work(bz_sql_store *store, void *context, bizid_error *error);

/* What to do where there is no store yet. */
typedef enum bz_if_absent {
    BZ_SKIP_WORK, /* and succeed: it reads as an empty store */
    BZ_CREATE,
    BZ_CREATE_QUIETLY, /* the caller means to make one */
    /* Where the address has an id, the above fail. A recovery may make that store again. */
    BZ_SKIP_TO_RECOVER,
    BZ_CREATE_TO_RECOVER
} bz_if_absent;

bizid_status bz_sql_take_turn(bz_sql_store *store, int64_t deadline, bizid_error *error);
void bz_sql_leave_turn(bz_sql_store *store);

/* One transaction, by the thread whose turn it is. */
bizid_status bz_sql_run_work(bz_sql_store *store, bz_if_absent if_absent, bz_sql_work *work,
                             void *context, int64_t deadline, bizid_error *error);

/* BIZID_STOPPED, with the reason, unless the store may issue; or be written to by this handle; or
 * has not been retired. */
bizid_status bz_sql_check_running(const bz_sql_store *store, bizid_error *error);
bizid_status bz_sql_check_writable(const bz_sql_store *store, bizid_error *error);
bizid_status bz_sql_check_not_retired(const bz_sql_store *store, bizid_error *error);

bizid_status bz_sql_fail_locked(const bz_store *store, bizid_error *error);

#endif
