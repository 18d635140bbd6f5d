/* What Redis clients send as they connect, and to see that a connection is alive. */
#include "server/resp/commands.h"

#include <inttypes.h>

/* Clients choose their commands by this, and it is the release whose replies are followed. */
#define REDIS_VERSION "7.0.0"

/* Any user name will do, since the token alone decides the role. */
static bool authenticate(bz_client *client, const bz_resp_request *request, size_t token,
                         GString *out)
{
    bz_role role = bz_access_role(&client->hub->service->access, request->words[token],
                                  request->lengths[token]);
    if (role == BZ_STRANGER) {
        bz_resp_error(out, "WRONGPASS invalid username-password pair or user is disabled.");
        bz_count_add(&client->hub->meter->refusals, 1);
        return false;
    }
    client->role = role;
    return true;
}

static void set_name(bz_client *client, const char *name)
{
    g_free(client->name);
    client->name = g_strdup(name);
}

void bz_run_auth(bz_client *client, const bz_resp_request *request, GString *out)
{
    if (authenticate(client, request, request->count - 1, out)) {
        bz_resp_status(out, "OK");
    }
}

static void reply_field(GString *out, const char *name, const char *value)
{
    bz_resp_text(out, name);
    bz_resp_text(out, value);
}

/* In Redis's order, since some clients read the fields by position. */
static void describe_server(const bz_client *client, GString *out)
{
    bz_resp_map(out, 7, client->resp3);
    reply_field(out, "server", "redis");
    reply_field(out, "version", REDIS_VERSION);
    bz_resp_text(out, "proto");
    bz_resp_integer(out, client->resp3 ? 3 : 2);
    bz_resp_text(out, "id");
    bz_resp_integer(out, client->id);
    reply_field(out, "mode", "standalone");
    reply_field(out, "role", "master");
    bz_resp_text(out, "modules");
    bz_resp_array(out, 0);
}

void bz_run_hello(bz_client *client, const bz_resp_request *request, GString *out)
{
    if (request->count > 1 && !bz_word_is(request, 1, "2") && !bz_word_is(request, 1, "3")) {
        bz_resp_error(out, "NOPROTO unsupported protocol version");
        return;
    }
    const char *name = NULL;
    for (size_t i = 2; i < request->count; i++) {
        if (bz_word_is(request, i, "AUTH") && i + 2 < request->count) {
            i += 2;
            if (!authenticate(client, request, i, out)) {
                return;
            }
        } else if (bz_word_is(request, i, "SETNAME") && i + 1 < request->count) {
            name = request->words[++i];
        } else {
            bz_resp_error(out, "ERR Syntax error in HELLO option '%.64s'", request->words[i]);
            return;
        }
    }
    if (client->role == BZ_STRANGER) {
        bz_resp_error(out, "NOAUTH send AUTH first, or HELLO 3 AUTH default TOKEN");
        return;
    }
    if (name != NULL) {
        set_name(client, name);
    }
    if (request->count > 1) {
        client->resp3 = bz_word_is(request, 1, "3");
    }
    describe_server(client, out);
}

void bz_run_ok(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)client;
    (void)request;
    bz_resp_status(out, "OK");
}

void bz_run_quit(bz_client *client, const bz_resp_request *request, GString *out)
{
    client->quitting = true;
    bz_run_ok(client, request, out);
}

void bz_run_echo(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)client;
    bz_resp_bulk(out, request->words[1], request->lengths[1]);
}

void bz_run_ping(bz_client *client, const bz_resp_request *request, GString *out)
{
    if (request->count == 1) {
        bz_resp_status(out, "PONG");
    } else {
        bz_run_echo(client, request, out);
    }
}

/* Every database is the same one, so that a changed setting cannot start a counter again. */
void bz_run_select(bz_client *client, const bz_resp_request *request, GString *out)
{
    int64_t database = 0;
    if (!bz_word_to_integer(request, 1, &database)) {
        bz_resp_error(out, "ERR " BZ_NOT_AN_INTEGER);
    } else if (database < 0) {
        bz_resp_error(out, "ERR DB index is out of range");
    } else {
        bz_run_ok(client, request, out);
    }
}

void bz_run_client(bz_client *client, const bz_resp_request *request, GString *out)
{
    if (bz_word_is(request, 1, "SETNAME") && request->count == 3) {
        set_name(client, request->words[2]);
        bz_resp_status(out, "OK");
    } else if (bz_word_is(request, 1, "GETNAME") && client->name != NULL) {
        bz_resp_text(out, client->name);
    } else if (bz_word_is(request, 1, "GETNAME")) {
        bz_resp_null(out, client->resp3);
    } else if (bz_word_is(request, 1, "ID")) {
        bz_resp_integer(out, client->id);
    } else if (bz_word_is(request, 1, "SETINFO") || bz_word_is(request, 1, "NO-EVICT") ||
               bz_word_is(request, 1, "NO-TOUCH")) {
        bz_resp_status(out, "OK");
    } else {
        bz_resp_error(out, "ERR unknown subcommand '%.64s'", request->words[1]);
    }
}

void bz_run_config(bz_client *client, const bz_resp_request *request, GString *out)
{
    if (bz_word_is(request, 1, "GET")) {
        bz_resp_map(out, 0, client->resp3);
    } else {
        bz_resp_error(out, "ERR unknown subcommand '%.64s'", request->words[1]);
    }
}

void bz_run_info(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)request;
    bizid_error error;
    bizid_status readiness = bz_service_readiness(client->hub->service, &error);
    g_autofree char *text =
        g_strdup_printf("# Server\r\nredis_version:" REDIS_VERSION "\r\nredis_mode:standalone\r\n"
                        "bizid_version:%s\r\nbizid_status:%s\r\n\r\n"
                        "# Clients\r\nconnected_clients:%u\r\n\r\n"
                        "# Persistence\r\nloading:0\r\n\r\n"
                        "# Replication\r\nrole:master\r\nconnected_slaves:0\r\n\r\n"
                        "# Cluster\r\ncluster_enabled:0\r\n",
                        bizid_version(), bizid_status_name(readiness), client->hub->clients.length);
    bz_resp_text(out, text);
}

void bz_run_time(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)client;
    (void)request;
    int64_t now = g_get_real_time();
    g_autofree char *seconds = g_strdup_printf("%" PRId64, now / G_USEC_PER_SEC);
    g_autofree char *microseconds = g_strdup_printf("%" PRId64, now % G_USEC_PER_SEC);
    bz_resp_array(out, 2);
    bz_resp_text(out, seconds);
    bz_resp_text(out, microseconds);
}
