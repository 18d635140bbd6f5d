/* The server: numbers over HTTP and the Redis protocol, from one store. */
#ifndef BZ_SERVER_SERVER_H
#define BZ_SERVER_SERVER_H

#include "server/options.h"

#include <bizid/bizid.h>

/* Call this before any thread starts, so that every thread leaves SIGTERM and SIGINT to
 * bz_server_run(). */
void bz_server_block_signals(void);

/* Serves until one of those signals, then finishes the requests that have arrived. */
bizid_status bz_server_run(bizid_store *store, const bz_server_options *options,
                           bizid_error *error);

#endif
