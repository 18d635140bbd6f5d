/* A non-blocking socket, with or without TLS. */
#ifndef BZ_SERVER_RESP_TRANSPORT_H
#define BZ_SERVER_RESP_TRANSPORT_H

#include <openssl/ssl.h>
#include <stdbool.h>
#include <sys/types.h>

enum { BZ_WOULD_BLOCK = -1, BZ_BROKEN = -2 };

typedef struct bz_transport {
    int socket;
    SSL *tls;
    bool read_needs_write; /* a handshake waits for room in the socket */
} bz_transport;

/* `context` is NULL for no TLS. The transport owns the socket, even if this fails. */
bool bz_transport_open(bz_transport *transport, int socket, SSL_CTX *context);
void bz_transport_close(bz_transport *transport);

/* These return the bytes moved or a constant above; reading returns 0 at the end. The buffer for
 * reading must hold a whole TLS record, or the rest would wait where polling cannot see it. */
ssize_t bz_transport_read(bz_transport *transport, char *buffer, size_t size);
ssize_t bz_transport_write(bz_transport *transport, const char *bytes, size_t size);

#endif
