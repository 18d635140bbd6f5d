/* What an open store is made of.
 *
 * The handle, which the program holds, keeps what a child of fork() may go on using: the options
 * and the catalog. The runtime is all that belongs to one process: connections, threads, locks and
 * blocks. A child abandons its parent's runtime, untouched, and builds another on first use. */
#ifndef BZ_CLIENT_RUNTIME_H
#define BZ_CLIENT_RUNTIME_H

#include "base/process.h"
#include "catalog/catalog.h"
#include "issue/queue/dispatcher.h"

typedef struct bz_runtime {
    bizid_store *store;
    void *issuers[BZ_MODES]; /* what each issuer's `open` gave */
    bz_store *backend;
    bz_dispatcher *dispatcher;
    struct bz_maintenance *maintenance;
    struct bz_parking *parking;
    struct bz_runtime *abandoned; /* the one before it that a fork left behind */
    bz_breaker breaker;
} bz_runtime;

struct bizid_store {
    _Atomic(bz_runtime *) runtime;
    _Atomic uint64_t revocations; /* rises whenever cursors must drop the serials that they hold */
    bizid_options options;
    char *address; /* may hold a password: show the backend's instead */
    bz_store_memory memory;
    bz_catalog *catalog;
    bz_fork_lock lock;
    GHashTable *warned; /* counters known to be nearly full; under the lock */
};

#endif
