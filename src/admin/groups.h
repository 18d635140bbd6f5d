/* Definitions by family, to find those that a stored counter belongs to without trying them all. */
#ifndef BZ_ADMIN_GROUPS_H
#define BZ_ADMIN_GROUPS_H

#include "catalog/definition.h"

/* A table from a family's id to an array of its templated definitions, in the order given. */
GHashTable *bz_families_index(const GPtrArray *definitions);

/* Replaces what is in `owners` with the definitions that can reach the counter. */
void bz_families_owners(GHashTable *families, const bz_record *counter, GPtrArray *owners);

#endif
