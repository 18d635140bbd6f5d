/* Rule 2: what a shard records when a host has found out who holds its first `count` writes. */
#include "model.h"

static bool is_pending(const shard *shard, int count)
{
    return count > shard->confirmed && count >= shard->since && count <= shard->count;
}

void note_saved(shard *shard, int count)
{
    if (!is_pending(shard, count)) {
        return;
    }
    for (int run = 1; run < RUNS; run++) {
        member *replica = &shard->replica_set.replicas[run];
        replica->saved |= replica->listed && replica->enrolled_at <= count;
    }
    shard->count++;
}

void confirm(shard *shard, int count)
{
    if (!is_pending(shard, count)) {
        return;
    }
    replica_set *set = &shard->replica_set;
    for (member *replica = set->replicas; replica < set->replicas + RUNS; replica++) {
        replica->ready |= replica->listed && replica->enrolled_at <= count;
    }
    set->former_disk &= set->noted_at > count;
    for (int *since = set->addresses; since < set->addresses + ADDRESSES; since++) {
        if (*since < 0 && -*since <= count) {
            *since = 0;
        }
    }
    shard->confirmed = count;
    shard->count++;
}
