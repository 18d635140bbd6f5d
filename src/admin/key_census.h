/* The plain INCR keys of a status report: those used most lately, and how many there are. */
#ifndef BZ_ADMIN_KEY_CENSUS_H
#define BZ_ADMIN_KEY_CENSUS_H

#include "catalog/routes.h"

/* Set the first two members. */
typedef struct bz_key_census {
    const bz_routes *routes;
    size_t limit; /* 0 for none */
    GArray *counters;
    json_int_t count;
} bz_key_census;

/* Passes over any counter that is not a plain key's. */
void bz_key_census_add(bz_key_census *census, const bz_counter *counter);
json_t *bz_key_census_report(bz_key_census *census);
void bz_key_census_clear(bz_key_census *census);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_key_census, bz_key_census_clear)

#endif
