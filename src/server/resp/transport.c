#include "server/resp/transport.h"

#include <errno.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DISCARDED_MAX = 1 << 20 };

bool bz_transport_open(bz_transport *transport, int socket, SSL_CTX *context)
{
    *transport = (bz_transport){.socket = socket};
    if (context == NULL) {
        return true;
    }
    transport->tls = SSL_new(context);
    if (transport->tls == NULL) {
        return false;
    }
    SSL_set_accept_state(transport->tls);
    return SSL_set_fd(transport->tls, socket) == 1;
}

void bz_transport_close(bz_transport *transport)
{
    if (transport->tls != NULL) {
        (void)SSL_shutdown(transport->tls);
        ERR_clear_error();
        SSL_free(transport->tls);
    }
    /* Closing over unread input resets the connection, which can cost the client its last reply. */
    static char unread[DISCARDED_MAX];
    (void)recv(transport->socket, unread, sizeof unread, MSG_TRUNC);
    close(transport->socket);
}

/* Of a bare system call: libc's wrappers pay to be points where a thread may be cancelled. */
static ssize_t plain_result(ssize_t moved)
{
    if (moved >= 0) {
        return moved;
    }
    return errno == EAGAIN || errno == EINTR ? BZ_WOULD_BLOCK : BZ_BROKEN;
}

static ssize_t tls_result(bz_transport *transport, int moved)
{
    switch (SSL_get_error(transport->tls, moved)) {
    case SSL_ERROR_NONE:
        return moved;
    case SSL_ERROR_ZERO_RETURN:
        return 0;
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
        return BZ_WOULD_BLOCK;
    default:
        ERR_clear_error();
        SSL_set_quiet_shutdown(transport->tls, 1);
        return BZ_BROKEN;
    }
}

ssize_t bz_transport_read(bz_transport *transport, char *buffer, size_t size)
{
    if (transport->tls == NULL) {
        return plain_result(syscall(SYS_recvfrom, transport->socket, buffer, size, 0, NULL, NULL));
    }
    ssize_t result = tls_result(transport, SSL_read(transport->tls, buffer, (int)size));
    transport->read_needs_write = result == BZ_WOULD_BLOCK && SSL_want_write(transport->tls);
    return result;
}

ssize_t bz_transport_write(bz_transport *transport, const char *bytes, size_t size)
{
    if (transport->tls == NULL) {
        return plain_result(
            syscall(SYS_sendto, transport->socket, bytes, size, MSG_NOSIGNAL, NULL, 0));
    }
    size_t written = 0;
    while (written < size) {
        int moved = SSL_write(transport->tls, bytes + written, (int)(size - written));
        ssize_t result = tls_result(transport, moved);
        if (result <= 0) {
            return result == BZ_WOULD_BLOCK ? (ssize_t)written : BZ_BROKEN;
        }
        written += (size_t)result;
    }
    return (ssize_t)written;
}
