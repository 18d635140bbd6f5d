/* Definitions by group, to find those that a stored counter belongs to without trying them all. */
#ifndef BZ_ADMIN_GROUPS_H
#define BZ_ADMIN_GROUPS_H

#include "catalog/definition.h"

/* A table from a group's id to an array of its templated definitions, in the order given. */
GHashTable *bz_index_by_group(const GPtrArray *definitions);

/* Replaces what is in `owners` with the definitions that can reach the counter. */
void bz_counter_owners(GHashTable *groups, const bz_counter *counter, GPtrArray *owners);

#endif
