/* One blocking connection: a socket, perhaps TLS, and hiredis to read replies. After any failure
 * it can only be closed, since a reply may still be on its way. */
#ifndef BZ_STORE_REDIS_NET_CONNECTION_H
#define BZ_STORE_REDIS_NET_CONNECTION_H

#include <bizid/bizid.h>
#include <glib.h>
#include <hiredis/hiredis.h>
#include <openssl/ssl.h>
#include <stdatomic.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

typedef struct bz_connection {
    const char *place;
    int socket;
    SSL *tls;
    redisReader *reader;
    GString *out; /* commands that are yet to be sent */
    int64_t deadline;
    bool timed_out;
    bool watching; /* a lone caller waits for this reply */
    int sleeps;    /* replies between one try at watching for a reply and the next */
    int sleeps_left;
    /* Waiting ends early once `*epoch` is no longer `opened_in`. */
    const atomic_uint *epoch;
    unsigned opened_in;
    int64_t idle_since;
} bz_connection;

/* `place` and `epoch` must outlive it. Close it whatever the result. */
bizid_status bz_connection_open(const char *place, SSL_CTX *tls, const atomic_uint *epoch,
                                int64_t deadline, bz_connection **connection, bizid_error *error);
void bz_connection_close(bz_connection *connection);

/* Whether the server has hung up on an idle connection. */
bool bz_connection_dropped(const bz_connection *connection);

/* Queues a command, given as words that end with NULL. */
void bz_connection_queue(bz_connection *connection, const char *const *words);
bizid_status bz_connection_send(bz_connection *connection, bizid_error *error);
bizid_status bz_connection_receive(bz_connection *connection, redisReply **reply,
                                   bizid_error *error);

/* The parts of a command, for callers that build theirs without allocating. */
void bz_append_count(GString *out, size_t count);
void bz_append_word(GString *out, const char *word, size_t length);
char *bz_append_blank_word(GString *out, size_t length);

#endif
