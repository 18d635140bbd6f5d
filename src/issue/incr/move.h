/* Moving plain keys into a series, while other hosts go on using them.
 *
 * A host releases a plain key's result only if its catalog shows the key as plain, in a read that
 * began less than BZ_INCR_FRESH_US before the result came (bz_incr_view_covers()). So once a new
 * route has been in the catalog for that long, its plain keys have given their last values. The
 * mover then raises the series' counters to those, and records that in BZ_INCR_MOVED. Until it has,
 * calls on the route's keys wait. Every step may be repeated, by any host. */
#ifndef BZ_ISSUE_INCR_MOVE_H
#define BZ_ISSUE_INCR_MOVE_H

#include "client/runtime.h"

/* Hosts must agree on it. It is well above the second between the maintenance's reads. */
#define BZ_INCR_FRESH_US (3 * G_TIME_SPAN_SECOND)

/* Refuses definitions whose new routes could not take in the plain keys that they match. */
bizid_status bz_incr_check_move(bz_runtime *runtime, const GPtrArray *definitions,
                                bizid_error *error);

/* Returns once every route has been moved, by this host or another. */
bizid_status bz_incr_finish_move(bz_runtime *runtime, bizid_error *error);

/* How far into a series' periods a recovery's floor under plain keys reaches. */
bizid_status bz_incr_floor_lasts_until(const bz_group *plain, const bz_definition *definition,
                                       bz_minute *minute, bizid_error *error);

#endif
