#ifndef BZ_STORE_REDIS_CATALOG_COPY_H
#define BZ_STORE_REDIS_CATALOG_COPY_H

#include "store/redis/state.h"

/* Extends the copy with entries that begin at `since`. A failure is only logged. */
void bz_catalog_copy_keep(bz_redis *redis, size_t since, const char *const *entries, size_t count);

/* Adds to `catalog`, for g_free(), what the copy has and it lacks. */
bizid_status bz_catalog_copy_complete(bz_redis *redis, GPtrArray *catalog, bizid_error *error);

/* Leaves the same with the stopped store, whose catalog this is. */
bizid_status bz_catalog_copy_deposit(bz_redis *redis, const GPtrArray *catalog, bizid_error *error);

/* Loads nothing if the copy is known to date from after the store's last recovery. */
bizid_status bz_catalog_copy_load_if_older(bz_redis *redis, GPtrArray *copy, bizid_error *error);

/* Whether a recovery that this host has not yet seen knew all that the copy does. If not, a host
 * that writes stops the store, and this fails. */
bizid_status bz_catalog_copy_check_covered(bz_redis *redis, const GPtrArray *catalog,
                                           const GPtrArray *copy, bool by_skip, bool *covered,
                                           bizid_error *error);

#endif
