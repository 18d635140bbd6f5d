/* In plain words, which faults this Redis rides through, which stop it, and what to change. */
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"

#include <stdarg.h>

#define USE_A_LOG                                                                                  \
    "Set \"appendonly yes\". With \"appendfsync always\" too, a crash skips nothing. "             \
    "Then run \"bizid doctor\" again, before Redis restarts."
#define HIDDEN_FAILOVER                                                                            \
    "shows no replica that this host can reach, so any failover will stop the store until "        \
    "\"bizid recover\" is run. Managed services hide their replicas, and fail over for routine "   \
    "maintenance"

typedef struct examination {
    bz_redis *redis;
    json_t *findings;
    bz_endpoint *primary;
    bz_server_info server;
} examination;

G_GNUC_PRINTF(5, 6)
static void find(const examination *self, const char *level, const char *topic, const char *advice,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(raw, -1);
    bz_add_finding(self->findings, level, topic, message, advice);
}

bizid_status bz_refuse_gapless(const char *place, bizid_error *error)
{
    return bz_fail(error, BIZID_INVALID,
                   "a gapless series needs each number on disk, and Redis at %s would have to fork "
                   "for each; set \"appendonly yes\" and \"appendfsync always\"",
                   place);
}

bizid_status bz_redis_check_gapless(bz_store *store, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    g_auto(bz_topology) topology = {0};
    BZ_TRY(bz_topology_discover(&redis->network, false, &topology, error));
    g_autoptr(GPtrArray) primaries = bz_topology_primaries(&topology);
    for (guint index = 0; index < primaries->len; index++) {
        bz_endpoint *primary = primaries->pdata[index];
        bz_disk disk = BZ_DISK_NONE;
        BZ_TRY(bz_disk_find(&redis->network, primary, &disk, error));
        if (bz_disk_forks(disk)) {
            return bz_refuse_gapless(primary->place, error);
        }
    }
    return BIZID_OK;
}

void bz_redis_warn_of_stops(bz_redis *redis, const char *place, const bz_server_info *server)
{
    if (bz_disk_is_hidden(server->disk)) {
        bz_store_log(&redis->store, BIZID_LOG_WARNING,
                     "Redis at %s denies %s, so bizid cannot know what is on its disk, and a "
                     "restart will stop the store; see \"bizid doctor\"",
                     place,
                     server->disk == BZ_DISK_UNKNOWN ? "CONFIG GET" : "BGSAVE or BGREWRITEAOF");
    }
    if (server->probes->len == 0) {
        bz_store_log(&redis->store, BIZID_LOG_WARNING, "Redis at %s " HIDDEN_FAILOVER, place);
    }
}

/* `replica_set` says what the store relies on, which another login may have settled. */
static void examine_disk(const examination *self, const json_t *replica_set)
{
    static const struct {
        const char *level;
        const char *message;
        const char *advice;
    } DISKS[] = {
        [BZ_DISK_NONE] = {"warning",
                          "keeps nothing on disk. A restart will stop the store until \"bizid "
                          "recover\" is run",
                          USE_A_LOG},
        [BZ_DISK_UNKNOWN] = {"warning",
                             "denies CONFIG GET, so bizid cannot know what is on its disk. A "
                             "restart will stop the store until \"bizid recover\" is run",
                             "Allow the command CONFIG GET (+config|get), or rely on replicas."},
        [BZ_DISK_UNFORKABLE] =
            {"warning",
             "denies BGSAVE or BGREWRITEAOF, so bizid cannot get a write to its disk. A restart "
             "will stop the store until \"bizid recover\" is run",
             "Allow those commands, or set \"appendonly yes\" and \"appendfsync everysec\"."},
        [BZ_DISK_STRICT] = {"ok",
                            "syncs each write. Issuing resumes by itself after a crash or restart "
                            "and, with no replicas, skips nothing",
                            NULL},
        [BZ_DISK_EVERY_SECOND] = {"ok",
                                  "syncs its log within a second. Issuing resumes by itself after "
                                  "a crash or restart, and skips some numbers",
                                  "For gapless series, or to skip nothing, set \"appendfsync "
                                  "always\" and \"no-appendfsync-on-rewrite no\"."},
        [BZ_DISK_UNSYNCED_LOG] = {"warning",
                                  "never syncs its log. Issuing resumes by itself after a crash or "
                                  "restart, but each confirmation costs a rewrite of the log, and "
                                  "gapless series are refused",
                                  "Set \"appendfsync everysec\" or \"appendfsync always\"."},
        [BZ_DISK_SNAPSHOTS] = {"warning",
                               "only takes snapshots. Issuing resumes by itself after a crash or "
                               "restart and skips some numbers, but each confirmation costs a "
                               "fork, and gapless series are refused",
                               USE_A_LOG},
    };
    bz_disk disk = self->server.disk;
    if (bz_disk_is_hidden(disk) && bz_member_flag(replica_set, "timed")) {
        disk = BZ_DISK_EVERY_SECOND;
    } else if (bz_disk_forks(disk) && bz_member_flag(replica_set, "blind")) {
        find(self, "warning", "persistence",
             "Allow every host CONFIG GET, BGSAVE and BGREWRITEAOF, and run \"bizid recover "
             "--intact\".",
             "Some host cannot get a write to the disk of Redis at %s. A restart will stop the "
             "store until \"bizid recover\" is run.",
             self->primary->place);
        return;
    }
    find(self, DISKS[disk].level, "persistence", DISKS[disk].advice, "Redis at %s %s.",
         self->primary->place, DISKS[disk].message);
}

static bizid_status examine_eviction(const examination *self, bizid_error *error)
{
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(bz_network_ask(&self->redis->network, self->primary, BZ_WORDS("INFO", "memory"), &reply,
                          error));
    g_autofree char *policy = bz_info_text(bz_reply_text(reply), "maxmemory_policy");
    if (g_str_has_prefix(policy, "allkeys")) {
        find(self, bz_info_number(bz_reply_text(reply), "maxmemory") ? "problem" : "warning",
             "eviction", "Set maxmemory-policy to noeviction, or to a volatile-* policy.",
             "Redis at %s has maxmemory-policy %s. Once it reaches maxmemory it may evict "
             "counters, which stops the store.",
             self->primary->place, policy);
    } else {
        find(self, "ok", "eviction", NULL,
             "Redis at %s has maxmemory-policy %s, which never evicts a counter.",
             self->primary->place, policy);
    }
    return BIZID_OK;
}

/* Asking a script whether a command is allowed runs nothing. */
static bizid_status examine_commands(const examination *self, unsigned shard, bizid_error *error)
{
    json_auto_t *result = NULL;
    bz_disk disk = self->server.disk;
    const char *fork = disk == BZ_DISK_SNAPSHOTS ? "BGSAVE"
                       : bz_disk_is_prompt(disk) ? NULL
                                                 : "BGREWRITEAOF";
    const bz_operation denied = {
        .name = "denied", .ask = json_pack("{ss*}", "fork_command", fork), .when_stopped = true};
    BZ_TRY(bz_operate(self->redis, denied, shard, &result, NULL, error));
    size_t index = 0;
    json_t *command = NULL;
    json_array_foreach (json_object_get(result, "commands"), index, command) {
        find(self, "problem", "commands", "Allow it; the manual has the smallest ACL.",
             "Redis at %s denies the command %s, which bizid needs.", self->primary->place,
             json_string_value(command));
    }
    return BIZID_OK;
}

static void examine_replica(const examination *self, const char *run, const json_t *replica)
{
    const char *place = bz_member_text(replica, "address");
    if (!json_object_get(json_object_get(self->server.facts, "attached"), run)) {
        g_autofree char *advice = g_strdup_printf(
            "Bring it back or, if it is gone for good, run \"bizid recover --forget-replica "
            "%s\".%s",
            place, bz_member_flag(replica, "droppable") ? " Running hosts will drop it." : "");
        find(self, "problem", "replicas", advice,
             "The replica at %s (run id %s) is missing. It could still be promoted, so no new "
             "ceiling is confirmed, and issuing pauses when the present ones run out.",
             place, run);
    } else if (!bz_member_flag(replica, "ready")) {
        find(self, "warning", "replicas", "Run \"bizid doctor\" again in a few seconds.",
             "The replica at %s is being enrolled. Until then a failover to it stops the store.",
             place);
    } else {
        find(self, "ok", "replicas", NULL,
             "The replica at %s holds every ceiling. Issuing resumes by itself after a failover "
             "to it, and skips some numbers.",
             place);
    }
}

static void examine_replicas(const examination *self, json_t *replica_set)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (replica_set, name, value) {
        examine_replica(self, name, value);
    }
    json_object_foreach (self->server.unreachable, name, value) {
        find(self, "problem", "replicas",
             "Let hosts reach each replica at the address that it announces, with the same login.",
             "This host cannot ask the replica at %s what it holds, so a failover to it would stop "
             "the store: %s.",
             name, json_string_value(value));
    }
    if (json_object_size(replica_set) + json_object_size(self->server.unreachable) == 0) {
        find(self, "warning", "replicas",
             "For failover, run Redis yourself, with a replica and Sentinel.",
             "Redis at %s " HIDDEN_FAILOVER ". Issuing pauses while it is down.",
             self->primary->place);
    }
}

static bizid_status examine_primary(examination *self, const bz_topology *polled,
                                    bizid_error *error)
{
    g_auto(bz_server_info) server = {0};
    BZ_TRY(bz_server_info_read(&self->redis->network, self->primary, polled, NULL, &server, error));
    self->server = server;
    unsigned shard = 0;
    unsigned held = 0;
    for (unsigned each = 0; each < BZ_REDIS_SHARDS; each++) {
        if (polled->primaries[each] == self->primary) {
            shard = each;
            held += each < BZ_SHARDS;
        }
    }
    if (!bz_member_flag(server.facts, "named")) {
        find(self, "problem", "failover", "Bring the others back.",
             "Redis at %s is not known to be the primary: %s.", self->primary->place,
             polled->doubt.message);
    }
    if (self->redis->network.address.deployment == BZ_CLUSTER) {
        find(self, "ok", "cluster", NULL, "Redis at %s holds %u of the %d shards.",
             self->primary->place, held, BZ_SHARDS);
    }
    json_auto_t *replica_set = NULL;
    BZ_TRY(bz_operate(self->redis, (bz_operation){.name = "replicas", .when_stopped = true}, shard,
                      &replica_set, NULL, error));
    examine_disk(self, replica_set);
    BZ_TRY(examine_eviction(self, error));
    BZ_TRY(examine_commands(self, shard, error));
    examine_replicas(self, json_object_get(replica_set, "replicas"));
    return BIZID_OK;
}

bizid_status bz_redis_examine(bz_store *store, json_t *findings, bizid_error *error)
{
    examination self = {.redis = bz_redis_of(store), .findings = findings};
    BZ_TRY(bz_redis_check_all(self.redis, error));
    bizid_error state;
    unsigned stopped = 0;
    bizid_status status = store->ops->health(store, &stopped, &state);
    if (status == BIZID_OK) {
        bz_redis_finish_confirming(self.redis);
        find(&self, "ok", "store", NULL, "All shards are issuing.");
    } else if (status == BIZID_STOPPED || status == BIZID_UNINITIALISED) {
        find(&self, "problem", "store", NULL, "%s.", state.message);
    } else {
        return bz_fail(error, status, "%s", state.message);
    }
    g_auto(bz_topology) polled = {0};
    BZ_TRY(bz_topology_discover(&self.redis->network, true, &polled, error));
    g_autoptr(GPtrArray) primaries = bz_topology_primaries(&polled);
    for (guint index = 0; index < primaries->len; index++) {
        self.primary = primaries->pdata[index];
        BZ_TRY(examine_primary(&self, &polled, error));
    }
    find(&self, "ok", "restores", "End every restore with \"bizid recover\".",
         "A flush or an empty restart stops the store. So does an older backup, once a host that "
         "remembers later numbers is in touch.");
    return BIZID_OK;
}
