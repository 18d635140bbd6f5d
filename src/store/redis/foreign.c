/* Reading the counters that some other program keeps in a Redis. */
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/redis.h"
#include "store/redis/topology/topology.h"

#include <string.h>

typedef struct scanner {
    bz_network network;
    const char *match;
    bool (*visit)(void *context, const char *key, const char *value);
    void *context;
    bool stopped;
} scanner;

static bizid_status read_values(scanner *self, bz_connection *connection, const redisReply *keys,
                                bizid_error *error)
{
    for (size_t index = 0; index < bz_reply_length(keys); index++) {
        bz_connection_queue(connection, BZ_WORDS("GET", bz_reply_text(bz_reply_at(keys, index))));
    }
    BZ_TRY(bz_connection_send(connection, error));
    for (size_t index = 0; index < bz_reply_length(keys); index++) {
        g_autoptr(redisReply) value = NULL;
        BZ_TRY(bz_connection_receive(connection, &value, error));
        BZ_TRY(bz_reply_check(value, connection->place, "GET", error));
        if (value->type == REDIS_REPLY_STRING && !self->stopped) {
            /* A NUL must not cut a value short and leave a smaller number. */
            g_autofree char *text = g_utf8_make_valid(value->str, (gssize)value->len);
            self->stopped = !self->visit(self->context, bz_reply_text(keys->element[index]), text);
        }
    }
    return BIZID_OK;
}

static bizid_status scan_server(scanner *self, bz_endpoint *server, bizid_error *error)
{
    char cursor[24] = "0";
    do {
        g_autoptr(redisReply) page = NULL;
        BZ_TRY(bz_network_ask(
            &self->network, server,
            BZ_WORDS("SCAN", cursor, "MATCH", self->match, "COUNT", "1000", "TYPE", "string"),
            &page, error));
        bz_connection *connection = NULL;
        BZ_TRY(bz_network_take(&self->network, server, bz_network_deadline(&self->network),
                               &connection, error));
        bizid_status status = read_values(self, connection, bz_reply_at(page, 1), error);
        bz_network_give_back(&self->network, server, connection, status == BIZID_OK);
        BZ_TRY(status);
        g_strlcpy(cursor, bz_reply_text(bz_reply_at(page, 0)), sizeof cursor);
    } while (bz_parse_serial(cursor) != 0 && !self->stopped);
    return BIZID_OK;
}

static bizid_status scan_servers(scanner *self, bizid_error *error)
{
    g_auto(bz_topology) topology = {0};
    BZ_TRY(bz_topology_discover(&self->network, true, &topology, error));
    g_autoptr(GPtrArray) servers = bz_topology_primaries(&topology);
    for (guint index = 0; index < topology.others->len; index++) {
        bz_add_endpoint(servers, topology.others->pdata[index]);
    }
    for (guint index = 0; index < servers->len && !self->stopped; index++) {
        BZ_TRY(scan_server(self, servers->pdata[index], error));
    }
    return BIZID_OK;
}

bizid_status bz_scan_foreign_redis(const char *url, const char *match, const bizid_options *options,
                                   bool (*visit)(void *context, const char *key, const char *value),
                                   void *context, bizid_error *error)
{
    /* The password in the environment is the store's, and is not sent to another server. */
    scanner self = {.match = match, .visit = visit, .context = context};
    bizid_status status = bz_network_init(&self.network, url, false, options->timeout_ms, error);
    if (status == BIZID_OK) {
        status = scan_servers(&self, error);
    }
    bz_network_clear(&self.network);
    return status;
}
