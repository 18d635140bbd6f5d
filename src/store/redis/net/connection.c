#include "store/redis/net/connection.h"

#include "base/digits.h"
#include "base/error.h"
#include "store/redis/net/tls.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Sockets block for a slice at a time: one system call for a prompt reply, and no long wait. */
enum { SLICE_US = 25000, CHUNK = 16384, HEADER_MAX = 24 };
enum { WATCH_US = 100, SLEEPS_MAX = 256 };

static bizid_status lost(const bz_connection *connection, const char *cause, bizid_error *error)
{
    return bz_fail(error, BIZID_UNAVAILABLE, "cannot reach Redis at %s: %s", connection->place,
                   cause);
}

/* After a system call has failed: BIZID_OK to make it again. */
static bizid_status keep_waiting(bz_connection *connection, bizid_error *error)
{
    if (errno != EAGAIN && errno != EINTR && errno != EINPROGRESS && errno != EALREADY) {
        return lost(connection, g_strerror(errno), error);
    }
    if (atomic_load(connection->epoch) != connection->opened_in) {
        return lost(connection, "it does not answer, or is no longer the primary", error);
    }
    connection->timed_out = g_get_monotonic_time() >= connection->deadline;
    return connection->timed_out ? lost(connection, "it did not answer in time", error) : BIZID_OK;
}

static bizid_status connect_to(bz_connection *connection, const struct sockaddr *address,
                               socklen_t length, bizid_error *error)
{
    if (connection->socket >= 0) {
        close(connection->socket);
    }
    connection->socket = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection->socket < 0) {
        return lost(connection, g_strerror(errno), error);
    }
    const struct timeval slice = {.tv_usec = SLICE_US};
    const int on = 1;
    setsockopt(connection->socket, SOL_SOCKET, SO_RCVTIMEO, &slice, sizeof slice);
    setsockopt(connection->socket, SOL_SOCKET, SO_SNDTIMEO, &slice, sizeof slice);
    setsockopt(connection->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    while (connect(connection->socket, address, length) != 0 && errno != EISCONN) {
        BZ_TRY(keep_waiting(connection, error));
    }
    return BIZID_OK;
}

static bizid_status connect_socket(bz_connection *connection, bizid_error *error)
{
    if (connection->place[0] == '/') {
        struct sockaddr_un local = {.sun_family = AF_UNIX};
        if (g_strlcpy(local.sun_path, connection->place, sizeof local.sun_path) >=
            sizeof local.sun_path) {
            return bz_fail(error, BIZID_INVALID, "%s is too long for a socket", connection->place);
        }
        return connect_to(connection, (struct sockaddr *)&local, sizeof local, error);
    }
    g_autofree char *host = NULL;
    if (!bz_split_host(connection->place, &host, NULL) || !strchr(connection->place, ':')) {
        return lost(connection, "that is not a host and port", error);
    }
    struct addrinfo *found = NULL;
    int code = getaddrinfo(host, strrchr(connection->place, ':') + 1,
                           &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0) {
        return lost(connection, gai_strerror(code), error);
    }
    bizid_status status = BIZID_UNAVAILABLE;
    for (struct addrinfo *each = found; each && status != BIZID_OK; each = each->ai_next) {
        status = connect_to(connection, each->ai_addr, each->ai_addrlen, error);
    }
    freeaddrinfo(found);
    return status;
}

static bizid_status write_socket(bz_connection *connection, const char *bytes, size_t length,
                                 bizid_error *error)
{
    while (length > 0) {
        ssize_t sent = send(connection->socket, bytes, length, MSG_NOSIGNAL);
        if (sent < 0) {
            BZ_TRY(keep_waiting(connection, error));
            continue;
        }
        bytes += sent;
        length -= (size_t)sent;
    }
    return BIZID_OK;
}

/* Sleeping and being woken is a fifth of a round trip to a nearby server, so a reply is watched
 * for, briefly. Each time that is in vain, twice as many replies are slept for before the next try.
 */
static int watch_socket(bz_connection *connection, char chunk[CHUNK])
{
    if (!connection->watching || connection->sleeps_left-- > 0) {
        return -1;
    }
    int length = -1;
    sched_yield(); /* to any other thread that can use the core */
    for (int64_t until = g_get_monotonic_time() + WATCH_US;
         length < 0 && g_get_monotonic_time() < until;) {
        length = (int)recv(connection->socket, chunk, CHUNK, MSG_DONTWAIT);
    }
    connection->sleeps = length < 0 ? CLAMP(2 * connection->sleeps, 1, SLEEPS_MAX) : 0;
    connection->sleeps_left = connection->sleeps;
    return length;
}

static bizid_status read_socket(bz_connection *connection, char chunk[CHUNK], int *length,
                                bizid_error *error)
{
    *length = watch_socket(connection, chunk);
    while (*length < 0 && (*length = (int)recv(connection->socket, chunk, CHUNK, 0)) < 0) {
        BZ_TRY(keep_waiting(connection, error));
    }
    return *length > 0 ? BIZID_OK : lost(connection, "it closed the connection", error);
}

static bizid_status flush_tls(bz_connection *connection, bizid_error *error)
{
    char chunk[CHUNK];
    int length = 0;
    while ((length = BIO_read(SSL_get_wbio(connection->tls), chunk, CHUNK)) > 0) {
        BZ_TRY(write_socket(connection, chunk, (size_t)length, error));
    }
    return BIZID_OK;
}

/* After a TLS step that gave `result`: exchanges the bytes that it lacks. */
static bizid_status feed_tls(bz_connection *connection, int result, bizid_error *error)
{
    int need = SSL_get_error(connection->tls, result);
    if (need == SSL_ERROR_ZERO_RETURN) {
        return lost(connection, "it closed the connection", error);
    }
    if (need != SSL_ERROR_WANT_READ) {
        return bz_fail(error, BIZID_UNAVAILABLE,
                       "TLS with Redis at %s failed: %s; check ca=, cert= and key= in the URL",
                       connection->place, bz_tls_failure(connection->tls));
    }
    char chunk[CHUNK];
    int length = 0;
    BZ_TRY(flush_tls(connection, error));
    BZ_TRY(read_socket(connection, chunk, &length, error));
    BIO_write(SSL_get_rbio(connection->tls), chunk, length);
    return BIZID_OK;
}

bizid_status bz_connection_open(const char *place, SSL_CTX *tls, const atomic_uint *epoch,
                                int64_t deadline, bz_connection **connection, bizid_error *error)
{
    bz_connection *made = *connection = g_new(bz_connection, 1);
    *made = (bz_connection){.place = place,
                            .socket = -1,
                            .reader = redisReaderCreate(),
                            .out = g_string_new(NULL),
                            .deadline = deadline,
                            .epoch = epoch,
                            .opened_in = atomic_load(epoch)};
    BZ_TRY(connect_socket(made, error));
    if (tls) {
        made->tls = bz_tls_session_new(tls, place);
        int result = 0;
        while ((result = SSL_do_handshake(made->tls)) != 1) {
            BZ_TRY(feed_tls(made, result, error));
        }
    }
    return BIZID_OK;
}

void bz_connection_close(bz_connection *connection)
{
    if (connection->socket >= 0) {
        close(connection->socket);
    }
    SSL_free(connection->tls);
    redisReaderFree(connection->reader);
    g_string_free(connection->out, TRUE);
    g_free(connection);
}

bool bz_connection_dropped(const bz_connection *connection)
{
    return poll(&(struct pollfd){.fd = connection->socket, .events = POLLIN}, 1, 0) != 0;
}

static char *put_header(char *out, char marker, size_t count)
{
    *out = marker;
    return mempcpy(bz_put_number(out + 1, count), "\r\n", 2);
}

void bz_append_count(GString *out, size_t count)
{
    char header[HEADER_MAX];
    g_string_append_len(out, header, put_header(header, '*', count) - header);
}

char *bz_append_blank_word(GString *out, size_t length)
{
    size_t used = out->len;
    g_string_set_size(out, used + HEADER_MAX + length + 2);
    char *word = put_header(out->str + used, '$', length);
    out->len = (size_t)((char *)mempcpy(word + length, "\r\n", 2) - out->str);
    return word;
}

void bz_append_word(GString *out, const char *word, size_t length)
{
    memcpy(bz_append_blank_word(out, length), word, length);
}

void bz_connection_queue(bz_connection *connection, const char *const *words)
{
    bz_append_count(connection->out, g_strv_length((char **)words));
    for (; *words; words++) {
        bz_append_word(connection->out, *words, strlen(*words));
    }
}

bizid_status bz_connection_send(bz_connection *connection, bizid_error *error)
{
    GString *out = connection->out;
    if (connection->tls) {
        SSL_write(connection->tls, out->str, (int)out->len);
    }
    bizid_status status = connection->tls ? flush_tls(connection, error)
                                          : write_socket(connection, out->str, out->len, error);
    g_string_truncate(out, 0);
    return status;
}

bizid_status bz_connection_receive(bz_connection *connection, redisReply **reply,
                                   bizid_error *error)
{
    *reply = NULL;
    while (redisReaderGetReply(connection->reader, (void **)reply) == REDIS_OK) {
        if (*reply) {
            return BIZID_OK;
        }
        char chunk[CHUNK];
        int length = 0;
        while (connection->tls && (length = SSL_read(connection->tls, chunk, CHUNK)) <= 0) {
            BZ_TRY(feed_tls(connection, length, error));
        }
        if (!connection->tls) {
            BZ_TRY(read_socket(connection, chunk, &length, error));
        }
        redisReaderFeed(connection->reader, chunk, (size_t)length);
    }
    return lost(connection, "what answers does not speak the Redis protocol", error);
}
