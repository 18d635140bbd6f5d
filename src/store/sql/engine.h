/* A store on any SQL database that has a driver. */
#ifndef BZ_STORE_SQL_ENGINE_H
#define BZ_STORE_SQL_ENGINE_H

#include "store/sql/sql.h"

/* Takes over `sql`, and the address in `base`, which has no operations yet. `wanted_id`, which may
 * be NULL, is the id that the address gave. */
bz_store *bz_sql_store_new(bz_store base, bz_sql *sql, const char *wanted_id,
                           bz_store_memory *memory);

#endif
