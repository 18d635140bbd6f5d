/* Who chooses the primary: three Sentinels that agree on an epoch, or else an operator. */
#include "model.h"

/* A Sentinel learns of replicas from the primary that it names, and keeps them until it is reset.
 * Those in `first` have yet to ask. */
void discover(world *world, int first, int second)
{
    (void)second;
    const node *primary = &world->nodes[world->named];
    unsigned found = 1U << world->named_address;
    for (const node *replica = world->nodes; replica < world->nodes + NODES; replica++) {
        if (replica->attached && replica->upstream == world->named &&
            primary->address == world->named_address) {
            found |= 1U << replica->address;
        }
    }
    for (int index = 0; index < SENTINELS && world->sentinel; index++) {
        sentinel *each = &world->sentinels[index];
        if (!has((unsigned)first, index) && found & ~each->addresses) {
            each->addresses |= found;
            tell("  Sentinel %d lists the addresses %#x", index, each->addresses);
        }
    }
}

void create_sentinels(world *world)
{
    world->epoch = 0;
    for (int index = 0; index < SENTINELS; index++) {
        world->sentinels[index] = (sentinel){.id = world->voters++};
    }
    discover(world, 0, 0);
}

static void name(world *world, int index)
{
    node *server = &world->nodes[index];
    if (index != world->named) {
        world->nodes[world->named].deposed = true;
        world->ever_named |= 1U << world->named;
        world->namings++;
        server->memory.failed_back |= server->deposed;
    }
    world->named = index;
    world->named_address = server->address;
    if (!server->primary) {
        promote(world, index);
    }
}

static bool is_listed(const world *world, int address)
{
    for (int index = 0; index < SENTINELS; index++) {
        if (has(world->sentinels[index].addresses, address)) {
            return true;
        }
    }
    return false;
}

static void demote_others(world *world, int choice)
{
    for (int index = 0; index < NODES && choice % 3 == 0; index++) {
        demote(world, index, 1);
    }
}

/* Any running node may be chosen, however stale, and the others may not be told. */
void fail_over(world *world, int first, int second)
{
    int index = first % NODES;
    int address = world->nodes[index].address;
    if (index == world->named || !may_be_named(world, index) ||
        (world->sentinel && !is_listed(world, address))) {
        return;
    }
    tell("node %d is named primary", index);
    name(world, index);
    world->epoch += world->sentinel;
    discover(world, 0, 0);
    demote_others(world, second);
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
    if (server->left_serving) {
        make_fresh_replica(world, index);
    }
    server->primary = server->attached = server->online = false;
    server->upstream = world->named;
    if (second % 4) {
        attach(world, index, 1);
    }
}

static void restart_as_primary(world *world, int index)
{
    crash(world, index, 0);
    tell("node %d is set up as the primary", index);
    world->nodes[index].primary = true;
    start(world, index, 0);
}

/* With no Sentinel, a replica's machine restarts from its own disk and takes the address. */
void usurp(world *world, int first, int second)
{
    int index = first % NODES;
    if (world->sentinel || world->nodes[index].primary || !can_restart(world) ||
        !may_be_named(world, index)) {
        return;
    }
    restart_as_primary(world, index);
    name(world, index);
    demote_others(world, second);
}

/* They start from a fresh configuration, and whichever node it names is made a primary. */
void recreate_sentinels(world *world, int first, int second)
{
    int index = first % NODES;
    if (!world->sentinel || world->voters + SENTINELS > VOTERS || !can_restart(world) ||
        !may_be_named(world, index)) {
        return;
    }
    tell("all Sentinels are recreated, naming node %d", index);
    if (second % 4 == 0) {
        restart_as_primary(world, index);
    }
    name(world, index);
    create_sentinels(world);
    demote_others(world, second);
}

/* It learns the primary and the epoch from the others, but not the replicas that are away. */
void replace_sentinel(world *world, int first, int second)
{
    (void)second;
    if (world->sentinel && world->voters < VOTERS) {
        tell("Sentinel %d is replaced", first % SENTINELS);
        world->sentinels[first % SENTINELS] = (sentinel){.id = world->voters++};
        discover(world, 0, 0);
    }
}

/* SENTINEL RESET keeps the ids and the epoch. */
void reset_sentinels(world *world, int first, int second)
{
    (void)first;
    (void)second;
    if (!world->sentinel) {
        return;
    }
    tell("the Sentinels are reset");
    world->resets++;
    for (int index = 0; index < SENTINELS; index++) {
        world->sentinels[index].addresses = 0;
    }
    discover(world, 0, 0);
}
