/* Background upkeep: following the catalog, preparing tomorrow, maintaining issuers, and pruning.
 */
#ifndef BZ_CLIENT_MAINTENANCE_H
#define BZ_CLIENT_MAINTENANCE_H

#include "client/runtime.h"

typedef struct bz_maintenance bz_maintenance;

bz_maintenance *bz_maintenance_new(bz_runtime *runtime);

/* Starts its thread, unless it has one or the process is one-shot. */
void bz_maintenance_start(bz_maintenance *maintenance);

/* Ends its thread for good. */
void bz_maintenance_stop(bz_maintenance *maintenance);

/* Saves any lead that is not saved yet. One-shot processes share the pruning: each that has issued
 * takes a step as it closes. */
void bz_maintenance_free(bz_maintenance *maintenance);

#endif
