/* What is outside the promise: see docs/safety.md. These know things that no host could. Each
 * either forbids one step, or ends the story at the point where nobody could have told. */
#include "model.h"

#include <stdlib.h>

/* Without Sentinel nothing records a failover, so only a host's memory can show a failback. A
 * host remembers the count under one replication id only, so no failover follows a live restore. */
bool may_be_named(const world *world, int index)
{
    const node *server = &world->nodes[index];
    bool shows_failback = world->sentinel || world->remembers == ALL_HOSTS_TOGETHER;
    return server->up && !server->left_serving && !world->restored_repl_id &&
           world->repl_ids + 1 < REPL_IDS && (!has(world->ever_named, index) || shows_failback);
}

/* A restore is within the promise only where a host that remembers is in touch. If others can
 * overtake it, it must have signed under this replication id. */
bool may_restore_live(const world *world, const node *server)
{
    bool noticed = world->remembers == FIRST_HOST ? world->signed_repl_id == server->memory.repl_id
                                                  : world->remembers == ALL_HOSTS_TOGETHER;
    return noticed && world->namings == 0;
}

/* After a live restore, the writes of the recovery itself can overtake what hosts remember. */
bool may_mistake_intact(const world *world)
{
    return world->remembers == ALL_HOSTS_TOGETHER && world->namings == 0 &&
           !world->restored_repl_id;
}

/* After a restore, a host that remembers answers only for the numbers that it has seen. */
bool is_repeat(const world *world, int host, unsigned givers)
{
    if (world->remembers == FIRST_HOST && world->restored_repl_id) {
        givers &= host == 0 ? 1U << host : 0;
    }
    return givers && !world->excused;
}

/* A lease was dated by a clock that was too far ahead of this one, and by just so much that it
 * looks fresh. */
static bool clocks_hide_expiry(const member *self, moment now)
{
    return self->lease.shown && self->lease.error - now.error > CLOCK_SKEW &&
           abs(now.shown - self->lease.shown) <= TRUSTED_LEASE;
}

/* SENTINEL RESET has erased the address that this replica was dropped for. */
static bool reset_hides_drop(const world *world, const sighting *server)
{
    int until = world->superseded_until[server->run];
    return until && server->resets >= until;
}

/* A replica that was never ready may have a file that does not list it. That is a backup of the
 * primary like any other, and on a node that looks the same, starting from it is a restore. */
static bool starts_from_backup(const world *world, const sighting *server)
{
    const node *self = &world->nodes[server->index];
    const replica_set *set = &self->memory.shard.replica_set;
    if (world->sentinel || !world->alike || self->has_synced || self->was_ready ||
        !self->memory.shard.exists || world->node_of[set->primary_run] == server->index) {
        return false;
    }
    for (int run = 1; run < RUNS; run++) {
        if (set->replicas[run].listed && world->node_of[run] == server->index) {
            return false;
        }
    }
    return true;
}

/* A failback that no host notices before a copy of the old primary is promoted. */
static bool copy_hides_failback(const world *world, const sighting *server)
{
    const copy *data = &world->nodes[server->index].memory;
    return data->failed_back &&
           world->node_of[data->shard.replica_set.primary_run] != server->index;
}

/* A primary that copies a stale replica has been restored. Only its previous replication id shows
 * that, and a restart or the loss of its backlog erases it. */
static bool rewind_is_erased(const world *world, const sighting *server)
{
    const copy *data = &world->nodes[server->index].memory;
    return data->rewound &&
           (server->run != data->shard.replica_set.primary_run || !server->previous_repl_id);
}

/* A signature holds under one replication id. */
static bool new_repl_id_hides_restore(const world *world, const sighting *server)
{
    return world->remembers == FIRST_HOST && world->restored_repl_id &&
           world->restored_repl_id != server->repl_id;
}

void excuse_before_check(world *world, const sighting *server, moment now)
{
    const shard *shard = &world->nodes[server->index].memory.shard;
    const member *self = &shard->replica_set.replicas[server->run];
    if (!server->named || shard->stopped) {
        return;
    }
    if ((self->listed && (clocks_hide_expiry(self, now) || reset_hides_drop(world, server))) ||
        starts_from_backup(world, server) || copy_hides_failback(world, server) ||
        rewind_is_erased(world, server) || new_repl_id_hides_restore(world, server)) {
        world->excused = true;
    }
}

/* After a check that found the shard running. */
void note_check(world *world, const sighting *server, const replica_set *before)
{
    unsigned dropped =
        runs_of(before) & ~runs_of(&world->nodes[server->index].memory.shard.replica_set);
    for (int run = 1; dropped >> run; run++) {
        const member *was = &before->replicas[run];
        bool expired = was->droppable && server->overdue[run] == was->lease.shown;
        if (has(dropped, run) && !expired) {
            world->superseded_until[run] = server->resets + 1;
        }
    }
    if (world->named == server->index && server->named && server->namings == world->namings) {
        node *self = &world->nodes[server->index];
        self->deposed = self->memory.failed_back = self->memory.rewound = false;
    }
}

void note_confirmation(world *world, const replica_set *set)
{
    for (node *each = world->nodes; each < world->nodes + NODES; each++) {
        each->was_ready |= set->replicas[each->run].ready;
    }
}
