/* The part of a recovery's report that says where each counter goes on. */
#ifndef BZ_ADMIN_RECOVER_LISTING_H
#define BZ_ADMIN_RECOVER_LISTING_H

#include "admin/recover/margin.h"

/* Adds the members that the rest fill in, or empties them. */
void bz_listing_begin(json_t *report);

/* `owner` is NULL for a counter that no series prints, and `stored` for one that is new. */
void bz_list_counter(json_t *report, const bz_definition *owner, const bz_counter *raised,
                     const bz_counter *stored, int64_t now_ms);

void bz_list_floor(json_t *report, const bz_margin *margin, const bz_group *floor);

#endif
