/* The operations of store.h, by the file that has them. */
#ifndef BZ_STORE_REDIS_OPERATIONS_H
#define BZ_STORE_REDIS_OPERATIONS_H

#include "store/redis/safety/server_info.h"
#include "store/redis/state.h"

/* reserve.c */
void bz_redis_reserve(bz_store *store, bz_reservation *const *reservations, size_t count,
                      int64_t now_ms, int64_t deadline);
bizid_status bz_redis_head_start(bz_store *store, const bz_counter_spec *counter,
                                 bizid_error *error);
struct bz_reserver *bz_reserver_new(void);
void bz_reserver_free(struct bz_reserver *reserver);

/* read.c */
bizid_status bz_redis_get_counter(bz_store *store, const bz_counter_spec *spec, bz_counter *counter,
                                  bizid_error *error);
bizid_status bz_redis_scan(bz_store *store, bz_scan *scan, bizid_error *error);

/* update.c */
bizid_status bz_redis_update_counters(bz_store *store, bz_counter_rule *rule,
                                      const bz_counter *given, size_t count, bool *existed,
                                      bizid_error *error);
bizid_status bz_redis_add_records(bz_store *store, const bz_record *records, size_t count,
                                  bizid_error *error);
/* Gives every shard these pruning marks, and does not wait to be confirmed. */
bizid_status bz_redis_spread_marks(bz_redis *redis, json_t *groups, bizid_error *error);

/* prune.c */
bizid_status bz_redis_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error);

/* catalog.c */
bizid_status bz_redis_read_catalog(bz_store *store, size_t since, GPtrArray *entries,
                                   uint8_t secret[BZ_SECRET_SIZE], bizid_error *error);
bizid_status bz_redis_append_catalog(bz_store *store, size_t length, const char *const *entries,
                                     size_t count, bizid_error *error);
/* What a stopped or missing catalog still has, with what this host and others remember of it. */
bizid_status bz_redis_salvage_catalog(bz_redis *redis, bool foreign, GPtrArray *entries,
                                      bizid_error *error);
/* If this host has heard of a recovery, stops the store unless that covered all it knows of. */
bizid_status bz_redis_compare_after_recovery(bz_redis *redis, bizid_error *error);
json_t *bz_entries_to_json(const char *const *entries, size_t count);

/* recovery.c */
bizid_status bz_redis_init(bz_store *store, bool fresh, const uint8_t *secret, bizid_error *error);
bizid_status bz_redis_assess(bz_store *store, bz_damage *damage, GPtrArray *catalog,
                             uint8_t secret[BZ_SECRET_SIZE], bizid_error *error);
bool bz_redis_is_in_doubt(bz_store *store, const char *counter_name);
void bz_redis_doubt_all(bz_store *store);
bizid_status bz_redis_keep_receipt(bz_store *store, const char *receipt, bizid_error *error);
bizid_status bz_redis_halt(bz_store *store, bz_halt_reason reason, bizid_error *error);
bizid_status bz_redis_resume(bz_store *store, const bz_resumption *resumption, bizid_error *error);
bizid_status bz_redis_retire(bz_store *store, const char *successor, bizid_error *error);
bizid_status bz_redis_forget_replica(bz_store *store, const char *replica, bizid_error *error);
bizid_status bz_redis_address_with_id(bz_store *store, char **address, bizid_error *error);

/* doctor.c */
bizid_status bz_redis_examine(bz_store *store, json_t *findings, bizid_error *error);
bizid_status bz_redis_check_gapless(bz_store *store, bizid_error *error);
/* Warns of what will stop a new store on this server. */
void bz_redis_warn_of_stops(bz_redis *redis, const char *place, const bz_server_info *server);
bizid_status bz_refuse_gapless(const char *place, bizid_error *error);

/* leave.c: what a host owes the store before it goes. */
void bz_redis_finish_confirming(bz_redis *redis);
void bz_redis_leave(bz_redis *redis);

#endif
