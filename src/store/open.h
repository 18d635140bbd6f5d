/* From an address to a store of the right kind. */
#ifndef BZ_STORE_OPEN_H
#define BZ_STORE_OPEN_H

#include "store/store.h"

/* `options->state_dir` must be set. It and `memory` must outlive the store. */
bizid_status bz_store_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store_memory *memory, bz_store **store,
                           bizid_error *error);

#endif
