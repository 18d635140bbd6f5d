#ifndef BZ_STORE_REDIS_REDIS_H
#define BZ_STORE_REDIS_REDIS_H

#include "store/store.h"

bizid_status bz_redis_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store **store, bizid_error *error);

#endif
