/* Rules 3 and 5: whether a shard may go on, on the server where a host finds it. */
#include "model.h"

/* UNWITNESSED is a stop that may pass, so it is not written down. */
typedef enum verdict { AS_BEFORE, UNBROKEN, RESTARTED, PROMOTED, UNWITNESSED, STOP } verdict;

static int count_reached(const shard *shard)
{
    return shard->stopped_at ? shard->stopped_at : shard->count;
}

static bool remembers_more(const shard *shard, const recollection *memory, int repl_id)
{
    if (memory->recovered != shard->recovered) {
        return memory->recovered > shard->recovered;
    }
    if (memory->repl_id == repl_id &&
        (memory->count > shard->count || memory->visited > shard->signature)) {
        return true;
    }
    int reached = memory->confirmed_repl_id == shard->repl_id
                      ? count_reached(shard)
                      : shard->left_at[memory->confirmed_repl_id];
    return memory->confirmed_count > reached;
}

static bool failed_back(const replica_set *set, const sighting *server)
{
    return obeys(STOP_IF_FAILED_BACK) && saw_failover(set, server);
}

static verdict judge_same_repl_id(const replica_set *set, const sighting *server)
{
    if (failed_back(set, server)) {
        return STOP;
    }
    bool unwitnessed = are_all_new(set, server) && !replicas_never_left(set, server);
    return unwitnessed && obeys(STOP_IF_SENTINELS_NEW) ? UNWITNESSED : AS_BEFORE;
}

static verdict judge_same_process(const shard *shard, const sighting *server,
                                  const recollection *memory)
{
    const replica_set *set = &shard->replica_set;
    int previous = server->previous_repl_id;
    if (failed_back(set, server) ||
        (previous && previous != shard->repl_id && obeys(STOP_IF_PRIMARY_RESYNCED))) {
        return STOP;
    }
    if (are_all_new(set, server) && obeys(NEW_ID_NEEDS_SENTINELS)) {
        return UNWITNESSED;
    }
    bool lost_writes = memory && memory->count > 0 &&
                       (memory->repl_id != shard->repl_id || memory->count > shard->count);
    bool alone = set->alone || !obeys(UNBROKEN_ONLY_IF_ALONE);
    return !previous && alone && !lost_writes ? UNBROKEN : PROMOTED;
}

static bool may_be_promoted(const replica_set *set, const sighting *server)
{
    const member *self = &set->replicas[server->run];
    bool saved = self->saved || !obeys(UNREADY_NEEDS_SAVED);
    bool first = failovers_counted(set, server) == 1 || !obeys(UNREADY_NEEDS_ONE_FAILOVER);
    return self->ready || (saved && first) || !obeys(STOP_IF_UNREADY);
}

static verdict judge_promoted(const shard *shard, const sighting *server, moment now)
{
    const replica_set *set = &shard->replica_set;
    bool resynced = obeys(STOP_IF_RESYNCED) && server->previous_repl_id != shard->repl_id;
    if (!may_be_promoted(set, server) || resynced || may_have_dropped(set, server, now)) {
        return STOP;
    }
    bool unwitnessed = server->voters && failovers_counted(set, server) < 0;
    return unwitnessed && obeys(PROMOTION_NEEDS_SENTINELS) ? UNWITNESSED : PROMOTED;
}

static verdict judge_restarted(const replica_set *set, const sighting *server)
{
    if (saw_failover(set, server)) {
        return obeys(STOP_IF_FAILED_OVER) ? STOP : RESTARTED;
    }
    if (!server->voters && server->promoted & runs_of(set)) {
        return STOP;
    }
    if (!server->voters && server->has_synced && obeys(RESTART_NEVER_SYNCED)) {
        return STOP;
    }
    if (!set->disk && obeys(STOP_IF_UNPERSISTED)) {
        return STOP;
    }
    return saw_no_failover(set, server) ? RESTARTED : UNWITNESSED;
}

static verdict judge(const shard *shard, const sighting *server, const recollection *memory,
                     moment now)
{
    const replica_set *set = &shard->replica_set;
    if (memory && remembers_more(shard, memory, server->repl_id)) {
        return STOP;
    }
    if (shard->repl_id == server->repl_id) {
        return judge_same_repl_id(set, server);
    }
    if (server->run == set->primary_run) {
        return judge_same_process(shard, server, memory);
    }
    if (set->replicas[server->run].listed) {
        return judge_promoted(shard, server, now);
    }
    if (server->node == set->node) {
        return judge_restarted(set, server);
    }
    return obeys(STOP_IF_STRANGER) ? STOP : PROMOTED;
}

void adopt(shard *shard, int repl_id, bool jumps)
{
    shard->left_at[shard->repl_id] = max(shard->left_at[shard->repl_id], count_reached(shard));
    shard->generation += jumps;
    shard->repl_id = repl_id;
    shard->confirmed = shard->stopped_at = 0;
    shard->stopped = false;
    shard->since = ++shard->count;
}

void stop(shard *shard, int repl_id)
{
    if (!shard->stopped_at && shard->repl_id != repl_id) {
        shard->stopped_at = shard->count;
    }
    shard->stopped = true;
    shard->count++;
}

bool check(shard *shard, const sighting *server, const recollection *memory, moment now)
{
    if (!shard->exists && !obeys(STOP_IF_MISSING)) {
        *shard = (struct shard){.exists = true, .replica_set = new_replica_set(server)};
        adopt(shard, server->repl_id, false);
    }
    if (!shard->exists || shard->stopped) {
        return false;
    }
    verdict found = judge(shard, server, memory, now);
    if (found != AS_BEFORE && !server->named) {
        return false;
    }
    if (found == UNWITNESSED) {
        tell("    the shard has no witnesses");
        return false;
    }
    if (found == STOP) {
        tell("    the shard stops");
        stop(shard, server->repl_id);
        total.stops++;
        return false;
    }
    if (found != AS_BEFORE) {
        tell("    the shard takes replication id %d%s", server->repl_id,
             found == UNBROKEN ? ", unbroken" : "");
        take_over(shard, server,
                  found == RESTARTED || server->run == shard->replica_set.primary_run, now);
        adopt(shard, server->repl_id, found != UNBROKEN);
        total.restarts += found == RESTARTED;
        total.failovers += found == PROMOTED;
    }
    update_replica_set(shard, server, now);
    return true;
}
