/* Rule 5: who can say whether another node took over. */
#include "model.h"

/* Returns how many of the voters are known from before, and the epoch that they stood at. */
static int known_voters(const replica_set *set, const sighting *server, int *epoch)
{
    unsigned known = set->voters & server->voters;
    int count = 0;
    *epoch = 0;
    for (int voter = 0; known >> voter; voter++) {
        if (has(known, voter)) {
            count++;
            *epoch = max(*epoch, set->epochs[voter]);
        }
    }
    return count;
}

/* Negative without a majority of known voters. */
int failovers_counted(const replica_set *set, const sighting *server)
{
    int epoch = 0;
    return known_voters(set, server, &epoch) >= MAJORITY ? server->epoch - epoch : -1;
}

static bool replicas_still_follow(const replica_set *set, const sighting *server)
{
    return !(runs_of(set) & ~server->following);
}

bool saw_failover(const replica_set *set, const sighting *server)
{
    int epoch = 0;
    return known_voters(set, server, &epoch) && server->epoch > epoch;
}

bool saw_no_failover(const replica_set *set, const sighting *server)
{
    if (server->voters) {
        return failovers_counted(set, server) == 0 || !obeys(RESTART_NEEDS_SENTINELS);
    }
    return replicas_still_follow(set, server) || !obeys(RESTART_NEEDS_REPLICAS);
}

/* A replica that was promoted can only come back by a full sync. */
bool replicas_never_left(const replica_set *set, const sighting *server)
{
    if (!obeys(FOLLOWERS_NEVER_LEFT)) {
        return replicas_still_follow(set, server);
    }
    return !(runs_of(set) & ~server->online) && server->full_syncs == set->full_syncs;
}

bool are_all_new(const replica_set *set, const sighting *server)
{
    return server->voters && set->voters && !(set->voters & server->voters);
}

void note_voters(replica_set *set, const sighting *server)
{
    set->voters |= server->voters;
    for (int voter = 0; server->voters >> voter; voter++) {
        if (has(server->voters, voter)) {
            set->epochs[voter] = server->epoch;
            set->full_syncs = server->full_syncs;
        }
    }
}
