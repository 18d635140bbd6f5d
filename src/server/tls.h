/* The server's certificate and key. */
#ifndef BZ_SERVER_TLS_H
#define BZ_SERVER_TLS_H

#include <bizid/bizid.h>
#include <openssl/ssl.h>

/* All NULL without TLS. */
typedef struct bz_tls {
    SSL_CTX *context; /* for the Redis protocol */
    char *cert_pem;   /* for libmicrohttpd, which has its own TLS library */
    char *key_pem;
} bz_tls;

/* Both paths may be NULL. Call bz_tls_clear() afterwards, even if it fails. */
bizid_status bz_tls_load(bz_tls *tls, const char *cert_path, const char *key_path,
                         bizid_error *error);
void bz_tls_clear(bz_tls *tls);

#endif
