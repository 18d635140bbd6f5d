/* Rules 3 and 5: whether a shard may go on, on the server where a host finds it. */
#include "model.h"

typedef enum verdict { AS_BEFORE, UNBROKEN, RESTARTED, PROMOTED, STOP } verdict;

static bool behind_host(const shard *shard, const recollection *memory, int stamp)
{
    if (memory->recovered != shard->recovered) {
        return memory->recovered > shard->recovered;
    }
    if (memory->stamp == stamp && memory->count > shard->count) {
        return true;
    }
    int reached = memory->confirmed_stamp == shard->stamp ? shard->count
                                                          : shard->left_at[memory->confirmed_stamp];
    return memory->confirmed_count > reached;
}

static bool failed_back(const roll *roll, const sighting *server)
{
    return obeys(STOP_IF_FAILED_BACK) && server->epoch > roll->epoch;
}

static bool resynced(const shard *shard, const sighting *server)
{
    return obeys(STOP_IF_RESYNCED) && server->previous_stamp != shard->stamp;
}

static verdict judge_same_process(const shard *shard, const sighting *server)
{
    if (failed_back(&shard->roll, server)) {
        return STOP;
    }
    if (!server->previous_stamp) {
        return server->was_replica ? PROMOTED : UNBROKEN;
    }
    return server->was_replica && resynced(shard, server) ? STOP : PROMOTED;
}

static verdict judge_promoted(const shard *shard, const sighting *server, int now)
{
    const member *self = &shard->roll.replicas[server->run];
    int trusted = obeys(LEASE_MARGIN) ? LEASE * 5 / 6 : LEASE;
    bool expired = obeys(LEASE_EXPIRES) && self->seen && now - self->seen > trusted;
    bool unready = obeys(STOP_IF_UNREADY) && !self->ready;
    return unready || resynced(shard, server) || expired ? STOP : PROMOTED;
}

static verdict judge_restarted(const roll *roll, const sighting *server)
{
    bool unpersisted = obeys(STOP_IF_UNPERSISTED) && !roll->disk;
    bool failed_over = obeys(STOP_IF_FAILED_OVER) && server->epoch > roll->epoch;
    return server->was_replica || failed_over || unpersisted ? STOP : RESTARTED;
}

static verdict judge(const shard *shard, const sighting *server, const recollection *memory,
                     int now)
{
    const roll *roll = &shard->roll;
    if (memory && behind_host(shard, memory, server->stamp)) {
        return STOP;
    }
    if (shard->stamp == server->stamp) {
        return failed_back(roll, server) ? STOP : AS_BEFORE;
    }
    if (server->run == roll->primary_run) {
        verdict found = judge_same_process(shard, server);
        bool lost_writes =
            memory && (memory->stamp != shard->stamp || memory->count > shard->count);
        return found == UNBROKEN && lost_writes ? PROMOTED : found;
    }
    if (roll->replicas[server->run].listed) {
        return judge_promoted(shard, server, now);
    }
    if (server->node == roll->node) {
        return judge_restarted(roll, server);
    }
    return obeys(STOP_IF_STRANGER) ? STOP : PROMOTED;
}

void adopt(shard *shard, int stamp, bool jumps)
{
    shard->left_at[shard->stamp] = max(shard->left_at[shard->stamp], shard->count);
    shard->generation += jumps;
    shard->stamp = stamp;
    shard->confirmed = 0;
    shard->since = ++shard->count;
}

static void take_over(shard *shard, const sighting *server, int now)
{
    roll next = new_roll(server);
    for (int run = 1; run < RUNS; run++) {
        if (run != server->run) {
            next.replicas[run] = shard->roll.replicas[run];
        }
        if (next.replicas[run].seen && obeys(LEASES_BEGIN_AGAIN)) {
            next.replicas[run].seen = now;
        }
    }
    shard->roll = next;
}

bool tend(shard *shard, const sighting *server, const recollection *memory, int now)
{
    if (!shard->exists && !obeys(STOP_IF_MISSING)) {
        *shard = (struct shard){.exists = true, .roll = new_roll(server)};
        adopt(shard, server->stamp, false);
    }
    if (!shard->exists || shard->stopped) {
        return false;
    }
    verdict found = judge(shard, server, memory, now);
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
        tell("    the shard takes stamp %d", server->stamp);
        take_over(shard, server, now);
        adopt(shard, server->stamp, found != UNBROKEN);
        total.restarts += found == RESTARTED;
        total.failovers += found == PROMOTED;
    }
    update_roll(shard, server, now);
    return true;
}
