/* Redis's replication and persistence, and what goes wrong with them. */
#include "model.h"

static bool can_restart(const world *world)
{
    return world->runs + 1 < RUNS && world->repl_ids + 1 < REPL_IDS;
}

static void drop_links(world *world, int index)
{
    for (node *other = world->nodes; other < world->nodes + NODES; other++) {
        other->attached &= other != &world->nodes[index] && other->upstream != index;
    }
}

static void shift_repl_id(node *server, int repl_id)
{
    server->previous_repl_id = server->memory.repl_id;
    server->previous_offset = server->memory.offset;
    server->memory.repl_id = repl_id;
}

void create_servers(world *world, unsigned choices)
{
    world->now = 1;
    for (int index = 0; index < NODES; index++, choices >>= 5) {
        world->nodes[index] = (node){.up = true,
                                     .primary = index == 0,
                                     .was_replica = index != 0,
                                     .persists = choices & 3,
                                     .skew = choices & 4 ? CLOCK_SKEW : 0,
                                     .run = ++world->runs,
                                     .memory.repl_id = ++world->repl_ids};
        tell("node %d is run %d, %s a disk, with its clock %d ahead", index, world->runs,
             choices & 3 ? "with" : "without", world->nodes[index].skew);
        if (choices & 24) {
            attach(world, index, 0);
        }
    }
}

void pass_time(world *world, int first, int second)
{
    int span = second % 2 ? LEASE - CLOCK_SKEW / 2 : first % 4 * LEASE / 3 + LEASE / 10;
    tell("%.2f of a lease passes", (double)span / LEASE);
    world->now += span;
}

static bool can_continue(const node *replica, const node *source)
{
    return replica->memory.repl_id == source->memory.repl_id ||
           (replica->memory.repl_id == source->previous_repl_id &&
            replica->memory.offset <= source->previous_offset);
}

/* Outside the promise: a failback that no host notices before replicas copy the old primary. */
static bool hides_failback(const world *world, int index)
{
    const shard *shard = &world->nodes[index].memory.shard;
    return !shard->stopped && shard->replica_set.node == index &&
           shard->replica_set.epoch < world->epoch;
}

void attach(world *world, int first, int second)
{
    (void)second;
    node *replica = &world->nodes[first % NODES];
    const node *source = &world->nodes[replica->upstream];
    if (!replica->up || replica->primary || replica->attached || !source->up ||
        !(source->primary || source->attached) || hides_failback(world, replica->upstream)) {
        return;
    }
    bool partial = can_continue(replica, source);
    tell("node %d attaches to node %d, by a %s sync", first % NODES, replica->upstream,
         partial ? "partial" : "full");
    drop_links(world, first % NODES);
    replica->attached = true;
    if (!partial) {
        replica->disk = replica->memory = source->memory;
        replica->previous_repl_id = 0;
    } else if (replica->memory.repl_id != source->memory.repl_id) {
        shift_repl_id(replica, source->memory.repl_id);
    }
}

void replicate(world *world, int first, int second)
{
    (void)second;
    node *replica = &world->nodes[first % NODES];
    if (replica->attached) {
        tell("  node %d catches up", first % NODES);
        replica->memory = world->nodes[replica->upstream].memory;
    }
}

void detach(world *world, int first, int second)
{
    (void)second;
    if (world->nodes[first % NODES].attached) {
        tell("node %d loses its link", first % NODES);
        world->nodes[first % NODES].attached = false;
    }
}

/* Even a server that does not persist may have been asked for a snapshot once. */
void save(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (server->up) {
        tell("  node %d writes its disk", first % NODES);
        server->disk = server->memory;
    }
}

void crash(world *world, int first, int second)
{
    (void)second;
    if (world->nodes[first % NODES].up && can_restart(world)) {
        tell("node %d crashes", first % NODES);
        world->nodes[first % NODES].up = false;
        drop_links(world, first % NODES);
    }
}

void start(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (server->up || !can_restart(world)) {
        return;
    }
    server->up = true;
    server->run = ++world->runs;
    server->was_replica = !server->primary;
    server->memory = server->disk;
    server->previous_repl_id = 0;
    if (server->primary || !server->memory.repl_id) {
        shift_repl_id(server, ++world->repl_ids);
    }
    tell("node %d starts as run %d", first % NODES, server->run);
}

void reboot(world *world, int first, int second)
{
    crash(world, first, second);
    start(world, first, second);
}

/* Without Sentinel nothing records a failover, so only a host's memory can show a failback. */
static bool may_be_named(const world *world, const node *server)
{
    return server->up && !world->restored_live && world->repl_ids + 1 < REPL_IDS &&
           (!server->was_named || world->sentinel || world->remembered);
}

/* Any running node may be chosen, however stale, and the old primary is not told. */
void fail_over(world *world, int first, int second)
{
    (void)second;
    int index = first % NODES;
    node *server = &world->nodes[index];
    if (index == world->named || !may_be_named(world, server)) {
        return;
    }
    tell("node %d is named primary", index);
    world->nodes[world->named].was_named = true;
    world->named = index;
    world->failed_over = true;
    world->epoch += world->sentinel;
    if (!server->primary) {
        server->primary = true;
        drop_links(world, index);
        shift_repl_id(server, ++world->repl_ids);
    }
}

void demote(world *world, int first, int second)
{
    int index = first % NODES;
    node *server = &world->nodes[index];
    if (index == world->named || !server->up ||
        (!server->primary && server->upstream == world->named)) {
        return;
    }
    tell("node %d is told to follow node %d", index, world->named);
    server->primary = server->attached = false;
    server->was_replica = true;
    server->upstream = world->named;
    if (second % 4) {
        attach(world, index, 0);
    }
}

/* A primary takes a new replication id when it has long had no replica, or gains its first. */
void change_repl_id(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (server->up && server->primary && world->repl_ids + 1 < REPL_IDS) {
        tell("node %d takes a new replication id", first % NODES);
        drop_links(world, first % NODES);
        server->memory.repl_id = ++world->repl_ids;
        server->previous_repl_id = 0;
    }
}

void wipe(world *world, int first, int second)
{
    node *server = &world->nodes[first % NODES];
    if (second % 2) {
        tell("node %d loses its disk", first % NODES);
        crash(world, first, 0);
        if (!server->up) {
            server->disk = (copy){0};
        }
    } else if (server->up && server->primary) {
        tell("node %d is flushed", first % NODES);
        server->memory.shard = (shard){0};
        server->memory.offset++;
    }
}

void back_up(world *world, int first, int second)
{
    (void)second;
    tell("node %d is backed up", first % NODES);
    world->backup = world->nodes[first % NODES].memory;
}

/* A restore is within the promise only where a host that remembers is in touch. */
void restore_file(world *world, int first, int second)
{
    if (world->remembered && can_restart(world)) {
        crash(world, first, second);
        tell("the backup replaces the disk of node %d", first % NODES);
        world->nodes[first % NODES].disk = world->backup;
        start(world, first, second);
    }
}

/* A host remembers the count under one replication id only, so this is not combined with failovers.
 */
void restore_live(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (world->remembered && server->up && server->primary && !world->failed_over) {
        world->restored_live = true;
        tell("the backup is restored into running node %d", first % NODES);
        server->memory.shard = world->backup.shard;
        server->memory.offset++;
    }
}

/* Before a recovery, the operator makes every other node a fresh replica of this one. */
void isolate_for_recovery(world *world)
{
    drop_links(world, world->named);
    for (int index = 0; index < NODES; index++) {
        node *other = &world->nodes[index];
        if (index != world->named) {
            other->primary = other->attached = false;
            other->was_replica = true;
            other->upstream = world->named;
            other->disk = other->memory = (copy){0};
        }
    }
}
