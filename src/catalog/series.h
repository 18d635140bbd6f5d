/* Reading and changing the definitions in a store. */
#ifndef BZ_CATALOG_SERIES_H
#define BZ_CATALOG_SERIES_H

#include "catalog/plan.h"
#include "client/runtime.h"

/* Brings `store->catalog` up to date, with retries. */
bizid_status bz_refresh_catalog(bizid_store *store, bizid_error *error);

/* Refuses definitions that the store could not serve. */
bizid_status bz_check_store_suits(bz_runtime *runtime, const GPtrArray *definitions,
                                  bizid_error *error);

/* Makes all of the changes or none, and logs any warnings. */
bizid_status bz_change_catalog(bizid_store *store, bz_change *changes, size_t count, bool dry_run,
                               bizid_error *error);

#endif
