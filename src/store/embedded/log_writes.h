/* SQLite makes two system calls for each page that it appends to its log, which is a quarter of the
 * time of a busy ledger. This joins a transaction's frames into few writes. All are written before
 * the frame that commits them, so a commit is as visible and as durable as it would have been. */
#ifndef BZ_STORE_EMBEDDED_LOG_WRITES_H
#define BZ_STORE_EMBEDDED_LOG_WRITES_H

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

typedef struct bz_log_writes {
    sqlite3_io_methods methods; /* first, so that the log leads back here */
    const sqlite3_io_methods *own_methods;
    sqlite3_file *log;
    GByteArray *held;
    sqlite3_int64 held_at;
    bool page_is_next;
} bz_log_writes;

/* Call the first inside a write transaction, and the second once that has ended either way. */
void bz_log_writes_begin(bz_log_writes *writes, sqlite3 *connection);
void bz_log_writes_end(bz_log_writes *writes);

#endif
