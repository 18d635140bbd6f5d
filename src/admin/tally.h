/* What a list of numbers tells of each counter. It grows with the counters, not the numbers. */
#ifndef BZ_ADMIN_TALLY_H
#define BZ_ADMIN_TALLY_H

#include "catalog/definition.h"

typedef struct bz_tallied {
    bz_record record;                /* ready to put: `next` is past the highest serial */
    const bz_definition *definition; /* NULL for a counter that is no series' */
    uint64_t lowest;
} bz_tallied;

typedef struct bz_tally {
    GHashTable *counters; /* of bz_tallied, by name */
    GStringChunk *strings;
    bz_shards shards;
    int64_t now_ms;
} bz_tally;

bz_tally bz_tally_new(int64_t now_ms);
void bz_tally_clear(bz_tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_tally, bz_tally_clear)

/* Notes that serials from `lowest` to `highest` may have been issued. */
void bz_tally_add(bz_tally *tally, const bz_definition *definition, const bz_counter *counter,
                  uint64_t lowest, uint64_t highest);

/* For g_free(). */
char *bz_tallied_label(const bz_tallied *tallied);

#endif
