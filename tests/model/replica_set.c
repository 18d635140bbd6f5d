/* Rules 2 and 6: the places that a shard could come back from, and their leases. */
#include "model.h"

replica_set new_replica_set(const sighting *server)
{
    return (replica_set){.primary_run = server->run,
                         .node = server->node,
                         .epoch = server->epoch,
                         .disk = server->persists};
}

/* Leases are judged as of the sighting, since the primary may have been deposed after it. */
static void drop_absent(replica_set *replica_set, const sighting *server)
{
    for (int run = 1; run < RUNS; run++) {
        member *replica = &replica_set->replicas[run];
        int attached = server->attached[replica->node];
        if (!replica->listed || attached == run) {
            continue;
        }
        bool may_drop = obeys(DROP_NEEDS_LEASE) ? replica->droppable : replica->seen > 0;
        bool expired = may_drop && (server->at > replica->seen + LEASE || !obeys(DROP_WAITS));
        if (attached || expired) {
            tell("    the replica set drops run %d", run);
            *replica = (member){0};
            total.drops++;
        }
    }
}

static void enrol(shard *shard, const sighting *server, int now)
{
    for (int index = 0; index < NODES; index++) {
        member *replica = &shard->replica_set.replicas[server->attached[index]];
        if (server->attached[index] && !replica->listed) {
            tell("    the replica set enrols run %d", server->attached[index]);
            *replica = (member){.listed = true,
                                .node = index,
                                .enrolled_at = shard->count + 1,
                                .droppable = server->leasing,
                                .seen = server->leasing ? now : 0};
        }
    }
}

static void begin_leases(replica_set *replica_set, int now)
{
    replica_set->releasing = 0;
    for (member *replica = replica_set->replicas; replica < replica_set->replicas + RUNS;
         replica++) {
        if (replica->listed && !replica->seen) {
            replica->seen = now;
        }
    }
}

void update_replica_set(shard *shard, const sighting *server, int now)
{
    if (server->named || !obeys(DROP_NEEDS_MAJORITY)) {
        drop_absent(&shard->replica_set, server);
    }
    enrol(shard, server, now);
    shard->replica_set.epoch = server->epoch;
    if (server->leasing) {
        begin_leases(&shard->replica_set, now);
    }
    shard->count++;
}

void renew(shard *shard, unsigned holders, int at)
{
    for (int run = 1; run < RUNS && !shard->replica_set.releasing; run++) {
        member *replica = &shard->replica_set.replicas[run];
        bool holds = holders >> run & 1 || !obeys(RENEW_ONLY_HOLDERS);
        if (holds && replica->seen && replica->seen <= at) {
            replica->seen = at;
            replica->droppable = true;
        }
    }
    shard->count++;
}

void confirm(shard *shard, int count)
{
    if (count <= shard->confirmed || count > shard->count || count < shard->since) {
        return;
    }
    for (member *replica = shard->replica_set.replicas;
         replica < shard->replica_set.replicas + RUNS; replica++) {
        replica->ready |= replica->listed && replica->enrolled_at <= count;
    }
    shard->confirmed = count;
    shard->count++;
}

void begin_release(shard *shard, int host)
{
    shard->replica_set.releasing = host + 1;
    for (int run = 1; run < RUNS; run++) {
        shard->replica_set.replicas[run].droppable = false;
    }
    shard->count++;
}

void end_release(shard *shard, int host)
{
    if (shard->replica_set.releasing != host + 1) {
        return;
    }
    shard->replica_set.releasing = 0;
    for (int run = 1; run < RUNS; run++) {
        shard->replica_set.replicas[run].seen = 0;
    }
    shard->count++;
    total.releases++;
}
