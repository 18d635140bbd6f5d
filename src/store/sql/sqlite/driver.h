/* The file store: the SQL engine on one SQLite file. */
#ifndef BZ_STORE_SQL_SQLITE_DRIVER_H
#define BZ_STORE_SQL_SQLITE_DRIVER_H

#include "store/store.h"

bz_store *bz_file_store_new(const char *address, const char *wanted_id,
                            const bizid_options *options, const bz_listener *listener,
                            bz_store_memory *memory);

#endif
