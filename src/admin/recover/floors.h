/* How far the counters that a store has no record of may have gone, and so the floors that they
 * get. It knows groups by the names in a table of margins. */
#ifndef BZ_ADMIN_RECOVER_FLOORS_H
#define BZ_ADMIN_RECOVER_FLOORS_H

#include "admin/recover/margin.h"

/* By group, an array of bz_group whose `floor` is the reach. None of them covers another. */
GHashTable *bz_reaches_new(void);

/* Notes that in these groups, a counter of that period or an earlier one may be at `reach`. */
void bz_reaches_add(GHashTable *reaches, const char *groups, int32_t period, uint64_t reach);

uint64_t bz_reaches_at(GHashTable *reaches, const char *group, int32_t period);

/* The last period in which the group may have a counter that nothing else tells of. */
bizid_status bz_last_period(const bz_margin *margin, int64_t now_ms, int32_t *period,
                            bizid_error *error);

/* The group's floors, earliest first, for g_array_unref(). `overshoots` is bz_margin_apply()'s. */
GArray *bz_floors_of(GHashTable *reaches, const char *group, const bz_margin *margin,
                     int64_t now_ms, bool *overshoots);

#endif
