#include "store/redis/net/network.h"

#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/net/tls.h"

#include <string.h>

enum {
    LEAST_PATIENCE_MS = 500,
    MOST_PATIENCE_MS = 2000,
    RECHECK_IDLE_US = 100000,
    SUSPECT_US = 30000000
};

static void free_endpoint(void *item)
{
    bz_endpoint *endpoint = item;
    while (endpoint->idle_count > 0) {
        bz_connection_close(endpoint->idle[--endpoint->idle_count]);
    }
    g_free(endpoint->place);
    g_free(endpoint);
}

bizid_status bz_network_init(bz_network *network, const char *url, bool use_environment,
                             uint32_t timeout_ms, bizid_error *error)
{
    uint32_t patience_ms =
        CLAMP(timeout_ms / 5, MIN(timeout_ms, LEAST_PATIENCE_MS), MOST_PATIENCE_MS);
    *network = (bz_network){.patience_us = (int64_t)patience_ms * 1000,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .endpoints = g_ptr_array_new_with_free_func(free_endpoint)};
    BZ_TRY(bz_address_parse(url, &network->address, error));
    BZ_TRY(bz_address_load_passwords(&network->address, use_environment, error));
    return network->address.tls ? bz_tls_context_new(&network->address, &network->tls, error)
                                : BIZID_OK;
}

void bz_network_clear(bz_network *network)
{
    g_ptr_array_unref(network->endpoints);
    SSL_CTX_free(network->tls);
    bz_address_clear(&network->address);
}

void bz_network_abandon(bz_network *network)
{
    pthread_mutex_lock(&network->lock);
    network->closing = true;
    for (guint index = 0; index < network->endpoints->len; index++) {
        bz_endpoint_disconnect(network->endpoints->pdata[index]);
    }
    pthread_mutex_unlock(&network->lock);
}

bz_endpoint *bz_network_endpoint(bz_network *network, const char *place, bz_role role)
{
    pthread_mutex_lock(&network->lock);
    bz_endpoint *endpoint = NULL;
    for (guint index = 0; !endpoint && index < network->endpoints->len; index++) {
        bz_endpoint *each = network->endpoints->pdata[index];
        endpoint = each->role == role && g_str_equal(each->place, place) ? each : NULL;
    }
    if (!endpoint) {
        endpoint = g_new0(bz_endpoint, 1);
        endpoint->place = g_strdup(place);
        endpoint->role = role;
        g_ptr_array_add(network->endpoints, endpoint);
    }
    pthread_mutex_unlock(&network->lock);
    return endpoint;
}

bool bz_endpoint_is_suspect(const bz_endpoint *endpoint)
{
    int64_t silent_until = endpoint->silent_until;
    return silent_until != 0 && g_get_monotonic_time() < silent_until + SUSPECT_US;
}

void bz_endpoint_disconnect(bz_endpoint *endpoint)
{
    endpoint->epoch++;
}

/* Redis tells of its peers by IP address, so a certificate for a host in the URL will do too. */
static bizid_status check_certificate(const bz_network *network, const bz_connection *connection,
                                      bizid_error *error)
{
    bool named = !connection->tls || bz_tls_names(connection->tls, connection->place);
    for (guint index = 0; !named && index < network->address.seeds->len; index++) {
        named = bz_tls_names(connection->tls, network->address.seeds->pdata[index]);
    }
    return named ? BIZID_OK
                 : bz_fail(error, BIZID_UNAVAILABLE,
                           "TLS with Redis at %s failed: its certificate is for another host name",
                           connection->place);
}

static bizid_status converse(bz_connection *connection, const char *const *const *commands,
                             size_t count, redisReply **replies, bizid_error *error)
{
    for (size_t index = 0; index < count; index++) {
        bz_connection_queue(connection, commands[index]);
    }
    BZ_TRY(bz_connection_send(connection, error));
    for (size_t index = 0; index < count; index++) {
        BZ_TRY(bz_connection_receive(connection, &replies[index], error));
    }
    return BIZID_OK;
}

static bizid_status log_in(const bz_login *login, bz_connection *connection, bizid_error *error)
{
    if (!login->user && !login->password) {
        return BIZID_OK;
    }
    const char *password = login->password ? login->password : "";
    const char *const *command =
        login->user ? BZ_WORDS("AUTH", login->user, password) : BZ_WORDS("AUTH", password);
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(converse(connection, &command, 1, &reply, error));
    if (!bz_reply_refuses(reply, "")) {
        return BIZID_OK;
    }
    if (bz_reply_refuses(reply, "ERR max number of clients")) {
        return bz_reply_check(reply, connection->place, "AUTH", error);
    }
    /* Some refusals quote the command, so none is passed on. */
    return bz_fail(error, BIZID_FAILED, "Redis at %s refused to log in: %s", connection->place,
                   bz_reply_refuses(reply, "WRONGPASS")
                       ? "the user name or password is wrong, or the user is disabled"
                       : "a password was given, but it takes none");
}

static bizid_status select_database(unsigned database, bz_connection *connection,
                                    bizid_error *error)
{
    g_autofree char *number = g_strdup_printf("%u", database);
    const char *const *command = BZ_WORDS("SELECT", number);
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(converse(connection, &command, 1, &reply, error));
    return bz_reply_check(reply, connection->place, "SELECT", error);
}

static bizid_status establish(bz_network *network, bz_endpoint *endpoint, int64_t deadline,
                              bz_connection **connection, bizid_error *error)
{
    const bz_address *address = &network->address;
    BZ_TRY(bz_connection_open(endpoint->place, network->tls, &endpoint->epoch, deadline, connection,
                              error));
    BZ_TRY(check_certificate(network, *connection, error));
    BZ_TRY(log_in(endpoint->role == BZ_WATCHER ? &address->sentinel_login : &address->login,
                  *connection, error));
    return address->database && endpoint->role != BZ_WATCHER
               ? select_database(address->database, *connection, error)
               : BIZID_OK;
}

static bz_connection *take_idle(bz_network *network, bz_endpoint *endpoint)
{
    for (;;) {
        pthread_mutex_lock(&network->lock);
        bz_connection *idle = endpoint->idle_count ? endpoint->idle[--endpoint->idle_count] : NULL;
        pthread_mutex_unlock(&network->lock);
        if (!idle || (idle->opened_in == endpoint->epoch &&
                      (g_get_monotonic_time() - idle->idle_since < RECHECK_IDLE_US ||
                       !bz_connection_dropped(idle)))) {
            return idle;
        }
        bz_connection_close(idle);
    }
}

bizid_status bz_network_take(bz_network *network, bz_endpoint *endpoint, int64_t deadline,
                             bz_connection **connection, bizid_error *error)
{
    if (network->closing) {
        return bz_fail(error, BIZID_UNAVAILABLE, "the store is being closed");
    }
    *connection = take_idle(network, endpoint);
    if (*connection) {
        (*connection)->deadline = deadline;
        return BIZID_OK;
    }
    bizid_status status = establish(network, endpoint, deadline, connection, error);
    if (status != BIZID_OK) {
        bz_network_give_back(network, endpoint, g_steal_pointer(connection), false);
    }
    return status;
}

void bz_network_give_back(bz_network *network, bz_endpoint *endpoint, bz_connection *connection,
                          bool sound)
{
    connection->idle_since = g_get_monotonic_time();
    if (connection->timed_out || endpoint->silent_until != 0) {
        endpoint->silent_until =
            connection->timed_out ? connection->idle_since + network->patience_us : 0;
    }
    pthread_mutex_lock(&network->lock);
    if (sound && endpoint->idle_count < BZ_IDLE_CONNECTIONS) {
        endpoint->idle[endpoint->idle_count++] = g_steal_pointer(&connection);
    }
    /* What broke one connection has most likely broken the idle ones. */
    while (!sound && endpoint->idle_count > 0) {
        bz_connection_close(endpoint->idle[--endpoint->idle_count]);
    }
    pthread_mutex_unlock(&network->lock);
    if (connection) {
        bz_connection_close(connection);
    }
}

void bz_replies_free(redisReply **replies, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        g_clear_pointer(&replies[index], freeReplyObject);
    }
}

bizid_status bz_network_ask_all(bz_network *network, bz_endpoint *endpoint,
                                const char *const *const *commands, size_t count,
                                redisReply **replies, bizid_error *error)
{
    for (size_t index = 0; index < count; index++) {
        replies[index] = NULL;
    }
    int64_t now = g_get_monotonic_time();
    if (now < endpoint->silent_until) {
        return bz_fail(error, BIZID_UNAVAILABLE,
                       "cannot reach Redis at %s: it did not answer in time", endpoint->place);
    }
    bz_connection *connection = NULL;
    BZ_TRY(bz_network_take(network, endpoint, now + network->patience_us, &connection, error));
    bizid_status status = converse(connection, commands, count, replies, error);
    bz_network_give_back(network, endpoint, connection, status == BIZID_OK);
    if (status != BIZID_OK) {
        bz_replies_free(replies, count);
    }
    return status;
}

bizid_status bz_network_ask(bz_network *network, bz_endpoint *endpoint, const char *const *command,
                            redisReply **reply, bizid_error *error)
{
    BZ_TRY(bz_network_ask_all(network, endpoint, &command, 1, reply, error));
    return bz_reply_check(*reply, endpoint->place, command[0], error);
}
