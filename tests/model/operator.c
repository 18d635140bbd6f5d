/* Rule 7: what the operator does, with "bizid init" and "bizid recover". */
#include "model.h"

static void resume(world *world, bool jumps, bool wipes_slate)
{
    node *server = &world->nodes[world->named];
    shard *shard = &server->memory.shard;
    sighting found = look_at(world, world->named, 0);
    shard->exists = true;
    shard->replica_set = new_replica_set(&found);
    if (wipes_slate) {
        shard->recovered = world->now++;
    }
    adopt(shard, found.repl_id, jumps);
    server->memory.offset++;
    server->deposed = server->memory.failed_back = server->memory.rewound = false;
}

void create_store(world *world, bool in_use)
{
    resume(world, true, true);
    remember(world, &world->nodes[world->named].memory.shard);
    for (int made = 0; in_use && made < 3; made++) {
        call(world, 0, CONFIRM_AND_LEASE * HOSTS);
    }
}

static bool can_recover(const world *world)
{
    const node *server = &world->nodes[world->named];
    return takes_writes(server) && look_at(world, world->named, 0).named;
}

static bool is_running(const node *server)
{
    const shard *shard = &server->memory.shard;
    return shard->exists && !shard->stopped && shard->repl_id == server->memory.repl_id;
}

/* The operator makes every other node a fresh replica of this one. A deposed primary may be left
 * to spend its ceilings first. */
static void isolate(world *world, bool spares_primaries)
{
    drop_links(world, world->named);
    for (int index = 0; index < NODES; index++) {
        node *other = &world->nodes[index];
        if (index != world->named) {
            other->left_serving = true;
            if (!spares_primaries || !takes_writes(other)) {
                make_fresh_replica(world, index);
            }
        }
    }
}

void recover(world *world, int first, int second)
{
    node *server = &world->nodes[world->named];
    shard *shard = &server->memory.shard;
    if (!can_recover(world) || is_running(server)) {
        return;
    }
    tell("the operator recovers node %d", world->named);
    isolate(world, false);
    stop(shard, server->memory.repl_id);
    raise_counters(shard, world->highest);
    resume(world, true, true);
    remember(world, shard);
    total.recoveries++;
    /* Until this is confirmed the command has not succeeded, and must be run again. */
    run_errand(world, NODES, (first + second) % HOSTS);
}

/* Whether the shard has every number that was given, and every ceiling that is still in use. */
static bool is_intact(const world *world, const shard *shard)
{
    for (int index = 0; index < COUNTERS; index++) {
        counter record = find_counter(shard, index);
        int highest = world->highest[index];
        if (record.exists && world->given[index][highest] && record.next <= highest) {
            return false;
        }
        for (const node *other = world->nodes; other < world->nodes + NODES; other++) {
            if (other == &world->nodes[world->named] || !takes_writes(other)) {
                continue;
            }
            counter theirs = find_counter(&other->memory.shard, index);
            bool spends = theirs.next < theirs.confirmed;
            bool clear = theirs.confirmed <=
                         (is_running(&world->nodes[world->named]) ? record.next : record.written);
            if (record.exists && spends && !clear) {
                return false;
            }
        }
    }
    return true;
}

/* It is run from a machine with no memory. Where every host remembers, the operator may be wrong
 * about a restored file, since they will know better. */
void recover_intact(world *world, int first, int second)
{
    node *server = &world->nodes[world->named];
    shard *shard = &server->memory.shard;
    if (!can_recover(world) || !shard->exists) {
        return;
    }
    bool intact = is_intact(world, shard);
    if (!intact && !may_mistake_intact(world)) {
        return;
    }
    tell("the operator recovers node %d as intact%s", world->named, intact ? "" : ", wrongly");
    bool jumps = !is_running(server) && obeys(INTACT_JUMPS);
    isolate(world, intact);
    stop(shard, server->memory.repl_id);
    resume(world, jumps, !obeys(INTACT_KEEPS_MEMORY));
    total.recoveries++;
    run_errand(world, NODES, (first + second) % HOSTS);
}
