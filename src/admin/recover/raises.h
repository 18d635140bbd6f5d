/* Working out, and making, the writes of a recovery. */
#ifndef BZ_ADMIN_RECOVER_RAISES_H
#define BZ_ADMIN_RECOVER_RAISES_H

#include "admin/recover/coverage.h"

typedef struct bz_raising {
    bz_runtime *runtime;
    bz_catalog *catalog;
    const bz_damage *damage;
    bz_evidence *evidence;       /* gains the values of plain keys that now belong to a series */
    const bz_coverage *coverage; /* NULL for a store that is intact */
    bool incr_only;
} bz_raising;

/* Says in `report` what bz_make_raises() would do. Refuses if that would exhaust a counter or a
 * floor unasked. `others_behind`, if not NULL, says whether the list is ahead of a counter that is
 * not in doubt. */
bizid_status bz_plan_raises(const bz_raising *raising, json_t *report, bool *others_behind,
                            bizid_error *error);

/* Raises every counter that is in doubt, sets the floors, and raises any other counter that is
 * behind its evidence. Of a store that is intact, it only reports where the counters go on. */
bizid_status bz_make_raises(const bz_raising *raising, json_t *report, bizid_error *error);

#endif
