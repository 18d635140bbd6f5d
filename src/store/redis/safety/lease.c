#include "store/redis/safety/lease.h"

#include "store/redis/net/reply.h"

/* An absence is timed up to the check before, which is earlier than the primary was last named. */
void bz_leases_find_overdue(const bz_primary *primary, const bz_server_info *server)
{
    if (primary->whole.repl_id != server->repl_id) {
        json_object_clear(primary->absences);
    }
    const char *run = NULL;
    json_t *began = NULL;
    json_object_foreach (primary->absences, run, began) {
        if (primary->whole.read_at - json_integer_value(json_array_get(began, 1)) >
            primary->lease_ms * 1000) {
            json_object_set(json_object_get(server->facts, "overdue"), run,
                            json_array_get(began, 0));
        }
    }
}

/* As the keys of an object, since shards may differ. */
static json_t *list_leases(const bz_round *reports, const char *run)
{
    json_t *leases = json_object();
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        int64_t lease = bz_member_number(json_object_get(reports->results[shard], "leases"), run);
        g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, lease);
        json_object_set_new(leases, text, json_true());
    }
    return leases;
}

/* One that was overdue and has not been dropped was renewed meanwhile, so its time begins again. */
static void note_absences(const bz_primary *primary, const bz_server_info *server,
                          const bz_round *reports)
{
    json_auto_t *before = json_copy(primary->absences);
    json_object_clear(primary->absences);
    const char *run = NULL;
    json_t *replica = NULL;
    json_object_foreach (primary->replica_set, run, replica) {
        if (json_object_get(json_object_get(server->facts, "online"), run)) {
            continue;
        }
        json_t *began = json_object_get(before, run);
        bool spared =
            primary->last.named && json_object_get(json_object_get(server->facts, "overdue"), run);
        json_object_set_new(primary->absences, run,
                            began && !spared ? json_incref(began)
                                             : json_pack("[oI]", list_leases(reports, run),
                                                         (json_int_t)primary->last.read_at));
    }
}

/* The server info shows which replicas have caught up with the check before. Their leases run from
 * then, provided that this primary has not been replaced since. */
bool bz_leases_update(bz_redis *redis, const bz_primary *primary, const bz_server_info *server,
                      const bz_round *reports, bool leasing)
{
    if (leasing) {
        note_absences(primary, server, reports);
    }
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
