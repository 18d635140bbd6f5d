/* An open store. Its runtime is all that belongs to one process: connections, threads, locks and
 * blocks. A child of fork() abandons its parent's, untouched, and builds another on first use. */
#ifndef BZ_CLIENT_RUNTIME_H
#define BZ_CLIENT_RUNTIME_H

#include "base/clock.h"
#include "catalog/catalog.h"
#include "issue/queue/dispatcher.h"

typedef struct bz_maintenance bz_maintenance;

typedef struct bz_runtime {
    bizid_store *store;
    void *issuers[BZ_MODES]; /* what each issuer's `open` gave */
    bz_store *backend;
    bz_dispatcher *dispatcher;
    bz_maintenance *maintenance;
    struct bz_runtime *abandoned; /* the one before it that a fork left behind */
    bz_breaker breaker;
} bz_runtime;

struct bizid_store {
    _Atomic(bz_runtime *) runtime;
    bizid_options options;
    char *address; /* may hold a password: show the backend's instead */
    bz_catalog *catalog;
    GHashTable *warned; /* counters known to be nearly full; under the process lock */
};

bizid_status bz_runtime_get(bizid_store *store, bz_runtime **runtime, bizid_error *error);

/* Drops this process's blocks and leases from those shards. */
void bz_runtime_revoke(bz_runtime *runtime, bz_shards shards);

#endif
