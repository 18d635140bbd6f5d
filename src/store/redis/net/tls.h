#ifndef BZ_STORE_REDIS_NET_TLS_H
#define BZ_STORE_REDIS_NET_TLS_H

#include "store/redis/net/address.h"

#include <openssl/ssl.h>

bizid_status bz_tls_context_new(const bz_address *address, SSL_CTX **context, bizid_error *error);

/* A session over memory, so that the socket's reads and writes stay in one place. */
SSL *bz_tls_session_new(SSL_CTX *context, const char *place);

/* Whether the certificate is for this "host:port". */
bool bz_tls_names(SSL *session, const char *place);

/* Why the last step failed. */
const char *bz_tls_failure(const SSL *session);

#endif
