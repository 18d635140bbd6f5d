/* Rules 3 and 5: whether a shard may go on, on the server where a host finds it. */
#include "model.h"

typedef enum decide { AS_BEFORE, UNBROKEN, RESTARTED, PROMOTED, STOP } decide;

static bool behind_host(const shard *shard, const recollection *memory, int repl_id)
{
    if (memory->recovered != shard->recovered) {
        return memory->recovered > shard->recovered;
    }
    if (memory->repl_id == repl_id && memory->count > shard->count) {
        return true;
    }
    int reached = memory->confirmed_repl_id == shard->repl_id
                      ? shard->count
                      : shard->left_at[memory->confirmed_repl_id];
    return memory->confirmed_count > reached;
}

static bool failed_back(const replica_set *replica_set, const sighting *server)
{
    return obeys(STOP_IF_FAILED_BACK) && server->epoch > replica_set->epoch;
}

static bool resynced(const shard *shard, const sighting *server)
{
    return obeys(STOP_IF_RESYNCED) && server->previous_repl_id != shard->repl_id;
}

static decide judge_same_process(const shard *shard, const sighting *server)
{
    if (failed_back(&shard->replica_set, server)) {
        return STOP;
    }
    if (!server->previous_repl_id) {
        return server->was_replica ? PROMOTED : UNBROKEN;
    }
    return server->was_replica && resynced(shard, server) ? STOP : PROMOTED;
}

static decide judge_promoted(const shard *shard, const sighting *server, int now)
{
    const member *self = &shard->replica_set.replicas[server->run];
    int trusted = obeys(LEASE_MARGIN) ? LEASE * 5 / 6 : LEASE;
    bool expired = obeys(LEASE_EXPIRES) && self->seen && now - self->seen > trusted;
    bool unready = obeys(STOP_IF_UNREADY) && !self->ready;
    return unready || resynced(shard, server) || expired ? STOP : PROMOTED;
}

static decide judge_restarted(const replica_set *replica_set, const sighting *server)
{
    bool unpersisted = obeys(STOP_IF_UNPERSISTED) && !replica_set->disk;
    bool failed_over = obeys(STOP_IF_FAILED_OVER) && server->epoch > replica_set->epoch;
    return server->was_replica || failed_over || unpersisted ? STOP : RESTARTED;
}

static decide judge(const shard *shard, const sighting *server, const recollection *memory, int now)
{
    const replica_set *replica_set = &shard->replica_set;
    if (memory && behind_host(shard, memory, server->repl_id)) {
        return STOP;
    }
    if (shard->repl_id == server->repl_id) {
        return failed_back(replica_set, server) ? STOP : AS_BEFORE;
    }
    if (server->run == replica_set->primary_run) {
        decide found = judge_same_process(shard, server);
        bool lost_writes =
            memory && (memory->repl_id != shard->repl_id || memory->count > shard->count);
        return found == UNBROKEN && lost_writes ? PROMOTED : found;
    }
    if (replica_set->replicas[server->run].listed) {
        return judge_promoted(shard, server, now);
    }
    if (server->node == replica_set->node) {
        return judge_restarted(replica_set, server);
    }
    return obeys(STOP_IF_STRANGER) ? STOP : PROMOTED;
}

void adopt(shard *shard, int repl_id, bool jumps)
{
    shard->left_at[shard->repl_id] = max(shard->left_at[shard->repl_id], shard->count);
    shard->generation += jumps;
    shard->repl_id = repl_id;
    shard->confirmed = 0;
    shard->since = ++shard->count;
}

static void take_over(shard *shard, const sighting *server, int now)
{
    replica_set next = new_replica_set(server);
    for (int run = 1; run < RUNS; run++) {
        if (run != server->run) {
            next.replicas[run] = shard->replica_set.replicas[run];
        }
        if (next.replicas[run].seen && obeys(LEASES_BEGIN_AGAIN)) {
            next.replicas[run].seen = now;
        }
    }
    shard->replica_set = next;
}

bool check(shard *shard, const sighting *server, const recollection *memory, int now)
{
    if (!shard->exists && !obeys(STOP_IF_MISSING)) {
        *shard = (struct shard){.exists = true, .replica_set = new_replica_set(server)};
        adopt(shard, server->repl_id, false);
    }
    if (!shard->exists || shard->stopped) {
        return false;
    }
    decide found = judge(shard, server, memory, now);
    if (found != AS_BEFORE && !server->named) {
        return false;
    }
    if (found == STOP) {
        tell("    the shard stops");
        shard->stopped = true;
        shard->count++;
        total.stops++;
        return false;
    }
    if (found != AS_BEFORE) {
        tell("    the shard takes replication id %d", server->repl_id);
        take_over(shard, server, now);
        adopt(shard, server->repl_id, found != UNBROKEN);
        total.restarts += found == RESTARTED;
        total.failovers += found == PROMOTED;
    }
    update_replica_set(shard, server, now);
    return true;
}
