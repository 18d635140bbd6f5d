/* Rule 6: the places that a shard could come back from, and when one may be dropped. */
#include "model.h"

#include <stdlib.h>
#include <string.h>

unsigned runs_of(const replica_set *set)
{
    unsigned runs = 0;
    for (int run = 1; run < RUNS; run++) {
        runs |= (unsigned)set->replicas[run].listed << run;
    }
    return runs;
}

replica_set new_replica_set(const sighting *server)
{
    replica_set set = {.primary_run = server->run,
                       .node = server->node,
                       .disk = server->persists,
                       .alone = server->alone};
    note_voters(&set, server);
    return set;
}

/* A replica may hold writes that this copy has lost, such as one that tells of an address. */
void take_over(shard *shard, const sighting *server, bool same_node, moment now)
{
    replica_set next = new_replica_set(server);
    if (same_node) {
        next.disk = shard->replica_set.disk;
        next.former_disk = shard->replica_set.former_disk;
        next.noted_at = shard->replica_set.noted_at;
    }
    memcpy(next.addresses, shard->replica_set.addresses, sizeof next.addresses);
    for (int run = 1; run < RUNS; run++) {
        member *replica = &next.replicas[run];
        if (run == server->run || !shard->replica_set.replicas[run].listed) {
            continue;
        }
        *replica = shard->replica_set.replicas[run];
        if (replica->lease.shown && !obeys(TAKE_OVER_KEEPS_LEASES)) {
            replica->lease = now;
        }
        replica->saved = false;
        replica->inherited = obeys(SUPERSEDED_ON_OWN_STREAM);
    }
    shard->replica_set = next;
}

bool may_have_dropped(const replica_set *set, const sighting *server, moment now)
{
    for (int address = 0; address < ADDRESSES && obeys(STOP_IF_ADDRESS_UNKNOWN); address++) {
        if (has(server->listed, address) && set->addresses[address] <= 0) {
            return true;
        }
    }
    const member *self = &set->replicas[server->run];
    int age = now.shown - self->lease.shown;
    bool expired = self->lease.shown && (obeys(LEASE_BOTH_WAYS) ? abs(age) : age) >
                                            (obeys(LEASE_MARGIN) ? TRUSTED_LEASE : LEASE);
    return (self->superseded && obeys(STOP_IF_SUPERSEDED)) || (expired && obeys(LEASE_EXPIRES));
}

static unsigned attached_addresses(const sighting *server)
{
    unsigned addresses = 0;
    for (int run = 1; server->attached >> run; run++) {
        addresses |= (unsigned)has(server->attached, run) << server->addresses[run];
    }
    return addresses;
}

static bool is_superseded(const replica_set *set, const member *replica, const sighting *server)
{
    unsigned listed = obeys(SUPERSEDED_BY_MAJORITY) ? server->listed_by_majority : server->listed;
    for (int address = 0; address < ADDRESSES && replica->superseded; address++) {
        if (has(listed, address) &&
            (set->addresses[address] >= replica->superseded || !obeys(SUPERSEDED_BY_LATER))) {
            return true;
        }
    }
    return false;
}

static bool lease_has_ended(const member *replica, int overdue, moment now)
{
    int lease = replica->lease.shown;
    if (!(obeys(DROP_NEEDS_LEASE) ? replica->droppable : lease > 0)) {
        return false;
    }
    if (!obeys(DROP_BY_STEADY_CLOCK)) {
        return now.shown > lease + LEASE;
    }
    bool unrenewed = obeys(DROP_NEEDS_SAME_LEASE) ? lease == overdue : lease <= overdue;
    return (overdue && unrenewed) || !obeys(DROP_WAITS);
}

static void drop_absent(replica_set *set, const sighting *server, moment now)
{
    unsigned taken = attached_addresses(server);
    for (int run = 1; run < RUNS; run++) {
        member *replica = &set->replicas[run];
        if (!replica->listed || has(server->online, run)) {
            continue;
        }
        bool replaced = !has(server->attached, run) && has(taken, replica->address);
        const char *reason = replaced                                              ? "replaced"
                             : is_superseded(set, replica, server)                 ? "superseded"
                             : lease_has_ended(replica, server->overdue[run], now) ? "overdue"
                                                                                   : NULL;
        if (reason) {
            tell("    the replica set drops run %d, as %s", run, reason);
            *replica = (member){0};
            total.drops++;
        }
    }
}

static void enrol(shard *shard, const sighting *server, moment now)
{
    for (int run = 1; server->online >> run; run++) {
        member *replica = &shard->replica_set.replicas[run];
        if (!has(server->online, run)) {
            continue;
        }
        if (!replica->listed) {
            tell("    the replica set enrols run %d", run);
            *replica = (member){.listed = true,
                                .enrolled_at = shard->count + 1,
                                .leased_at = shard->count + 1,
                                .droppable = server->leasing,
                                .lease = server->leasing ? now : (moment){0}};
        }
        if (replica->superseded) {
            replica->enrolled_at = shard->count + 1;
            replica->ready = replica->saved = false;
        }
        replica->address = server->addresses[run];
        replica->superseded = 0;
        replica->inherited = false;
    }
}

static void note_addresses(shard *shard, const sighting *server)
{
    replica_set *set = &shard->replica_set;
    unsigned in_use = server->listed | attached_addresses(server);
    bool has_newcomer = false;
    for (int address = 0; address < ADDRESSES; address++) {
        int *since = &set->addresses[address];
        if (has(in_use, address) && *since <= 0) {
            has_newcomer |= !*since;
            *since = *since ? 1 : shard->count + 1;
        } else if (!has(in_use, address) && *since > 0 && server->leasing) {
            *since = obeys(FORGET_IN_TWO_STEPS) ? -(shard->count + 1) : 0;
        }
    }
    for (int run = 1; run < RUNS && has_newcomer; run++) {
        member *replica = &set->replicas[run];
        if (replica->listed && !has(server->attached, run) && !replica->superseded &&
            !replica->inherited) {
            tell("    the replica set marks run %d superseded", run);
            replica->superseded = shard->count + 1;
        }
    }
}

static void begin_leases(shard *shard, moment now)
{
    replica_set *set = &shard->replica_set;
    set->releasing = 0;
    for (member *replica = set->replicas; replica < set->replicas + RUNS; replica++) {
        bool corrects = replica->lease.shown > now.shown && !obeys(ONLY_RENEWAL_CORRECTS);
        if (replica->listed && (!replica->lease.shown || corrects)) {
            replica->leased_at = shard->count + 1;
            replica->lease = now;
        }
    }
}

void update_replica_set(shard *shard, const sighting *server, moment now)
{
    replica_set *set = &shard->replica_set;
    if (server->listed) {
        note_addresses(shard, server);
    }
    if (server->named || !obeys(DROP_NEEDS_MAJORITY)) {
        drop_absent(set, server, now);
    }
    enrol(shard, server, now);
    note_voters(set, server);
    if (server->leasing) {
        begin_leases(shard, now);
    }
    if (set->disk != server->persists) {
        set->former_disk |= set->disk;
        set->disk = server->persists;
        set->noted_at = shard->count + 1;
    }
    set->alone = server->alone;
    shard->count++;
}

/* A lease in the future was dated by a clock that has since gone back. A replica is
 * droppable only once no copy could take its lease away again. */
void renew(shard *shard, unsigned holders, moment at, moment now)
{
    for (int run = 1; run < RUNS && !shard->replica_set.releasing; run++) {
        member *replica = &shard->replica_set.replicas[run];
        int lease = replica->lease.shown;
        if (has(holders, run) && lease && (lease <= at.shown || lease > now.shown)) {
            replica->lease = at;
            replica->droppable |=
                replica->leased_at <= shard->confirmed || !obeys(LEASE_IS_CONFIRMED);
        }
    }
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
        shard->replica_set.replicas[run].lease = (moment){0};
    }
    shard->count++;
    total.releases++;
}
