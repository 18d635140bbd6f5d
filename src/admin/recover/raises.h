/* Working out, and making, the writes of a recovery. */
#ifndef BZ_ADMIN_RECOVER_RAISES_H
#define BZ_ADMIN_RECOVER_RAISES_H

#include "admin/records.h"
#include "admin/recover/evidence.h"
#include "client/runtime.h"

typedef struct bz_raising {
    bz_runtime *runtime;
    const GPtrArray *history; /* every definition ever stored */
    const bz_evidence *evidence;

    uint64_t skip;
    bool secret_lost;
    bool dry_run;
} bz_raising;

/* Raises every counter that is in doubt, sets the floors, and raises any other counter that is
 * behind its evidence. Adds "counter_count" and "counters" to `report`. */
bizid_status bz_raise_counters(const bz_raising *raising, json_t *report, bizid_error *error);

#endif
