/* The server: numbers over HTTP and the Redis protocol, from one store. */
#ifndef BZ_SERVER_SERVER_H
#define BZ_SERVER_SERVER_H

#include <bizid/bizid.h>

typedef struct bz_server_options {
    const char *http; /* HOST:PORT, [IPV6]:PORT, a port on loopback, or "off" */
    const char *resp;
    bool leaf;
    const char *token; /* these four may be NULL */
    const char *admin_token;
    const char *tls_cert;
    const char *tls_key;
    uint32_t max_batch;
    uint32_t max_connections; /* on each port */
    uint32_t idle_timeout_ms;
    uint32_t store_timeout_ms;
} bz_server_options;

/* Call this before any thread starts, so that every thread leaves SIGTERM and SIGINT to
 * bz_server_run(). */
void bz_server_block_signals(void);

/* Serves until one of those signals, then finishes the requests that have arrived. */
bizid_status bz_server_run(bizid_store *store, const bz_server_options *options,
                           bizid_error *error);

#endif
