/* Opening and closing a store, and building its runtime. */
#ifndef BZ_CLIENT_HANDLE_H
#define BZ_CLIENT_HANDLE_H

#include "client/runtime.h"

/* This process's runtime, which is built if a fork has left it none. */
bizid_status bz_runtime_get(bizid_store *store, bz_runtime **runtime, bizid_error *error);

/* Drops this process's blocks and leases. */
void bz_runtime_revoke(bz_runtime *runtime);

#endif
