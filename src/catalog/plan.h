/* Which entries a set of changes adds to a catalog, if they are allowed. It needs no store. */
#ifndef BZ_CATALOG_PLAN_H
#define BZ_CATALOG_PLAN_H

#include "catalog/catalog.h"

typedef enum bz_action {
    BZ_DEFINE, /* the series is new, or is just the same */
    BZ_APPLY,  /* a whole definition, which may differ in what `series set` can change */
    BZ_AMEND,  /* only what is to change */
    BZ_REMOVE
} bz_action;

typedef enum bz_outcome { BZ_UNCHANGED, BZ_ADDED, BZ_CHANGED, BZ_REMOVED } bz_outcome;

typedef struct bz_change {
    bz_action action;
    const char *name; /* of a bare template, its text */
    const char *template_text;
    const bizid_pair *options;
    bz_outcome outcome; /* the result */
} bz_change;

typedef struct bz_plan {
    size_t length;          /* of the catalog that it was made against */
    GPtrArray *entries;     /* to append */
    GPtrArray *definitions; /* the new ones */
} bz_plan;

/* All or nothing; an error names the series. Clear `plan` afterwards, even on failure. */
bizid_status bz_plan_changes(bz_catalog *catalog, bz_change *changes, size_t count, int64_t now_ms,
                             bz_plan *plan, bizid_error *error);
void bz_plan_clear(bz_plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_plan, bz_plan_clear)

#endif
