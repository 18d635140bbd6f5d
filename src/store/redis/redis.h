#ifndef BZ_STORE_REDIS_REDIS_H
#define BZ_STORE_REDIS_REDIS_H

#include "store/store.h"

bizid_status bz_redis_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store **store, bizid_error *error);

/* Visits the string keys of any Redis that match a SCAN pattern. It only reads. */
bizid_status bz_scan_foreign_redis(const char *url, const char *match, const bizid_options *options,
                                   bool (*visit)(void *context, const char *key, const char *value),
                                   void *context, bizid_error *error);

#endif
