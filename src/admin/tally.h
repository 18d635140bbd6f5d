/* What a list of numbers tells of each counter. It grows with the counters, not the numbers. */
#ifndef BZ_ADMIN_TALLY_H
#define BZ_ADMIN_TALLY_H

#include "catalog/definition.h"

typedef struct bz_tallied {
    bz_counter counter;              /* `next` is past the highest serial */
    const bz_definition *definition; /* NULL for an INCR key */
    uint64_t lowest;
    bool is_stored; /* for whoever compares the tally with a store */
} bz_tallied;

typedef struct bz_tally {
    GHashTable *counters; /* of bz_tallied, by name */
    GStringChunk *strings;
} bz_tally;

bz_tally bz_tally_new(void);
void bz_tally_clear(bz_tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_tally, bz_tally_clear)

/* Notes that serials from `lowest` to `highest` may have been issued. */
void bz_tally_add(bz_tally *tally, const bz_definition *definition, const bz_counter_spec *spec,
                  uint64_t lowest, uint64_t highest);

/* Of bz_tallied, by name, which is the order in which a file store writes fastest. */
GPtrArray *bz_tally_in_order(const bz_tally *tally);

#endif
