/* A connection to a SQL database, and all that a driver must do for the engine in this folder.
 *
 * The engine's statements are plain SQL with "?" for each value. Inside a transaction the first
 * failure sticks and later statements do nothing, so the engine checks once, at the end. */
#ifndef BZ_STORE_SQL_SQL_H
#define BZ_STORE_SQL_SQL_H

#include "store/store.h"

typedef struct bz_sql bz_sql;

typedef struct bz_sql_value {
    bool is_text;
    int64_t integer;
    const char *text; /* NULL is SQL's NULL */
} bz_sql_value;

typedef struct bz_sql_driver {
    /* Connects if need be, and begins a transaction that no other can come between.
     * BIZID_NOT_FOUND if there is no store, unless it is to `create` one. */
    bizid_status (*begin)(bz_sql *sql, bool create, int64_t deadline, bizid_error *error);
    /* Commits for good, or rolls back. Gives the transaction's first failure. */
    bizid_status (*end)(bz_sql *sql, bool commit, bizid_error *error);

    /* `statement` is a string literal. Both say whether there is a row to read. */
    bool (*run)(bz_sql *sql, const char *statement, const bz_sql_value *values, size_t count);
    bool (*next_row)(bz_sql *sql);
    int64_t (*integer)(bz_sql *sql, int column);
    const char *(*text)(bz_sql *sql, int column); /* lasts as long as the row */

    /* While `keep` is set, other processes stay locked out between transactions too. NULL if the
     * database cannot do that, and so has no bursts. */
    void (*keep_lock)(bz_sql *sql, bool keep);
    /* As in bz_damage. A receipt that cannot be kept is forgotten. */
    void (*save_receipt)(const bz_store *store, const char *receipt);
    void (*load_receipt)(const bz_store *store, char receipt[BZ_RECEIPT_SIZE]);
    bizid_status (*examine)(bz_store *store, json_t *findings, bizid_error *error);
    void (*close)(bz_sql *sql);
} bz_sql_driver;

struct bz_sql {
    const bz_sql_driver *driver;
    int64_t commits; /* rises with each; the driver sets it as a transaction begins and ends */
    bool damaged;    /* the engine has read something impossible, which fails the transaction */
    int column;
};

/* Runs a statement, and says whether it gave a row. `types` has a letter for each argument:
 * i for int, l for int64_t, s for a string or NULL, and n for a serial.
 *
 * A counter's next serial reaches 2^63, which no signed column holds. So every serial is stored
 * less one, in a column named for what it then is, such as `last_serial`. */
bool bz_sql_run(bz_sql *sql, const char *statement, const char *types, ...);
bool bz_sql_next_row(bz_sql *sql);

/* Each reads the row's next column. */
int64_t bz_sql_integer(bz_sql *sql);
uint64_t bz_sql_serial(bz_sql *sql);
const char *bz_sql_optional_text(bz_sql *sql);
const char *bz_sql_text(bz_sql *sql); /* never NULL */

#endif
