#include "store/redis/safety/server_info.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

#include <string.h>

enum { LEAST_MAJOR_VERSION = 7 };

static uint64_t info_repl_id(const char *info, const char *name)
{
    g_autofree char *id = bz_info_text(info, name);
    return bz_parse_repl_id(id);
}

static void info_run(const char *info, char run[BZ_RUN_ID_SIZE])
{
    g_autofree char *id = bz_info_text(info, "run_id");
    g_strlcpy(run, id, BZ_RUN_ID_SIZE);
}

bizid_status bz_probe_replica(bz_network *network, const char *place, bz_probe *probe,
                              bizid_error *error)
{
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(bz_network_ask(network, bz_network_endpoint(network, place, BZ_DATA),
                          BZ_WORDS("INFO", "server", "replication"), &reply, error));
    const char *info = bz_reply_text(reply);
    *probe = (bz_probe){.is_primary = bz_info_is(info, "role", "master"),
                        .repl_id = info_repl_id(info, "master_replid"),
                        .offset = bz_info_number(info, "slave_repl_offset")};
    info_run(info, probe->run);
    return BIZID_OK;
}

bool bz_probe_holds(const bz_probe *probe, const char *run, uint64_t repl_id, int64_t offset)
{
    return g_str_equal(probe->run, run) && !probe->is_primary && probe->repl_id == repl_id &&
           probe->offset >= offset;
}

bizid_status bz_stream_offset(bz_network *network, bz_endpoint *primary, uint64_t repl_id,
                              int64_t *offset, bizid_error *error)
{
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(bz_network_ask(network, primary, BZ_WORDS("INFO", "replication"), &reply, error));
    *offset = bz_info_number(bz_reply_text(reply), "master_repl_offset");
    return info_repl_id(bz_reply_text(reply), "master_replid") == repl_id
               ? BIZID_OK
               : bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s has just restarted or failed over",
                         primary->place);
}

/* From a list of name=value, for g_free(). */
static char *listed(const char *list, const char *name)
{
    g_auto(GStrv) items = g_strsplit_set(list, ", ", -1);
    for (char **item = items; *item; item++) {
        if (g_str_has_prefix(*item, name)) {
            return g_utf8_make_valid(*item + strlen(name), -1);
        }
    }
    return g_strdup("");
}

static void note_attached(bz_network *network, const char *line, bz_server_info *server)
{
    g_autofree char *ip = listed(line, "ip=");
    g_autofree char *port = listed(line, "port=");
    g_autofree char *place = bz_join_host(ip, port);
    bz_probe probe;
    bizid_error error;
    if (bz_probe_replica(network, place, &probe, &error) != BIZID_OK) {
        json_object_set_new(server->unreachable, place, json_string(error.message));
    } else if (!probe.is_primary) {
        g_array_append_val(server->probes, probe);
        json_object_set_new(json_object_get(server->facts, "attached"), probe.run,
                            json_string(place));
        if (strstr(line, "state=online") && probe.repl_id == server->repl_id) {
            json_object_set_new(json_object_get(server->facts, "online"), probe.run, json_true());
        }
    }
}

static void probe_replicas(bz_network *network, const char *info, json_t *replica_set,
                           bz_server_info *server)
{
    for (int index = 0;; index++) {
        g_autofree char *name = g_strdup_printf("slave%d", index);
        g_autofree char *line = bz_info_text(info, name);
        if (!*line) {
            break;
        }
        note_attached(network, line, server);
    }
    const char *run = NULL;
    json_t *replica = NULL;
    json_object_foreach (replica_set, run, replica) {
        bz_probe probe;
        if (!json_object_get(json_object_get(server->facts, "attached"), run) &&
            bz_probe_replica(network, bz_member_text(replica, "address"), &probe, NULL) ==
                BIZID_OK &&
            probe.is_primary) {
            json_object_set_new(json_object_get(server->facts, "promoted"), probe.run, json_true());
        }
    }
}

static bizid_status check_server(const bz_network *network, const bz_endpoint *primary,
                                 const char *info, bizid_error *error)
{
    if (bz_info_is(info, "redis_mode", "sentinel") || bz_info_is(info, "server_mode", "sentinel")) {
        return bz_fail(error, BIZID_FAILED, "%s is a Sentinel; use redis+sentinel://",
                       primary->place);
    }
    if (bz_info_number(info, "redis_version") < LEAST_MAJOR_VERSION) {
        return bz_fail(error, BIZID_FAILED, "Redis at %s is too old; bizid needs 7.0 or later",
                       primary->place);
    }
    if (bz_info_number(info, "cluster_enabled") && network->address.deployment != BZ_CLUSTER) {
        return bz_fail(error, BIZID_FAILED,
                       "Redis at %s is part of a Cluster; use redis+cluster://", primary->place);
    }
    /* Until it has loaded, a server says that it has no append-only log. */
    if (bz_info_number(info, "loading")) {
        return bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s is loading its data", primary->place);
    }
    if (!bz_info_is(info, "role", "master")) {
        return bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s is a replica, and takes no writes",
                       primary->place);
    }
    return BIZID_OK;
}

/* A node outlives its process. In a Cluster it has an id; elsewhere it is a port and a directory.
 */
static bizid_status describe_node(bz_network *network, bz_endpoint *primary, const char *info,
                                  json_t *facts, bizid_error *error)
{
    bool cluster = network->address.deployment == BZ_CLUSTER;
    const char *const *questions[] = {
        cluster ? BZ_WORDS("CLUSTER", "MYID") : BZ_WORDS("CONFIG", "GET", "dir"),
        cluster ? BZ_WORDS("CLUSTER", "INFO") : BZ_WORDS("CLIENT", "INFO")};
    redisReply *replies[2];
    BZ_TRY(bz_network_ask_all(network, primary, questions, 2, replies, error));
    g_autoptr(redisReply) name = replies[0];
    g_autoptr(redisReply) more = replies[1];
    if (cluster) {
        BZ_TRY(bz_reply_check(name, primary->place, "CLUSTER MYID", error));
        BZ_TRY(bz_reply_check(more, primary->place, "CLUSTER INFO", error));
        g_autofree char *id = g_utf8_make_valid(bz_reply_text(name), -1);
        json_object_set_new(facts, "node", json_string(id));
        json_object_set_new(facts, "epoch",
                            json_integer(bz_info_number(bz_reply_text(more), "cluster_my_epoch")));
        return BIZID_OK;
    }
    g_autofree char *directory = g_utf8_make_valid(bz_reply_field(name, "dir"), -1);
    g_autofree char *address = listed(bz_reply_text(more), "laddr=");
    json_object_set_new(facts, "node",
                        json_sprintf("%d %s", (int)bz_info_number(info, "tcp_port"), directory));
    /* An address that is denied matches no other. */
    json_object_set_new(facts, "address",
                        json_string(*address ? address : bz_member_text(facts, "run")));
    return BIZID_OK;
}

static void note_standing(const bz_network *network, bz_endpoint *primary,
                          const bz_topology *polled, json_t *facts)
{
    bool named = polled && g_ptr_array_find(polled->named, primary, NULL);
    json_object_set_new(facts, "named", json_boolean(named));
    if (named && network->address.deployment == BZ_SENTINEL) {
        json_object_set_new(facts, "sentinel", json_true());
        json_object_set_new(facts, "epoch", json_integer(polled->epoch));
    }
    if (named && polled->owners) {
        json_object_set(facts, "owners", polled->owners);
    }
}

bizid_status bz_server_info_read(bz_network *network, bz_endpoint *primary,
                                 const bz_topology *polled, json_t *replica_set,
                                 bz_server_info *server, bizid_error *error)
{
    *server = (bz_server_info){.probes = g_array_new(FALSE, FALSE, sizeof(bz_probe)),
                               .unreachable = json_object()};
    /* Alone, a server is named by a fresh connection to the configured address leading to it. */
    bz_endpoint *source = primary;
    if (polled && network->address.deployment == BZ_STANDALONE) {
        source = bz_network_endpoint(network, primary->place, BZ_WITNESS);
        bz_endpoint_disconnect(source);
    }
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(bz_network_ask(network, source, BZ_WORDS("INFO"), &reply, error));
    const char *info = bz_reply_text(reply);
    BZ_TRY(check_server(network, primary, info, error));
    BZ_TRY(bz_disk_find(network, source, &server->disk, error));

    info_run(info, server->run);
    server->repl_id = info_repl_id(info, "master_replid");
    server->seconds_since_save = bz_info_number(info, "server_time_usec") / G_USEC_PER_SEC -
                                 bz_info_number(info, "rdb_last_save_time");
    uint64_t previous = info_repl_id(info, "master_replid2");
    server->facts = json_pack("{ss so* ss ss sb sb sI s{} s{} s{}}", "run", server->run, "previous",
                              previous ? bz_script_repl_id(previous) : NULL, "disk",
                              bz_disk_medium(server->disk), "loaded",
                              bz_info_number(info, "aof_enabled") ? "aof" : "rdb", "strict",
                              server->disk == BZ_DISK_STRICT, "was_replica",
                              bz_info_number(info, "total_net_repl_input_bytes") > 0, "uptime_ms",
                              (json_int_t)(bz_info_number(info, "uptime_in_seconds") - 1) * 1000,
                              "attached", "online", "promoted");
    note_standing(network, primary, polled, server->facts);
    probe_replicas(network, info, replica_set, server);
    return describe_node(network, source, info, server->facts, error);
}

void bz_server_info_clear(bz_server_info *server)
{
    json_decref(server->facts);
    json_decref(server->unreachable);
    if (server->probes) {
        g_array_unref(server->probes);
    }
    *server = (bz_server_info){0};
}
