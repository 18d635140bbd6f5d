/* Which INCR keys are a series' counters, by the --incr-match patterns of a catalog.
 *
 * A key takes the oldest route that matches it and can read it, and no route is ever taken away.
 * So a key never changes counters again, which would give it a lower value. */
#ifndef BZ_CATALOG_ROUTES_H
#define BZ_CATALOG_ROUTES_H

#include "catalog/definition.h"

/* A property of the catalog, which is 1 while a recovery has left the plain keys stopped. */
#define BZ_INCR_STOPPED "incr-stopped"

typedef struct bz_route {
    const char *pattern;
    const bz_definition *definition; /* the latest of its series that has the same counters */
} bz_route;

/* It borrows from the definitions. */
typedef struct bz_routes {
    bz_route *at; /* oldest first */
    size_t count;
    size_t moved;
    bool stopped;
    size_t catalog_length;
} bz_routes;

bz_routes *bz_routes_copy(const bz_routes *routes);
void bz_routes_free(bz_routes *routes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_routes, bz_routes_free)

/* Takes in the next definition of the catalog. */
void bz_routes_add(bz_routes *routes, const bz_definition *definition);

/* Whether a route from `first` on leads to the series of that name. */
bool bz_routes_lead_to(const bz_routes *routes, size_t first, const char *name);

/* The index of the oldest route whose pattern matches, or `count` for a plain key. */
size_t bz_routes_match(const bz_routes *routes, const char *key);

/* For a key that matches route `*index`: the route that it takes, and its counter there.
 * BIZID_INVALID if no route that matches can read it. */
bizid_status bz_routes_follow(const bz_routes *routes, const char *key, int64_t now_seconds,
                              size_t *index, bz_binding *binding, bizid_error *error);

#endif
