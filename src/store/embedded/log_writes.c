#include "store/embedded/log_writes.h"

#include <string.h>

/* A frame's header has the size of the database if it commits, and otherwise 0. */
enum { HEADER_SIZE = 24, COMMIT_AT = 4, COMMIT_SIZE = 4, HELD_MAX = 60000 };

static bz_log_writes *writes_of(sqlite3_file *log)
{
    return (bz_log_writes *)log->pMethods;
}

static int write_held(bz_log_writes *writes)
{
    GByteArray *held = writes->held;
    int result = held->len == 0 ? SQLITE_OK
                                : writes->own_methods->xWrite(writes->log, held->data,
                                                              (int)held->len, writes->held_at);
    g_byte_array_set_size(held, 0);
    writes->page_is_next = false;
    return result;
}

/* Only the header and page of a frame that commits nothing are held back. The first other write,
 * which is usually the commit, ends the joining. */
static int write_log(sqlite3_file *log, const void *bytes, int size, sqlite3_int64 offset)
{
    bz_log_writes *writes = writes_of(log);
    GByteArray *held = writes->held;
    bool expected = writes->page_is_next ||
                    (size == HEADER_SIZE &&
                     memcmp((const char *)bytes + COMMIT_AT, "\0\0\0", COMMIT_SIZE) == 0);
    if (!expected || (held->len > 0 && offset != writes->held_at + held->len)) {
        int result = write_held(writes);
        log->pMethods = writes->own_methods;
        return result != SQLITE_OK ? result : log->pMethods->xWrite(log, bytes, size, offset);
    }
    writes->held_at = offset - held->len;
    writes->page_is_next = !writes->page_is_next;
    g_byte_array_append(held, bytes, (guint)size);
    return writes->page_is_next || held->len < HELD_MAX ? SQLITE_OK : write_held(writes);
}

/* A transaction that outgrows the cache reads its own frames back. */
static int read_log(sqlite3_file *log, void *bytes, int size, sqlite3_int64 offset)
{
    bz_log_writes *writes = writes_of(log);
    int result = write_held(writes);
    return result != SQLITE_OK ? result : writes->own_methods->xRead(log, bytes, size, offset);
}

void bz_log_writes_begin(bz_log_writes *writes, sqlite3 *connection)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    *writes = (bz_log_writes){0};
    if (log && log->pMethods) {
        *writes = (bz_log_writes){*log->pMethods, log->pMethods, log, g_byte_array_new(), 0, false};
        writes->methods.xWrite = write_log;
        writes->methods.xRead = read_log;
        log->pMethods = &writes->methods;
    }
}

/* Anything still held was rolled back. */
void bz_log_writes_end(bz_log_writes *writes)
{
    if (writes->log) {
        writes->log->pMethods = writes->own_methods;
        g_byte_array_unref(writes->held);
    }
}
