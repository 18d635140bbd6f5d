/* What "bizid serve" was asked for. */
#ifndef BZ_SERVER_OPTIONS_H
#define BZ_SERVER_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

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

#endif
