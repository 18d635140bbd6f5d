/* The operations of store.h that have files of their own. */
#ifndef BZ_STORE_SQL_OPERATIONS_H
#define BZ_STORE_SQL_OPERATIONS_H

#include "store/store.h"

/* reserve.c */
void bz_sql_reserve(bz_store *store, bz_reservation *const *reservations, size_t count,
                    int64_t now_ms, int64_t deadline);

/* update.c */
bizid_status bz_sql_get_counter(bz_store *store, const bz_counter_spec *spec, bz_counter *counter,
                                bizid_error *error);
bizid_status bz_sql_update_counters(bz_store *store, bz_counter_rule *rule, const bz_counter *given,
                                    size_t count, bool *existed, bizid_error *error);
bizid_status bz_sql_add_records(bz_store *store, const bz_record *records, size_t count,
                                bizid_error *error);

/* scan.c */
bizid_status bz_sql_scan(bz_store *store, bz_scan *scan, bizid_error *error);

/* prune.c */
bizid_status bz_sql_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error);

#endif
