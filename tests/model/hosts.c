/* What a host remembers, and its scripts that take one step. */
#include "model.h"

/* Hosts mostly find the named primary, but may still talk to a deposed one. */
int choose_node(const world *world, int choice)
{
    choice %= 2 * NODES;
    return choice < NODES && world->nodes[choice].primary ? choice : world->named;
}

static bool remembers(const world *world, int host)
{
    return world->remembers == ALL_HOSTS_TOGETHER || (world->remembers == FIRST_HOST && host == 0);
}

const recollection *memory_of(const world *world, int host)
{
    return remembers(world, host) && obeys(STOP_IF_BEHIND) ? &world->memory : NULL;
}

void remember(world *world, const shard *shard)
{
    recollection *memory = &world->memory;
    if (shard->recovered != memory->recovered) {
        *memory = (recollection){.recovered = shard->recovered};
    }
    if (shard->repl_id != memory->repl_id) {
        memory->repl_id = shard->repl_id;
        memory->count = memory->visited = 0;
    }
    memory->count = max(memory->count, shard->count);
    if (shard->confirmed > memory->confirmed_count) {
        memory->confirmed_repl_id = shard->repl_id;
        memory->confirmed_count = shard->confirmed;
    }
}

/* Every script ends here: its writes join the stream, and the host remembers its reply. */
void finish_script(world *world, int host, node *server)
{
    server->memory.offset++;
    if (remembers(world, host)) {
        remember(world, &server->memory.shard);
    }
}

shard *open_shard(const world *world, int host, node *server)
{
    shard *shard = &server->memory.shard;
    const recollection *memory = memory_of(world, host);
    bool as_last_seen =
        !memory || (memory->recovered == shard->recovered && memory->repl_id == shard->repl_id &&
                    memory->count <= shard->count && memory->visited <= shard->signature);
    bool running = shard->exists && !shard->stopped && shard->repl_id == server->memory.repl_id;
    return takes_writes(server) && running && as_last_seen ? shard : NULL;
}

/* A real host signs only now and then, and so may miss a rollback to after its last signature. */
void draw(world *world, int first, int second)
{
    int where = choose_node(world, first);
    int host = second % HOSTS;
    int index = second / HOSTS % (3 * COUNTERS) < COUNTERS ? second / HOSTS % COUNTERS : 0;
    shard *shard = open_shard(world, host, &world->nodes[where]);
    if (!shard) {
        return;
    }
    int serial = reserve(shard, index);
    finish_script(world, host, &world->nodes[where]);
    if (world->remembers == FIRST_HOST && host == 0) {
        world->signed_repl_id = shard->repl_id;
        world->memory.visited = shard->signature = obeys(SIGNATURES) ? shard->count : 0;
    }
    if (serial < 0) {
        tell("counter %d on node %d has no number to give", index, where);
        return;
    }
    world->repeated |= is_repeat(world, host, world->given[index][serial]);
    tell("counter %d on node %d gives host %d the number %d%s", index, where, host, serial,
         world->repeated ? " AGAIN" : "");
    world->given[index][serial] |= 1U << host;
    world->highest[index] = max(world->highest[index], serial);
    total.numbers++;
}

void prune_counter(world *world, int first, int second)
{
    int where = choose_node(world, first);
    shard *shard = open_shard(world, 0, &world->nodes[where]);
    if (shard) {
        tell("node %d prunes record %d", where, second % (COUNTERS + DAYS));
        prune(shard, second % (COUNTERS + DAYS));
        finish_script(world, 0, &world->nodes[where]);
    }
}
