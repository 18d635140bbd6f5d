/* Redis's replication and persistence, and what goes wrong with them. */
#include "model.h"

bool can_restart(const world *world)
{
    return world->runs + 1 < RUNS && world->repl_ids + 1 < REPL_IDS;
}

void drop_links(world *world, int index)
{
    for (node *other = world->nodes; other < world->nodes + NODES; other++) {
        other->attached &= other != &world->nodes[index] && other->upstream != index;
        other->online &= other->attached;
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
    world->now = 100 * LEASE;
    for (int index = 0; index < NODES; index++, choices >>= 5) {
        world->nodes[index] = (node){.up = true,
                                     .primary = index == 0,
                                     .persists = choices & 3,
                                     .skew = choices & 4 ? CLOCK_SKEW : 0,
                                     .run = ++world->runs,
                                     .address = index,
                                     .memory.repl_id = ++world->repl_ids};
        world->node_of[world->runs] = index;
        tell("node %d is run %d, %s a disk, with its clock %d ahead", index, world->runs,
             choices & 3 ? "with" : "without", world->nodes[index].skew);
        if (choices & 24) {
            attach(world, index, 1);
        }
    }
}

void pass_time(world *world, int first, int second)
{
    int span = second % 2 ? LEASE - CLOCK_SKEW / 2 : first % 4 * LEASE / 3 + LEASE / 10;
    tell("%.2f of a lease passes", (double)span / LEASE);
    world->now += span;
}

/* The primary's clock jumps either way, or is put right. */
void jump_clock(world *world, int first, int second)
{
    static const int SPANS[] = {LEASE / 2, LEASE * 11 / 10, 3 * LEASE};
    node *server = &world->nodes[world->named];
    bool is_wrong = server->skew < 0 || server->skew > CLOCK_SKEW;
    server->skew = is_wrong && second % 4 ? 0 : SPANS[first % 3] * (second % 3 ? 1 : -1);
    tell("the clock of node %d jumps to %.2f of a lease ahead", world->named,
         (double)server->skew / LEASE);
}

static bool can_continue(const node *replica, const node *source)
{
    return source->memory.backlog && (replica->memory.repl_id == source->memory.repl_id ||
                                      (replica->memory.repl_id == source->previous_repl_id &&
                                       replica->memory.offset <= source->previous_offset));
}

static void change_repl_id(world *world, node *server, bool backlog)
{
    server->memory.repl_id = ++world->repl_ids;
    server->memory.backlog = backlog;
    server->previous_repl_id = 0;
}

/* A full sync may take a while, and Sentinel may be slow to hear of the replica. */
void attach(world *world, int first, int second)
{
    int index = first % NODES;
    node *replica = &world->nodes[index];
    node *source = &world->nodes[replica->upstream];
    if (!replica->up || replica->primary || replica->attached || !source->up ||
        !(source->primary || source->online) || world->repl_ids + 1 >= REPL_IDS) {
        return;
    }
    bool partial = can_continue(replica, source);
    tell("node %d attaches to node %d, by a %s sync", index, replica->upstream,
         partial ? "partial" : "full");
    drop_links(world, index);
    replica->attached = true;
    replica->online = partial;
    source->full_syncs += !partial;
    if (!source->memory.backlog) {
        change_repl_id(world, source, true);
    }
    if (partial) {
        replica->memory.backlog = true;
        if (replica->memory.repl_id != source->memory.repl_id) {
            shift_repl_id(replica, source->memory.repl_id);
        }
    } else if (second % 5) {
        replicate(world, index, 0);
    }
    discover(world, second % 2 ? 0 : second / 2, 0);
}

void replicate(world *world, int first, int second)
{
    (void)second;
    node *replica = &world->nodes[first % NODES];
    if (!replica->attached) {
        return;
    }
    tell("  node %d catches up", first % NODES);
    replica->memory = world->nodes[replica->upstream].memory;
    replica->has_synced = true;
    replica->deposed = false;
    if (!replica->online) {
        replica->online = true;
        replica->disk = replica->memory;
        replica->was_ready = false;
        replica->previous_repl_id = 0;
    }
}

void detach(world *world, int first, int second)
{
    (void)second;
    node *replica = &world->nodes[first % NODES];
    if (replica->attached) {
        tell("node %d loses its link", first % NODES);
        replica->attached = replica->online = false;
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

/* Only a snapshot of a server with a backlog keeps its place in the stream. */
void start(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (server->up || !can_restart(world)) {
        return;
    }
    if (server->left_serving) {
        make_fresh_replica(world, first % NODES);
    }
    server->up = true;
    server->run = ++world->runs;
    world->node_of[server->run] = first % NODES;
    server->memory = server->disk;
    server->has_synced = false;
    server->previous_repl_id = server->full_syncs = 0;
    if (world->logged || !server->memory.backlog) {
        change_repl_id(world, server, false);
    } else if (server->primary) {
        shift_repl_id(server, ++world->repl_ids);
    }
    tell("node %d starts as run %d, at address %d", first % NODES, server->run, server->address);
}

void reboot(world *world, int first, int second)
{
    crash(world, first, second);
    start(world, first, second);
}

/* A node restarts at another address, which may have been in use before. */
void move(world *world, int first, int second)
{
    int address = second % ADDRESSES;
    bool taken = address == world->named_address;
    for (const node *other = world->nodes; other < world->nodes + NODES; other++) {
        taken |= other->address == address;
    }
    if (!taken && can_restart(world)) {
        crash(world, first, 0);
        world->nodes[first % NODES].address = address;
        start(world, first, 0);
        attach(world, first, first / NODES);
    }
}

void promote(world *world, int index)
{
    world->nodes[index].primary = true;
    drop_links(world, index);
    shift_repl_id(&world->nodes[index], ++world->repl_ids);
}

void make_fresh_replica(world *world, int index)
{
    node *server = &world->nodes[index];
    drop_links(world, index);
    server->primary = server->left_serving = server->deposed = false;
    server->upstream = world->named;
    server->disk = server->memory = (copy){0};
    server->memory.repl_id = -1;
}

/* A primary that has long had no replica takes a new replication id. */
void free_backlog(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (takes_writes(server) && server->memory.backlog && world->repl_ids + 1 < REPL_IDS) {
        tell("node %d frees its backlog", first % NODES);
        drop_links(world, first % NODES);
        change_repl_id(world, server, false);
    }
}

/* By hand, and unseen by any Sentinel, a replica is promoted, the primary copies it, and the two
 * change places again. */
void rewind_primary(world *world, int first, int second)
{
    (void)second;
    node *primary = &world->nodes[world->named];
    node *replica = &world->nodes[first % NODES];
    if (!takes_writes(primary) || !replica->up || replica->primary ||
        world->repl_ids + 2 >= REPL_IDS) {
        return;
    }
    tell("node %d copies node %d, and is made the primary again", world->named, first % NODES);
    bool ready = primary->memory.shard.replica_set.replicas[replica->run].ready;
    promote(world, first % NODES);
    replica->memory.backlog = true;
    replica->memory.rewound |= !ready || primary->memory.rewound;
    replica->memory.failed_back |= primary->memory.failed_back;
    replica->primary = false;
    primary->disk = primary->memory = replica->memory;
    primary->has_synced = true;
    promote(world, world->named);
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
    if (world->remembers == ALL_HOSTS_TOGETHER && can_restart(world)) {
        crash(world, first, second);
        tell("the backup replaces the disk of node %d", first % NODES);
        world->nodes[first % NODES].disk = world->backup;
        start(world, first, second);
    }
}

void restore_live(world *world, int first, int second)
{
    (void)second;
    node *server = &world->nodes[first % NODES];
    if (takes_writes(server) && may_restore_live(world, server)) {
        world->restored_repl_id = server->memory.repl_id;
        tell("the backup is restored into running node %d", first % NODES);
        server->memory.shard = world->backup.shard;
        server->memory.offset++;
    }
}
