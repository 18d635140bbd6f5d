/* The servers that one store talks to, each with a pool of logged-in connections. Thread-safe. */
#ifndef BZ_STORE_REDIS_NET_NETWORK_H
#define BZ_STORE_REDIS_NET_NETWORK_H

#include "store/redis/net/address.h"
#include "store/redis/net/connection.h"

#include <pthread.h>

#define BZ_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { BZ_IDLE_CONNECTIONS = 4 };

/* A witness is a data server's address, kept apart so that it can be connected to afresh. */
typedef enum bz_role { BZ_DATA, BZ_WATCHER, BZ_WITNESS } bz_role;

/* Lasts as long as its network, so endpoints compare as pointers. */
typedef struct bz_endpoint {
    char *place;
    bz_role role;
    atomic_uint epoch;
    _Atomic int64_t silent_until; /* it timed out lately; asking again would only hold things up */
    bz_connection *idle[BZ_IDLE_CONNECTIONS];
    size_t idle_count;
} bz_endpoint;

typedef struct bz_network {
    bz_address address;
    SSL_CTX *tls;
    int64_t patience_us; /* for one question, as against a caller's whole time-out */
    atomic_bool closing;
    pthread_mutex_t lock;
    GPtrArray *endpoints;
} bz_network;

/* For one question that is asked now. */
static inline int64_t bz_network_deadline(const bz_network *network)
{
    return g_get_monotonic_time() + network->patience_us;
}

/* Clear it whatever the result. */
bizid_status bz_network_init(bz_network *network, const char *url, bool use_environment,
                             uint32_t timeout_ms, bizid_error *error);
void bz_network_clear(bz_network *network);

/* Ends every wait, and refuses new ones. */
void bz_network_abandon(bz_network *network);

bz_endpoint *bz_network_endpoint(bz_network *network, const char *place, bz_role role);

/* It timed out in the last half minute, so others should be asked if they will do. */
bool bz_endpoint_is_suspect(const bz_endpoint *endpoint);

/* Ends the waits on its connections, and has them made afresh. */
void bz_endpoint_disconnect(bz_endpoint *endpoint);

bizid_status bz_network_take(bz_network *network, bz_endpoint *endpoint, int64_t deadline,
                             bz_connection **connection, bizid_error *error);
void bz_network_give_back(bz_network *network, bz_endpoint *endpoint, bz_connection *connection,
                          bool sound);

/* Sends commands together. Replies, which may be errors, are the caller's to free. */
bizid_status bz_network_ask_all(bz_network *network, bz_endpoint *endpoint,
                                const char *const *const *commands, size_t count,
                                redisReply **replies, bizid_error *error);

/* One command, whose error reply is a failure. */
bizid_status bz_network_ask(bz_network *network, bz_endpoint *endpoint, const char *const *command,
                            redisReply **reply, bizid_error *error);

void bz_replies_free(redisReply **replies, size_t count);

#endif
