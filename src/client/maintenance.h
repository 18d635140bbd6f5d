/* Background upkeep: following the catalog, preparing tomorrow, maintaining issuers, and pruning. */
#ifndef BZ_CLIENT_MAINTENANCE_H
#define BZ_CLIENT_MAINTENANCE_H

#include "client/runtime.h"

bz_maintenance *bz_maintenance_new(bz_runtime *runtime);

/* Starts its thread, unless it has one or the process is one-shot. */
void bz_maintenance_start(bz_maintenance *maintenance);

/* Ends its thread for good. */
void bz_maintenance_stop(bz_maintenance *maintenance);

/* One-shot processes share the pruning: now and then, one takes a step as it closes. */
void bz_maintenance_free(bz_maintenance *maintenance);

/* Notes that the series is in use, and so worth preparing for tomorrow. */
static inline void bz_maintenance_note_use(const bz_definition *definition, int64_t now_seconds)
{
    _Atomic int64_t *used_in_hour = &((bz_definition *)definition)->used_in_hour;
    if (atomic_load_explicit(used_in_hour, memory_order_relaxed) != now_seconds / 3600) {
        *used_in_hour = now_seconds / 3600;
    }
}

#endif
