#include "store/redis/safety/check.h"

#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/safety/shard_report.h"

#include <string.h>

static const json_t *find_stop(const bz_round *round, const char *kind)
{
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const json_t *stop = json_object_get(round->results[shard], "stop");
        if (g_str_equal(bz_member_text(stop, "kind"), kind)) {
            return stop;
        }
    }
    return NULL;
}

static bool any_flag(const bz_round *round, const char *name)
{
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (bz_member_flag(round->results[shard], name)) {
            return true;
        }
    }
    return false;
}

static bizid_status show_facts(bz_redis *redis, const bz_server_info *server, bz_round *round,
                               bizid_error *error)
{
    pthread_mutex_lock(&redis->lock);
    json_t *ask = json_pack("{so sO sI}", "repl_id", bz_script_repl_id(server->repl_id), "server",
                            server->facts, "checked_ms", (json_int_t)redis->memory.checked_ms);
    pthread_mutex_unlock(&redis->lock);
    return bz_operate_round(redis, (bz_operation){.name = "check", .ask = ask}, round,
                            bz_network_deadline(&redis->network), error);
}

static bizid_status gather_reports(bz_redis *redis, const bz_server_info *server, bz_round *round,
                                   bizid_error *error)
{
    BZ_TRY(show_facts(redis, server, round, error));
    const json_t *behind = find_stop(round, "behind");
    if (find_stop(round, "other")) {
        BZ_TRY(bz_identify(redis, error));
    } else if (behind && any_flag(round, "running")) {
        /* What took one shard back took them all, whether or not any host can tell. */
        json_t *ask =
            json_pack("{ss so sI}", "kind", "behind", "repl_id", bz_script_repl_id(server->repl_id),
                      "began_ms", (json_int_t)bz_member_number(behind, "at_ms"));
        BZ_TRY(bz_operate_round(redis, (bz_operation){.name = "stop", .ask = ask}, round,
                                bz_network_deadline(&redis->network), error));
    } else {
        return BIZID_OK;
    }
    return show_facts(redis, server, round, error);
}

static void take_replica_set(bz_primary *primary, const bz_round *round, bool whole)
{
    if (whole) {
        json_object_clear(primary->replica_set);
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        json_t *result = round->results[shard];
        primary->has_replica_set[shard] = primary->has_replica_set[shard] && !whole;
        if (bz_member_flag(result, "running")) {
            primary->has_replica_set[shard] = true;
            json_object_update(primary->replica_set, json_object_get(result, "replicas"));
            primary->lease_ms = bz_member_number(result, "lease_ms");
            primary->last.at_ms = bz_member_number(result, "now_ms");
        }
        if (*bz_member_text(result, "former_disk")) {
            g_strlcpy(primary->last.former_disk, bz_member_text(result, "former_disk"),
                      sizeof primary->last.former_disk);
        }
    }
}

/* Rule 6. The server info shows which replicas have caught up with the check before. Their leases
 * run from then, provided that this primary has not been replaced since. Returns whether all have.
 */
static bool renew_leases(bz_redis *redis, const bz_primary *primary, const bz_server_info *server,
                         const bz_round *reports, bool leasing)
{
    const bz_primary_state *before = &primary->whole;
    json_auto_t *holders = json_array();
    for (guint index = 0; before->repl_id == server->repl_id && index < server->probes->len;
         index++) {
        const bz_probe *probe = &g_array_index(server->probes, bz_probe, index);
        if (json_object_get(primary->replica_set, probe->run) &&
            bz_probe_holds(probe, probe->run, before->repl_id, before->offset)) {
            json_array_append_new(holders, json_string(probe->run));
        }
    }
    bool all_follow = json_array_size(holders) == json_object_size(primary->replica_set);
    if (leasing && json_array_size(holders) > 0 && before->offset > 0 &&
        (all_follow || primary->last.named)) {
        g_auto(bz_round) round = {0};
        for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
            round.shards[shard] =
                before->running[shard] && bz_member_flag(reports->results[shard], "due");
        }
        json_t *ask = json_pack("{so sI sO}", "repl_id", bz_script_repl_id(before->repl_id),
                                "at_ms", (json_int_t)before->at_ms, "holders", holders);
        bz_operate_round(redis, (bz_operation){.name = "renew", .ask = ask}, &round,
                         bz_network_deadline(&redis->network), NULL);
    }
    return all_follow;
}

static void note_absences(bz_redis *redis, const bz_primary *primary, const bz_server_info *server)
{
    bool missing = false;
    const char *run = NULL;
    json_t *replica = NULL;
    json_object_foreach (primary->replica_set, run, replica) {
        missing = missing || !json_object_get(json_object_get(server->facts, "attached"), run);
    }
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (primary->last.running[shard]) {
            redis->shards[shard].replica_missing = missing;
        }
    }
    pthread_mutex_unlock(&redis->lock);
}

static bizid_status check_primary(bz_redis *redis, bz_primary *primary, const bz_topology *polled,
                                  bool leasing, bool only_wanted, bizid_error *error)
{
    int64_t since = g_get_monotonic_time();
    g_auto(bz_server_info) server = {0};
    BZ_TRY(bz_server_info_read(&redis->network, primary->endpoint, polled, primary->replica_set,
                               &server, error));
    json_object_set_new(server.facts, "leasing", json_boolean(leasing));
    json_object_set_new(
        server.facts, "named_after_ms",
        json_integer(primary->whole.repl_id == server.repl_id ? primary->whole.at_ms : 0));
    if (*primary->run && !g_str_equal(primary->run, server.run)) {
        bz_endpoint_disconnect(primary->endpoint);
    }
    g_strlcpy(primary->run, server.run, sizeof primary->run);

    bool whole = !only_wanted || (!bz_disk_is_prompt(server.disk));
    g_auto(bz_round) round = {0};
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        round.shards[shard] = bz_shard_primary(redis, shard) == primary->endpoint &&
                              (whole || redis->shards[shard].urgency != BZ_UNHURRIED);
    }
    pthread_mutex_unlock(&redis->lock);
    BZ_TRY(gather_reports(redis, &server, &round, error));

    primary->last = (bz_primary_state){.repl_id = server.repl_id,
                                       .disk = server.disk,
                                       .seconds_since_save = server.seconds_since_save,
                                       .named = bz_member_flag(server.facts, "named")};
    take_replica_set(primary, &round, whole);
    if (json_object_size(primary->replica_set) > 0) {
        BZ_TRY(bz_stream_offset(&redis->network, primary->endpoint, server.repl_id,
                                &primary->last.offset, error));
    }
    bizid_error doubt = {0};
    if (polled) {
        bz_error_set(&doubt, BIZID_UNAVAILABLE, "cannot tell whether %s is the primary: %s",
                     primary->endpoint->place, polled->doubt.message);
    }
    bz_take_shard_reports(redis, primary, &round, polled ? &doubt : NULL, since, !only_wanted);
    note_absences(redis, primary, &server);
    if (whole) {
        primary->calm = renew_leases(redis, primary, &server, &round, leasing);
        primary->whole = primary->last;
    }
    primary->calm = primary->calm && !any_flag(&round, "doubt");
    return BIZID_OK;
}

bizid_status bz_check_primary(bz_redis *redis, bz_primary *primary, const bz_topology *polled,
                              bool leasing, bool only_wanted, bizid_error *error)
{
    int64_t since = g_get_monotonic_time();
    bizid_status status = check_primary(redis, primary, polled, leasing, only_wanted, error);
    if (status != BIZID_OK) {
        primary->calm = false;
        bz_note_failure(redis, primary->endpoint, since, error);
        /* Calls for a Cluster's other nodes share a round trip with those that wait for this one.
         */
        if (redis->network.address.deployment == BZ_CLUSTER &&
            primary->endpoint->silent_until > g_get_monotonic_time()) {
            bz_endpoint_disconnect(primary->endpoint);
        }
    }
    return status;
}
