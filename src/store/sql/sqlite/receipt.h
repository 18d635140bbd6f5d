/* The receipt of a file's last recovery. A restored backup can be byte for byte what that recovery
 * left, so the receipt is kept outside the file, and holds only until the file is next changed. */
#ifndef BZ_STORE_SQL_SQLITE_RECEIPT_H
#define BZ_STORE_SQL_SQLITE_RECEIPT_H

#include "store/store.h"

void bz_file_save_receipt(const bz_store *store, const char *receipt);

/* Leaves `receipt` as it is if there is none. */
void bz_file_load_receipt(const bz_store *store, char receipt[BZ_RECEIPT_SIZE]);

#endif
