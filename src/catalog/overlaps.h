/* How a new definition stands to all those before it. */
#ifndef BZ_CATALOG_OVERLAPS_H
#define BZ_CATALOG_OVERLAPS_H

#include "catalog/definition.h"

/* Refuses a definition that could print a number of one of the `earlier`, and otherwise gives it
 * its groups. `live` has the definitions in force, by name. */
bizid_status bz_join_definitions(bz_definition *definition, const GPtrArray *earlier,
                                 GHashTable *live, bizid_error *error);

#endif
