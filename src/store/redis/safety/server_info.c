#include "store/redis/safety/server_info.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

#include <string.h>

enum { LEAST_MAJOR_VERSION = 7, ID_DIGITS = 40 };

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
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        if (g_str_has_prefix(*item, name)) {
            return g_utf8_make_valid(*item + strlen(name), -1);
        }
    }
    return g_strdup("");
}

/* NULL outside a Cluster, or if it does not answer. */
static json_t *ask_node_id(bz_network *network, const char *place)
{
    g_autoptr(redisReply) reply = NULL;
    if (network->address.deployment == BZ_CLUSTER) {
        bz_network_ask(network, bz_network_endpoint(network, place, BZ_DATA),
                       BZ_WORDS("CLUSTER", "MYID"), &reply, NULL);
    }
    return *bz_reply_text(reply) ? json_string(bz_reply_text(reply)) : NULL;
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
        json_object_set_new(json_object_get(server->facts, "following"), probe.run, json_true());
        json_object_set_new(
            json_object_get(server->facts, "attached"), probe.run,
            json_pack("{ss so*}", "address", place, "node", ask_node_id(network, place)));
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
            g_str_equal(probe.run, run)) {
            const char *role = probe.is_primary ? "promoted" : "following";
            json_object_set_new(json_object_get(server->facts, role), run, json_true());
        }
    }
}

/* Imitations of Redis leave these out, or fill them with one digit. */
static bool is_random_id(const char *info, const char *name)
{
    g_autofree char *id = bz_info_text(info, name);
    return strspn(id, "0123456789abcdef") == ID_DIGITS &&
           strspn(id, (char[]){*id, '\0'}) < BZ_RUN_ID_SIZE - 1;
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
    if (!is_random_id(info, "run_id") || !is_random_id(info, "master_replid")) {
        return bz_fail(error, BIZID_FAILED,
                       "the server at %s gives no true run_id and master_replid in INFO, so bizid "
                       "could not tell when it has restarted; use Redis or Valkey",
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

/* A node outlives its process. Outside a Cluster it is a port and a directory. */
static bizid_status describe_node(bz_network *network, bz_endpoint *primary, const char *info,
                                  json_t *facts, bizid_error *error)
{
    const char *const *question = BZ_WORDS("CONFIG", "GET", "dir");
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(bz_network_ask_all(network, primary, &question, 1, &reply, error));
    g_autofree char *directory = g_utf8_make_valid(bz_reply_field(reply, "dir"), -1);
    json_object_set_new(facts, "node",
                        json_sprintf("%d %s", (int)bz_info_number(info, "tcp_port"), directory));
    return BIZID_OK;
}

/* In a Cluster it has an id, and counts the failovers of its slots itself. */
static bizid_status describe_cluster_node(bz_network *network, bz_endpoint *primary, json_t *facts,
                                          bizid_error *error)
{
    const char *const *questions[] = {BZ_WORDS("CLUSTER", "MYID"), BZ_WORDS("CLUSTER", "INFO")};
    redisReply *replies[2];
    BZ_TRY(bz_network_ask_all(network, primary, questions, 2, replies, error));
    g_autoptr(redisReply) name = replies[0];
    g_autoptr(redisReply) state = replies[1];
    BZ_TRY(bz_reply_check(name, primary->place, "CLUSTER MYID", error));
    BZ_TRY(bz_reply_check(state, primary->place, "CLUSTER INFO", error));
    g_autofree char *id = g_utf8_make_valid(bz_reply_text(name), -1);
    json_int_t epoch = bz_info_number(bz_reply_text(state), "cluster_my_epoch");
    json_object_update_new(facts, json_pack("{ss s[s] si sI}", "node", id, "voters", id, "majority",
                                            1, "epoch", epoch));
    return BIZID_OK;
}

static json_t *true_or_absent(bool truth)
{
    return truth ? json_true() : NULL;
}

static json_t *describe_process(const bz_server_info *server, const char *info)
{
    uint64_t previous = info_repl_id(info, "master_replid2");
    return json_pack(
        "{ss sI so* sb ss ss sb so* so* s{} s{} s{} s{} s{}}", "run", server->run, "pid",
        (json_int_t)bz_info_number(info, "process_id"), "previous",
        previous ? bz_script_repl_id(previous) : NULL, "alone",
        !bz_info_number(info, "repl_backlog_active"), "disk", bz_disk_medium(server->disk),
        "loaded", bz_info_number(info, "aof_enabled") ? "aof" : "rdb", "strict",
        server->disk == BZ_DISK_STRICT, "timed", true_or_absent(bz_disk_is_timed(server->disk)),
        "blind", true_or_absent(bz_disk_is_hidden(server->disk)), "attached", "online", "following",
        "promoted", "overdue");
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
    server->save_failed = bz_info_is(info, "rdb_last_bgsave_status", "err") &&
                          !bz_info_number(info, "rdb_bgsave_in_progress");
    server->facts = describe_process(server, info);
    /* Statistics can be reset, so these only ever add a reason to stop. */
    json_object_update_new(server->facts,
                           json_pack("{sb sI}", "has_synced",
                                     bz_info_number(info, "total_net_repl_input_bytes") > 0,
                                     "full_syncs", (json_int_t)bz_info_number(info, "sync_full")));
    probe_replicas(network, info, replica_set, server);
    if (server->probes->len < bz_info_number(info, "connected_slaves")) {
        json_object_set_new(server->facts, "hidden", json_true());
    }
    bool in_cluster = network->address.deployment == BZ_CLUSTER;
    BZ_TRY(in_cluster ? describe_cluster_node(network, source, server->facts, error)
                      : describe_node(network, source, info, server->facts, error));
    const char *name = in_cluster ? bz_member_text(server->facts, "node") : primary->place;
    if (polled && json_object_get(polled->named, name)) {
        json_object_set_new(server->facts, "named", json_true());
        json_object_update(server->facts, polled->votes);
    }
    return BIZID_OK;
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
