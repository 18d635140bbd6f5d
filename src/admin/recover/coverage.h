/* What bounds each series in a recovery: the list, a skip, or the word that it was never used. */
#ifndef BZ_ADMIN_RECOVER_COVERAGE_H
#define BZ_ADMIN_RECOVER_COVERAGE_H

#include "admin/recover/evidence.h"

/* All zero for a series that is unused. */
typedef struct bz_cover {
    bool in_flight; /* the list lags behind calls and blocks in flight, so it takes a margin */
    uint64_t skip;
    bool is_own_skip; /* which alone may exhaust a counter */
    bool is_borrowed; /* by a removed series, from one that shares its counters */
} bz_cover;

typedef struct bz_coverage {
    GHashTable *covers; /* of bz_cover, by series. BZ_INCR_SERIES may be lacking */
    bz_cover others;    /* for the counters of series that no catalog remembers */
    bool by_skip;       /* some series is bounded by a guess alone */
} bz_coverage;

/* Refuses, naming them, where any series with a template is not covered; with `incr_only`, none
 * need be. Clear `coverage` afterwards, even on failure. */
bizid_status bz_coverage_find(const bz_recovery_request *request, const bz_evidence *evidence,
                              bz_catalog *catalog, bool incr_only, bz_coverage *coverage,
                              bizid_error *error);
void bz_coverage_clear(bz_coverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_coverage, bz_coverage_clear)

/* The names, as a shell takes them and as many as a message has room for; and the first alone. */
typedef struct bz_names_text {
    char all[640];
    char first[BIZID_NUMBER_MAX + 1];
} bz_names_text;

/* `names` is not empty. */
bz_names_text bz_names_text_of(const GPtrArray *names);

#endif
