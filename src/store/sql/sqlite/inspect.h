/* What `bizid doctor` says of a file store. */
#ifndef BZ_STORE_SQL_SQLITE_INSPECT_H
#define BZ_STORE_SQL_SQLITE_INSPECT_H

#include "store/store.h"

bizid_status bz_file_examine(bz_store *store, json_t *findings, bizid_error *error);

#endif
