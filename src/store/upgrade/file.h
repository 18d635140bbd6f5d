/* Upgrading a file store from format 1. */
#ifndef BZ_STORE_UPGRADE_FILE_H
#define BZ_STORE_UPGRADE_FILE_H

#include "store/store.h"

/* Replaces the file at `path`, which is no symbolic link. The caller keeps other upgrades out. */
bizid_status bz_upgrade_file(const bz_store *store, const char *path, int64_t deadline,
                             bizid_error *error);

#endif
