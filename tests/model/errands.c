/* How a host checks, confirms and leases. An errand has several stages, and anything may happen
 * between two of them. */
#include "model.h"

#include <stddef.h>

typedef bool stage(world *world, host *self);

static moment clock_of(const world *world, const node *server)
{
    return (moment){world->now + server->skew, server->skew};
}

static int number_of(const world *world, const host *self)
{
    return (int)(self - world->hosts);
}

/* The server of an errand, if it is still under the replication id where the errand began. */
static node *same_server(world *world, const host *self)
{
    node *server = &world->nodes[self->server.index];
    bool same = server->memory.repl_id == self->server.repl_id && !server->left_serving;
    return takes_writes(server) && same ? server : NULL;
}

/* The shard that an errand may record its findings in, even if it has stopped. */
static shard *same_shard(world *world, const host *self)
{
    node *server = same_server(world, self);
    shard *shard = server ? &server->memory.shard : NULL;
    return shard && shard->repl_id == self->server.repl_id && shard->recovered == self->recovered
               ? shard
               : NULL;
}

static void look(world *world, host *self, int index)
{
    self->server = look_at(world, index, self->luck);
    self->server.leasing = (self->errand == CONFIRM_AND_LEASE || self->errand == RENEW) &&
                           (world->sentinel || !obeys(LEASE_NEEDS_SENTINEL));
    find_overdue(world, self);
}

static bool run_check(world *world, host *self, node *server)
{
    shard *shard = &server->memory.shard;
    moment now = clock_of(world, server);
    int host = number_of(world, self);
    tell("  host %d checks the shard%s", host, self->server.named ? "" : ", which is not named");
    replica_set before = shard->replica_set;
    excuse_before_check(world, &self->server, now);
    if (!check(shard, &self->server, memory_of(world, host), now)) {
        return false;
    }
    note_check(world, &self->server, &before);
    finish_script(world, host, server);
    self->replica_set = shard->replica_set;
    if (self->server.leasing) {
        note_absences(world, self, now);
    }
    return true;
}

static bool check_shard(world *world, host *self)
{
    node *server = same_server(world, self);
    if (!server || !run_check(world, self, server)) {
        return false;
    }
    shard *shard = &server->memory.shard;
    if (self->errand == RELEASE) {
        begin_release(shard, number_of(world, self));
        if (!obeys(RELEASE_IN_TWO_STEPS)) {
            end_release(shard, number_of(world, self));
        }
        finish_script(world, number_of(world, self), server);
    }
    self->count = shard->count;
    self->offset = server->memory.offset;
    self->at = clock_of(world, server);
    self->recovered = shard->recovered;
    self->confirms = self->errand != RENEW;
    self->holders = 0;
    return true;
}

static bool wait_for_disk(world *world, host *self)
{
    if (!same_server(world, self)) {
        return false;
    }
    if (self->confirms && (self->replica_set.disk || self->replica_set.former_disk) &&
        obeys(HELD_BY_DISK)) {
        save(world, self->server.index, 0);
    }
    return true;
}

static unsigned find_holders(const world *world, const host *self)
{
    unsigned holders = 0;
    for (const node *replica = world->nodes; replica < world->nodes + NODES; replica++) {
        if (replica->up && !replica->primary && replica->memory.repl_id == self->server.repl_id &&
            replica->memory.offset >= self->offset) {
            holders |= 1U << replica->run;
        }
    }
    return holders & runs_of(&self->replica_set);
}

static void wait_for_newcomers(world *world, const host *self, unsigned holders)
{
    for (int index = 0; index < NODES; index++) {
        int run = world->nodes[index].run;
        if (has(holders, run) && !self->replica_set.replicas[run].ready) {
            save(world, index, 0);
        }
    }
}

static bool ask_replicas(world *world, host *self)
{
    if (!self->confirms) {
        return true;
    }
    unsigned holders = find_holders(world, self);
    int needed = 0;
    int found = 0;
    for (int run = 1; run < RUNS; run++) {
        const member *replica = &self->replica_set.replicas[run];
        needed += obeys(HELD_BY_IDENTITY) ? replica->listed : replica->ready;
        found += has(holders, run);
    }
    self->confirms = found >= needed || !obeys(HELD_BY_REPLICAS);
    tell("  host %d finds the write on %d of %d replicas", number_of(world, self), found, needed);
    if (!world->sentinel && (self->server.persists || obeys(NEWCOMER_ALWAYS_SAVES)) &&
        obeys(HELD_BY_NEWCOMERS_DISK)) {
        wait_for_newcomers(world, self, holders);
    }
    if (!self->confirms && same_shard(world, self)) {
        note_saved(same_shard(world, self), self->count);
        same_server(world, self)->memory.offset++;
    }
    return true;
}

/* The next check vouches for the primary, and shows which replicas have kept up with the first. */
static bool check_again(world *world, host *self)
{
    node *server = same_server(world, self);
    if (!server) {
        return false;
    }
    if (!self->server.leasing && (!world->sentinel || !obeys(ENDS_WITH_CHECK))) {
        return true;
    }
    look(world, self, self->server.index);
    bool running = run_check(world, self, server);
    if (world->sentinel && obeys(ENDS_WITH_CHECK)) {
        self->confirms &= self->server.named && (running || !obeys(LAST_CHECK_PASSES));
    }
    /* Where every replica still follows, none of them has been promoted. */
    unsigned holders = find_holders(world, self) & self->server.attached;
    bool in_charge = self->server.named || holders == runs_of(&self->replica_set);
    if (running && self->server.leasing && (in_charge || !obeys(RENEW_NEEDS_MAJORITY))) {
        self->holders = holders;
    }
    return true;
}

static bool mark(world *world, host *self)
{
    shard *shard = same_shard(world, self);
    if (!shard || (!self->holders && !self->confirms)) {
        return false;
    }
    node *server = same_server(world, self);
    int host = number_of(world, self);
    bool open = open_shard(world, host, server);
    tell("  host %d marks%s%s", host, self->holders ? " a renewal" : "",
         self->confirms ? " a confirmation" : "");
    if (self->holders) {
        renew(shard, self->holders, self->at, clock_of(world, server));
    }
    if (self->confirms) {
        confirm(shard, self->count);
        note_confirmation(world, &shard->replica_set);
    }
    if (self->confirms && self->errand == RELEASE && open) {
        end_release(shard, host);
    }
    if (open) {
        finish_script(world, host, server);
    } else {
        server->memory.offset++;
    }
    return false;
}

static stage *const STAGES[] = {NULL, check_shard, wait_for_disk, ask_replicas, check_again, mark};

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
    self->luck = first / (2 * NODES);
    tell("host %d looks at node %d, to %s", second % HOSTS, where, NAMES[self->errand]);
    look(world, self, where);
}

/* `lagging` has a bit for each replica that does not keep up meanwhile. */
static void advance(world *world, host *self, int stages, unsigned lagging)
{
    for (; stages > 0 && self->stage; stages--) {
        for (int index = 0; index < NODES && STAGES[self->stage] == ask_replicas; index++) {
            if (!has(lagging, index)) {
                replicate(world, index, 0);
            }
        }
        self->stage = STAGES[self->stage](world, self) ? self->stage + 1 : 0;
        world->now++;
    }
}

void continue_errand(world *world, int first, int second)
{
    advance(world, &world->hosts[second % HOSTS], 1 + first % 5, (unsigned)first / 5);
}

/* Checks go on while a confirmation waits, and it asks the replicas that the latest one lists. */
void look_again(world *world, int first, int second)
{
    (void)first;
    host *self = &world->hosts[second % HOSTS];
    node *server = same_server(world, self);
    if (self->stage > 1 && server) {
        look(world, self, self->server.index);
        self->stage = run_check(world, self, server) ? self->stage : 0;
    }
}

void run_errand(world *world, int first, int second)
{
    begin_errand(world, first, second);
    advance(world, &world->hosts[second % HOSTS], 5, 0);
}

/* Takes the choice of errand out of an argument, and leaves the host and the counter. */
static int same_host_draws(int second)
{
    return second / (HOSTS * ERRANDS) * HOSTS + second % HOSTS;
}

/* A whole call, which confirms if it must. */
void call(world *world, int first, int second)
{
    run_errand(world, first, second);
    draw(world, first, same_host_draws(second));
}

/* Enough calls to pass a ceiling. */
void calls(world *world, int first, int second)
{
    for (int made = 0; made <= HEADROOM; made++) {
        call(world, first, second);
        draw(world, first, same_host_draws(second));
    }
}

void release_leases(world *world, int first, int second)
{
    calls(world, first, RELEASE * HOSTS + second % HOSTS);
}

void renew_leases(world *world, int first, int second)
{
    calls(world, first, RENEW * HOSTS + second % HOSTS);
}

/* A host goes on checking for a whole lease. */
void wait_out(world *world, int first, int second)
{
    int errand = RENEW * HOSTS + second % HOSTS;
    run_errand(world, first, errand);
    tell("a lease passes");
    world->now += LEASE;
    run_errand(world, first, errand);
}
