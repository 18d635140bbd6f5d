/* The operations of bz_store_ops that have files of their own. */
#ifndef BZ_STORE_EMBEDDED_OPERATIONS_H
#define BZ_STORE_EMBEDDED_OPERATIONS_H

#include "store/store.h"

/* reserve.c */
void bz_embedded_reserve(bz_store *store, bz_reservation *const *reservations, size_t count,
                         int64_t now_ms, int64_t deadline);
bool bz_embedded_try_reserve(bz_store *store, bz_reservation *reservation, int64_t now_ms);

/* read.c */
bizid_status bz_embedded_get(bz_store *store, const bz_counter *counter, bz_record_visitor *visit,
                             void *context, bizid_error *error);
bizid_status bz_embedded_scan(bz_store *store, bz_shards shards, unsigned kinds,
                              bz_record_visitor *visit, void *context, bizid_error *error);
bizid_status bz_embedded_entries(bz_store *store, unsigned shard, const char *counter,
                                 uint64_t first, uint64_t end, bz_record_visitor *visit,
                                 void *context, bizid_error *error);

/* put.c */
bizid_status bz_embedded_put(bz_store *store, bz_put_mode mode, const bz_record *records,
                             size_t count, bool *found, bizid_error *error);

/* prune.c */
bizid_status bz_embedded_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error);

#endif
