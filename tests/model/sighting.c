/* What a host finds out before a check: from the primary, its replicas and the Sentinels. */
#include "model.h"

enum { SILENT_NODES = 17 }; /* the first of the choices, out of 20, that silence a node */

/* One Sentinel may be `silent`; the others are still a majority. */
static void poll_sentinels(const world *world, int silent, sighting *found)
{
    found->epoch = world->epoch;
    for (int index = 0; index < SENTINELS; index++) {
        if (index != silent) {
            unsigned known = world->sentinels[index].addresses | 1U << world->named_address;
            found->voters |= 1U << world->sentinels[index].id;
            found->listed_by_majority |= found->listed & known;
            found->listed |= known;
        }
    }
}

/* With no Sentinel, any primary that a host reaches counts as named: in a partition, the address
 * may lead to a different one on each side. By `choice`, a Sentinel or a node may not answer. */
sighting look_at(const world *world, int index, int choice)
{
    const node *server = &world->nodes[index];
    sighting found = {.index = index,
                      .node = world->alike ? 0 : index,
                      .run = server->run,
                      .repl_id = server->memory.repl_id,
                      .previous_repl_id = server->previous_repl_id,
                      .full_syncs = server->full_syncs,
                      .named = !world->sentinel ||
                               (world->named == index && world->named_address == server->address),
                      .alone = !server->memory.backlog,
                      .has_synced = server->has_synced,
                      .persists = server->persists,
                      .namings = world->namings,
                      .resets = world->resets};
    if (world->sentinel && found.named) {
        poll_sentinels(world, choice % 5 - 1, &found);
    }
    for (int other = 0; other < NODES; other++) {
        const node *replica = &world->nodes[other];
        unsigned run = 1U << replica->run;
        if (other == index || !replica->up) {
            continue;
        }
        if (other == choice - SILENT_NODES) {
            tell("  node %d does not answer the host", other);
            continue;
        }
        *(replica->primary ? &found.promoted : &found.following) |= run;
        if (replica->attached && replica->upstream == index) {
            found.attached |= run;
            found.online |= replica->online ? run : 0;
            found.addresses[replica->run] = replica->address;
        }
    }
    return found;
}

/* An absence is timed up to the sighting, since the primary may be deposed after it. */
void find_overdue(const world *world, host *self)
{
    bool same_stream = self->absences_repl_id == self->server.repl_id;
    self->absences_repl_id = self->server.repl_id;
    for (int run = 1; run < RUNS; run++) {
        absence *away = &self->absences[run];
        away->since = same_stream ? away->since : 0;
        self->server.overdue[run] =
            away->since && world->now - away->since > LEASE ? away->mark : 0;
    }
}

/* One that was overdue and has not been dropped was renewed meanwhile, so its time begins again. */
void note_absences(const world *world, host *self, moment now)
{
    for (int run = 1; run < RUNS; run++) {
        const member *replica = &self->replica_set.replicas[run];
        absence *away = &self->absences[run];
        if (!replica->listed || has(self->server.online, run)) {
            away->since = 0;
        } else if (!away->since || (self->server.named && self->server.overdue[run])) {
            away->since = world->now;
            away->mark = obeys(DROP_NEEDS_SAME_LEASE) ? replica->lease.shown : now.shown;
        }
    }
}
