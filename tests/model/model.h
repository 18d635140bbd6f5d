/* A model of one shard on three servers. There is no network: a partition or a lag is a step that
 * is not taken for a while.
 *
 *   check.c, confirmation.c, counters.c, replica_set.c, witness.c    the scripts in redis/lua/
 *   hosts.c, errands.c, sighting.c    the hosts' side, in redis/safety/
 *   operator.c                        "bizid recover"
 *   servers.c, failover.c             Redis, Sentinel, and their faults
 *   promise.c                         what is outside the promise
 *   rules.c, story.c, explore.c       the search
 */
#ifndef MODEL_H
#define MODEL_H

#include "rules.h"

#include <stdint.h>
#include <stdio.h>

enum {
    NODES = 3,
    HOSTS = 2,
    SENTINELS = 3,
    MAJORITY = 2,
    DAYS = 2,
    COUNTERS = 4, /* two shops a day */
    RUNS = 10,    /* processes in one story; run ids and replication ids count from 1 */
    REPL_IDS = 20,
    VOTERS = 12, /* Sentinels' ids in one story */
    ADDRESSES = 6,
    SERIALS = 256,
    HEADROOM = 2,
    RECOVERY_MARGIN = 2,
    LEASE = 6000, /* a step takes 1 */
    TRUSTED_LEASE = LEASE * 5 / 6,
    CLOCK_SKEW = LEASE / 7
};

static inline int max(int one, int other)
{
    return one > other ? one : other;
}

/* Sets of runs, addresses, voters and nodes have one bit for each. */
static inline bool has(unsigned set, int index)
{
    return set >> index & 1;
}

/* A reading of a server's clock. Only promise.c may know its error. */
typedef struct moment {
    int shown, error;
} moment;

/* ---- What a shard stores ---- */

typedef struct counter {
    bool exists;
    int next, confirmed, written, written_at, generation;
} counter;

typedef struct member {
    bool listed, saved, ready, droppable, inherited;
    int address, enrolled_at, leased_at, superseded;
    moment lease; /* shows 0 while it is not leased */
} member;

typedef struct replica_set {
    int primary_run, node, full_syncs, noted_at;
    bool disk, former_disk, alone;
    int releasing; /* a host's number plus 1 */
    unsigned voters;
    int epochs[VOTERS];
    int addresses[ADDRESSES]; /* the count at which each was first heard of, negated if unused */
    member replicas[RUNS];    /* by run id */
} replica_set;

typedef struct shard {
    bool exists, stopped;
    int repl_id, generation, since, recovered, count, confirmed;
    int stopped_at;        /* the count, if it stopped under another replication id */
    int left_at[REPL_IDS]; /* the count at which each earlier replication id ended */
    int signature;         /* of the one host that signs */
    replica_set replica_set;
    counter counters[COUNTERS], head_starts[DAYS];
    int floor, pruned_days;
} shard;

/* ---- Servers ---- */

typedef struct copy {
    shard shard;
    int repl_id, offset; /* its place in a replication stream */
    bool backlog;
    /* For promise.c, until a check passes: it is a deposed primary's that was named again; or it
     * came to a primary from a replica that was not ready. */
    bool failed_back, rewound;
} copy;

typedef struct node {
    bool up, primary, persists;
    bool attached, online; /* attached but not online, it is waiting for a full sync */
    bool has_synced;       /* this process has received a replication stream */
    bool was_ready;        /* it has been ready in a replica set since its last full sync */
    bool deposed;          /* it was the primary, and has followed no other since */
    bool left_serving;     /* a recovery has passed it by */
    int run, address, upstream, skew, full_syncs;
    int previous_repl_id, previous_offset;
    copy memory, disk;
} node;

typedef struct sentinel {
    int id;
    unsigned addresses;
} sentinel;

/* ---- Hosts ---- */

/* What a host found out about a primary. It may be stale by the time that a script uses it. */
typedef struct sighting {
    int index, node, run, repl_id, previous_repl_id, full_syncs;
    bool named, alone, has_synced, persists, leasing;
    unsigned attached, online, following, promoted; /* runs */
    int addresses[RUNS];                            /* of those attached */
    int overdue[RUNS];
    unsigned voters, listed, listed_by_majority; /* empty unless Sentinel names it */
    int epoch;
    int namings, resets; /* the world's, for promise.c */
} sighting;

typedef struct recollection {
    int recovered, repl_id, count, visited, confirmed_repl_id, confirmed_count;
} recollection;

typedef enum errand { CONFIRM_ONCE, CONFIRM_AND_LEASE, RENEW, RELEASE, ERRANDS } errand;

typedef struct absence {
    int since; /* by the host's steady clock; 0 if it is not absent */
    int mark;  /* what the script will compare the lease with */
} absence;

typedef struct host {
    int stage;
    errand errand;
    int luck; /* who does not answer it: see look_at() */
    sighting server;
    int count, offset, recovered; /* the write that is being confirmed */
    moment at;
    replica_set replica_set;
    unsigned holders; /* runs whose lease may be renewed */
    bool confirms;
    int absences_repl_id;
    absence absences[RUNS];
} host;

typedef enum remembering { NO_HOST, ALL_HOSTS_TOGETHER, FIRST_HOST } remembering;

typedef struct totals {
    long numbers, restarts, failovers, drops, releases, stops, recoveries, prunings, excused;
} totals;

typedef struct world {
    bool sentinel; /* else an operator moves one address, and there is no epoch */
    bool alike;    /* all nodes have the same port and directory, as containers do */
    bool logged;   /* disks have a log, which keeps no replication id, rather than snapshots */
    remembering remembers;
    int now, named, named_address, epoch, runs, repl_ids, voters;
    node nodes[NODES];
    sentinel sentinels[SENTINELS];
    host hosts[HOSTS];
    recollection memory;
    copy backup;
    unsigned char given[COUNTERS][SERIALS]; /* the hosts that gave each */
    int highest[COUNTERS];
    bool repeated, excused; /* either ends the story */

    /* What promise.c needs of the past. */
    int namings, resets, signed_repl_id, restored_repl_id;
    unsigned ever_named;
    int node_of[RUNS];
    int superseded_until[RUNS]; /* the reset at which Sentinel forgets why a run was dropped */
} world;

extern totals total;

/* Prints a line of the story, when one is being told. */
extern bool telling;
#define tell(...) ((void)(telling && printf(__VA_ARGS__) && putchar('\n')))

/* counters.c. `reserve` gives a serial, or -1. A counter does not exist if its day was pruned. */
counter find_counter(const shard *shard, int index);
int reserve(shard *shard, int index);
void prune(shard *shard, int index);
void raise_counters(shard *shard, const int highest[COUNTERS]);

/* witness.c */
int failovers_counted(const replica_set *set, const sighting *server);
bool saw_failover(const replica_set *set, const sighting *server);
bool saw_no_failover(const replica_set *set, const sighting *server);
bool replicas_never_left(const replica_set *set, const sighting *server);
bool are_all_new(const replica_set *set, const sighting *server);
void note_voters(replica_set *set, const sighting *server);

/* replica_set.c */
unsigned runs_of(const replica_set *set);
replica_set new_replica_set(const sighting *server);
void take_over(shard *shard, const sighting *server, bool same_node, moment now);
bool may_have_dropped(const replica_set *set, const sighting *server, moment now);
void update_replica_set(shard *shard, const sighting *server, moment now);
void renew(shard *shard, unsigned holders, moment at, moment now);
void begin_release(shard *shard, int host);
void end_release(shard *shard, int host);

/* confirmation.c */
void note_saved(shard *shard, int count);
void confirm(shard *shard, int count);

/* check.c. `check` says whether the shard runs. */
void adopt(shard *shard, int repl_id, bool jumps);
void stop(shard *shard, int repl_id);
bool check(shard *shard, const sighting *server, const recollection *memory, moment now);

/* A step of a story, with two arbitrary numbers to choose by. It does nothing where it cannot. */
typedef void action(world *world, int first, int second);

/* sighting.c */
sighting look_at(const world *world, int index, int choice);
void find_overdue(const world *world, host *self);
void note_absences(const world *world, host *self, moment now);

/* hosts.c. `open_shard` gives NULL unless the shard is running, and as the host last saw it. */
action draw, prune_counter;
int choose_node(const world *world, int choice);
const recollection *memory_of(const world *world, int host);
void remember(world *world, const shard *shard);
shard *open_shard(const world *world, int host, node *server);
void finish_script(world *world, int host, node *server);

/* errands.c */
action begin_errand, continue_errand, look_again, run_errand, call, calls, release_leases,
    renew_leases, wait_out;

/* operator.c */
action recover, recover_intact;
void create_store(world *world, bool in_use);

/* servers.c */
action pass_time, jump_clock, replicate, attach, detach, save, crash, start, reboot, move,
    free_backlog, rewind_primary, wipe, back_up, restore_file, restore_live;
void create_servers(world *world, unsigned choices);
bool can_restart(const world *world);
void promote(world *world, int index);
void make_fresh_replica(world *world, int index);
void drop_links(world *world, int index);

/* failover.c */
action fail_over, demote, usurp, discover, recreate_sentinels, replace_sentinel, reset_sentinels;
void create_sentinels(world *world);

/* promise.c */
bool may_be_named(const world *world, int index);
bool may_restore_live(const world *world, const node *server);
bool may_mistake_intact(const world *world);
bool is_repeat(const world *world, int host, unsigned givers);
void excuse_before_check(world *world, const sighting *server, moment now);
void note_check(world *world, const sighting *server, const replica_set *before);
void note_confirmation(world *world, const replica_set *set);

static inline bool takes_writes(const node *server)
{
    return server->up && server->primary;
}

#endif
