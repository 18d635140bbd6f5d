#include "store/redis/safety/check.h"

#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/safety/lease.h"
#include "store/redis/safety/shard_report.h"

enum { SAVE_AGAIN_US = 5000000, CLOCK_JITTER_MS = 100 };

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
    } else if (behind && any_flag(round, "running") && bz_member_flag(server->facts, "writes")) {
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
        json_object_update(primary->replica_set, json_object_get(result, "replicas"));
        primary->has_replica_set[shard] = primary->has_replica_set[shard] && !whole;
        if (bz_member_flag(result, "running")) {
            primary->has_replica_set[shard] = true;
            primary->lease_ms = bz_member_number(result, "lease_ms");
            primary->last.at_ms = bz_member_number(result, "now_ms");
        }
    }
    primary->last.read_at = g_get_monotonic_time();
}

/* The shards say which file they rely on: see note_disk() in lua/replica_set.lua. */
static void take_disk(bz_primary *primary, const bz_server_info *server, const bz_round *round)
{
    bz_disk relied_on = BZ_DISK_NONE;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const json_t *result = round->results[shard];
        bz_disk disk = !bz_member_flag(result, "timed")
                           ? bz_disk_by_forking(bz_member_text(result, "disk"))
                       : bz_disk_is_timed(server->disk) ? server->disk
                                                        : BZ_DISK_EVERY_SECOND;
        relied_on = MAX(relied_on, disk);
        if (*bz_member_text(result, "former_disk")) {
            g_strlcpy(primary->last.former_disk, bz_member_text(result, "former_disk"),
                      sizeof primary->last.former_disk);
        }
    }
    primary->last.disk = relied_on;
}

/* Where shards tell of several waits, the others are left for later. */
static void take_begun_wait(bz_primary *primary, const bz_round *round)
{
    bz_disk_wait *wait = &primary->begun;
    *wait = (bz_disk_wait){0};
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const json_t *begun = json_object_get(round->results[shard], "begun");
        bool usable = begun && bz_member_number(begun, "method") == primary->last.disk;
        if (usable && !wait->begun) {
            *wait = (bz_disk_wait){
                .disk = primary->last.disk, .begun = true, .mark = bz_member_number(begun, "mark")};
        }
        primary->begun_counts[shard] = usable && bz_member_number(begun, "mark") == wait->mark
                                           ? (uint64_t)bz_member_number(begun, "count")
                                           : 0;
    }
}

/* `before` is the check before, and `since` is when this one began. If the clock has stepped back
 * between them, it may have run on until just now. */
static void take_clock(bz_primary *primary, const bz_primary_state *before, int64_t since,
                       const bz_round *round)
{
    int64_t expected_ms = before->at_ms + (since - before->read_at) / 1000;
    if (before->repl_id != primary->last.repl_id) {
        primary->clock_peak_ms = 0;
    } else if (before->at_ms && primary->last.at_ms &&
               primary->last.at_ms + CLOCK_JITTER_MS < expected_ms) {
        primary->clock_peak_ms = MAX(primary->clock_peak_ms, expected_ms);
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        primary->clock_peak_ms =
            MAX(primary->clock_peak_ms, bz_member_number(round->results[shard], "clock_ms"));
    }
}

static void note_missing_replicas(bz_redis *redis, const bz_primary *primary,
                                  const bz_server_info *server)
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

/* After a snapshot fails, Redis refuses everybody's writes until one succeeds, and may not try for
 * an hour. The one that failed was most likely bizid's. */
static void retry_failed_save(bz_redis *redis, bz_primary *primary, const bz_server_info *server)
{
    if (server->save_failed && server->disk == BZ_DISK_SNAPSHOTS &&
        g_get_monotonic_time() >= primary->save_again_at) {
        g_autoptr(redisReply) reply = NULL;
        bz_network_ask(&redis->network, primary->endpoint, BZ_WORDS("BGSAVE"), &reply, NULL);
        primary->save_again_at = g_get_monotonic_time() + SAVE_AGAIN_US;
    }
}

static bizid_status read_facts(bz_redis *redis, bz_primary *primary, const bz_topology *polled,
                               bool leasing, bz_server_info *server, bizid_error *error)
{
    bz_server_info_clear(server);
    BZ_TRY(bz_server_info_read(&redis->network, primary->endpoint, polled, primary->replica_set,
                               server, error));
    json_object_set_new(server->facts, "leasing", json_boolean(leasing));
    json_object_set_new(server->facts, "writes", json_boolean(redis->store.writes));
    bz_leases_find_overdue(primary, server);
    if (*primary->run && !g_str_equal(primary->run, server->run)) {
        bz_endpoint_disconnect(primary->endpoint);
    }
    g_strlcpy(primary->run, server->run, sizeof primary->run);
    retry_failed_save(redis, primary, server);
    return BIZID_OK;
}

/* A fork should confirm all that it can. A log is confirmed cheaply and often, but what the shards
 * know of the server's clock must be recent. */
static bool must_check_all(const bz_primary *primary, const bz_server_info *server, int64_t now)
{
    bz_disk disk = MAX(server->disk, primary->last.disk);
    return bz_disk_forks(disk) ||
           (disk == BZ_DISK_EVERY_SECOND && now - primary->whole.read_at > G_USEC_PER_SEC);
}

static bizid_status check_primary(bz_redis *redis, bz_primary *primary, const bz_topology *polled,
                                  bool leasing, bool only_wanted, bizid_error *error)
{
    int64_t since = g_get_monotonic_time();
    g_auto(bz_server_info) server = {0};
    BZ_TRY(read_facts(redis, primary, polled, leasing, &server, error));

    bool whole = !only_wanted || must_check_all(primary, &server, since);
    g_auto(bz_round) round = {0};
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        round.shards[shard] = bz_shard_primary(redis, shard) == primary->endpoint &&
                              (whole || redis->shards[shard].urgency != BZ_UNHURRIED);
    }
    pthread_mutex_unlock(&redis->lock);
    BZ_TRY(gather_reports(redis, &server, &round, error));
    /* A host that has just come learns only now which replicas it should have asked. */
    if (find_stop(&round, "unwitnessed") && json_object_size(primary->replica_set) == 0) {
        take_replica_set(primary, &round, whole);
        BZ_TRY(read_facts(redis, primary, polled, leasing, &server, error));
        BZ_TRY(gather_reports(redis, &server, &round, error));
    }

    bool challenged = find_stop(&round, "unwitnessed") || find_stop(&round, "failback");
    const bz_primary_state before = primary->last;
    primary->last =
        (bz_primary_state){.repl_id = server.repl_id,
                           .seconds_since_save = server.seconds_since_save,
                           .named = bz_member_flag(server.facts, "named") && !challenged};
    take_replica_set(primary, &round, whole);
    take_disk(primary, &server, &round);
    take_begun_wait(primary, &round);
    take_clock(primary, &before, since, &round);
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
    note_missing_replicas(redis, primary, &server);
    if (whole) {
        primary->calm = bz_leases_update(redis, primary, &server, &round, leasing);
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
