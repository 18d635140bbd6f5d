/* Finds the definitions that a new one could overlap, without visiting all the others. */
#ifndef BZ_CATALOG_NEIGHBOURS_H
#define BZ_CATALOG_NEIGHBOURS_H

#include "catalog/definition.h"

typedef struct bz_neighbours bz_neighbours;

/* `history` must outlive it, and may only grow. */
bz_neighbours *bz_neighbours_new(const GPtrArray *history);
void bz_neighbours_free(bz_neighbours *neighbours);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_neighbours, bz_neighbours_free)

/* In the history's order, for g_ptr_array_unref(). */
GPtrArray *bz_neighbours_of(bz_neighbours *neighbours, const bz_definition *definition);

#endif
