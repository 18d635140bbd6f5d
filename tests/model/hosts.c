/* What hosts do. An errand has several stages, and anything may happen between two of them. */
#include "model.h"

#include <stddef.h>

typedef bool stage(world *world, host *self);

/* Hosts mostly find the named primary, but may still talk to a deposed one. */
static int choose_node(const world *world, int choice)
{
    choice %= 2 * NODES;
    return choice < NODES && world->nodes[choice].primary ? choice : world->named;
}

static bool takes_writes(const node *server)
{
    return server->up && server->primary;
}

static int clock_of(const world *world, int index)
{
    return world->now + world->nodes[index].skew;
}

static const recollection *memory_of(const world *world)
{
    return world->remembered && obeys(STOP_IF_BEHIND) ? &world->memory : NULL;
}

/* Every script ends here: its writes join the stream, and the host remembers its reply. */
static void finish_script(world *world, node *server)
{
    const shard *shard = &server->memory.shard;
    recollection *memory = &world->memory;
    server->memory.offset++;
    if (shard->recovered != memory->recovered) {
        *memory = (recollection){.recovered = shard->recovered};
    }
    memory->repl_id = shard->repl_id;
    memory->count = shard->count;
    if (shard->confirmed) {
        memory->confirmed_repl_id = shard->repl_id;
        memory->confirmed_count = shard->confirmed;
    }
}

static shard *open_shard(const world *world, node *server)
{
    shard *shard = &server->memory.shard;
    const recollection *memory = memory_of(world);
    bool as_last_seen =
        !memory || (memory->recovered == shard->recovered && memory->repl_id == shard->repl_id &&
                    memory->count <= shard->count);
    bool running = shard->exists && !shard->stopped && shard->repl_id == server->memory.repl_id;
    return takes_writes(server) && running && as_last_seen ? shard : NULL;
}

void draw(world *world, int first, int second)
{
    int where = choose_node(world, first);
    int index = second % (3 * COUNTERS) < COUNTERS ? second % COUNTERS : 0;
    shard *shard = open_shard(world, &world->nodes[where]);
    if (!shard) {
        return;
    }
    int serial = reserve(shard, index);
    finish_script(world, &world->nodes[where]);
    if (serial < 0) {
        tell("counter %d on node %d has no number to give", index, where);
        return;
    }
    world->repeated |= world->given[index][serial];
    tell("counter %d on node %d gives %d%s", index, where, serial, world->repeated ? " AGAIN" : "");
    world->given[index][serial] = true;
    world->highest[index] = max(world->highest[index], serial);
    total.numbers++;
}

void prune_counter(world *world, int first, int second)
{
    int where = choose_node(world, first);
    shard *shard = open_shard(world, &world->nodes[where]);
    if (shard) {
        tell("node %d prunes record %d", where, second % (COUNTERS + DAYS));
        prune(shard, second % (COUNTERS + DAYS));
        finish_script(world, &world->nodes[where]);
    }
}

static sighting look_at(const world *world, int index)
{
    const node *server = &world->nodes[index];
    sighting found = {.node = index,
                      .run = server->run,
                      .repl_id = server->memory.repl_id,
                      .previous_repl_id = server->previous_repl_id,
                      .epoch = world->epoch,
                      .at = clock_of(world, index),
                      .named = world->named == index,
                      .was_replica = server->was_replica,
                      .persists = server->persists};
    for (int other = 0; other < NODES; other++) {
        const node *replica = &world->nodes[other];
        found.attached[other] = replica->attached && replica->upstream == index ? replica->run : 0;
    }
    return found;
}

/* The server of an errand, if it is still under the replication id where the errand began. */
static node *same_server(world *world, const host *self)
{
    node *server = &world->nodes[self->server.node];
    return takes_writes(server) && server->memory.repl_id == self->server.repl_id ? server : NULL;
}

static bool check_shard(world *world, host *self)
{
    node *server = same_server(world, self);
    int now = clock_of(world, self->server.node);
    tell("  host %td checks the shard", self - world->hosts);
    if (!server || !check(&server->memory.shard, &self->server, memory_of(world), now)) {
        return false;
    }
    shard *shard = &server->memory.shard;
    if (self->errand == RELEASE) {
        begin_release(shard, (int)(self - world->hosts));
    }
    if (self->errand == RELEASE && !obeys(RELEASE_IN_TWO_STEPS)) {
        end_release(shard, (int)(self - world->hosts));
    }
    finish_script(world, server);
    self->count = shard->count;
    self->offset = server->memory.offset;
    self->at = now;
    self->recovered = shard->recovered;
    self->replica_set = shard->replica_set;
    return true;
}

static bool ask_replicas(world *world, host *self)
{
    int needed = 0;
    int found = 0;
    self->holders = 0;
    for (int run = 1; run < RUNS; run++) {
        const member *replica = &self->replica_set.replicas[run];
        needed += obeys(HELD_BY_IDENTITY) ? replica->listed : replica->ready;
    }
    for (const node *replica = world->nodes; replica < world->nodes + NODES; replica++) {
        if (replica->up && !replica->primary && replica->memory.repl_id == self->server.repl_id &&
            replica->memory.offset >= self->offset) {
            self->holders |= 1U << replica->run;
            found += self->replica_set.replicas[replica->run].listed;
        }
    }
    self->all_hold = found >= needed || !obeys(HELD_BY_REPLICAS);
    tell("  host %td finds the write on %d of %d replicas", self - world->hosts, found, needed);
    return true;
}

static bool confirms(const host *self)
{
    return self->errand != RENEW && self->all_hold;
}

static bool wait_for_disk(world *world, host *self)
{
    if (!confirms(self) || !self->server.persists || !obeys(HELD_BY_DISK)) {
        return true;
    }
    if (!same_server(world, self)) {
        return false;
    }
    save(world, self->server.node, 0);
    return true;
}

static bool ask_majority(world *world, host *self)
{
    bool named = world->named == self->server.node && world->epoch == self->server.epoch;
    tell("  host %td finds its primary %s", self - world->hosts, named ? "named" : "deposed");
    /* Where every replica still follows, none of them has been promoted. */
    self->server.leasing &= named || self->all_hold || !obeys(RENEW_NEEDS_MAJORITY);
    self->all_hold &= named || !world->sentinel;
    return true;
}

static bool mark(world *world, host *self)
{
    node *server = same_server(world, self);
    shard *shard = server ? &server->memory.shard : NULL;
    if (!shard || shard->repl_id != self->server.repl_id || shard->recovered != self->recovered) {
        return false;
    }
    bool open = open_shard(world, server);
    tell("  host %td marks%s%s", self - world->hosts, self->server.leasing ? " a renewal" : "",
         confirms(self) ? " a confirmation" : "");
    if (self->server.leasing) {
        renew(shard, self->holders, self->at);
    }
    if (confirms(self)) {
        confirm(shard, self->count);
    }
    if (confirms(self) && self->errand == RELEASE && open) {
        end_release(shard, (int)(self - world->hosts));
    }
    if (open) {
        finish_script(world, server);
    } else {
        server->memory.offset++;
    }
    return false;
}

static stage *const STAGES[] = {NULL, check_shard, ask_replicas, wait_for_disk, ask_majority, mark};

void begin_errand(world *world, int first, int second)
{
    static const char *const NAMES[] = {"confirm once", "confirm and lease", "renew", "release"};
    int where = choose_node(world, first);
    host *self = &world->hosts[second % HOSTS];
    if (!takes_writes(&world->nodes[where])) {
        return;
    }
    self->stage = 1;
    self->errand = (errand)(second / HOSTS % ERRANDS);
    self->server = look_at(world, where);
    self->server.leasing = self->errand == CONFIRM_AND_LEASE || self->errand == RENEW;
    tell("host %d looks at node %d, to %s", second % HOSTS, where, NAMES[self->errand]);
}

/* `lagging` has a bit for each replica that does not keep up meanwhile. */
static void advance(world *world, host *self, int stages, int lagging)
{
    for (; stages > 0 && self->stage; stages--) {
        for (int index = 0; index < NODES && STAGES[self->stage] == ask_replicas; index++) {
            if (!(lagging >> index & 1)) {
                replicate(world, index, 0);
            }
        }
        self->stage = STAGES[self->stage](world, self) ? self->stage + 1 : 0;
        world->now++;
    }
}

void continue_errand(world *world, int first, int second)
{
    advance(world, &world->hosts[second % HOSTS], 1 + first % 5, first / 5);
}

void run_errand(world *world, int first, int second)
{
    begin_errand(world, first, second);
    advance(world, &world->hosts[second % HOSTS], 5, 0);
}

/* A whole call, which confirms if it must. */
void call(world *world, int first, int second)
{
    run_errand(world, first, second);
    draw(world, first, second / (HOSTS * ERRANDS));
}

static void resume(world *world)
{
    node *server = &world->nodes[world->named];
    shard *shard = &server->memory.shard;
    sighting found = look_at(world, world->named);
    shard->exists = true;
    shard->stopped = false;
    shard->replica_set = new_replica_set(&found);
    shard->recovered = world->now;
    adopt(shard, found.repl_id, shard->repl_id != found.repl_id);
    finish_script(world, server);
}

void create_store(world *world, bool in_use)
{
    resume(world);
    for (int calls = 0; in_use && calls < 3; calls++) {
        call(world, 0, CONFIRM_AND_LEASE * HOSTS);
    }
}

void recover(world *world, int first, int second)
{
    node *server = &world->nodes[world->named];
    shard *shard = &server->memory.shard;
    if (!takes_writes(server) || (shard->exists && !shard->stopped)) {
        return;
    }
    tell("the operator recovers node %d", world->named);
    isolate_for_recovery(world);
    raise_counters(shard, world->highest);
    resume(world);
    total.recoveries++;
    /* Until this is confirmed the command has not succeeded, and must be run again. */
    run_errand(world, NODES, (first + second) % HOSTS);
}
