/* A model of one shard on three servers. counters.c, replica set.c and replication id.c follow the
 * Redis store's scripts of the same names, hosts.c is its confirmation, and servers.c is Redis and
 * its faults. There is no network: a partition or a lag is a step that is not taken for a while. */
#ifndef MODEL_H
#define MODEL_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    NODES = 3,
    HOSTS = 2,
    DAYS = 2,
    COUNTERS = 4, /* two shops a day */
    RUNS = 10,    /* processes in one story; run ids and replication ids count from 1 */
    REPL_IDS = 20,
    SERIALS = 256,
    HEADROOM = 2,
    RECOVERY_MARGIN = 2,
    LEASE = 6000, /* a step takes 1 */
    CLOCK_SKEW = LEASE / 7
};

typedef enum rule {
    NO_RULE,
    CEILING,
    HELD_BY_REPLICAS,
    HELD_BY_IDENTITY,
    HELD_BY_DISK,
    JUMP,
    GRANT_WAITS,
    GRANT_COUNTS,
    HEAD_START_JUMPS,
    STOP_IF_MISSING,
    STOP_IF_STRANGER,
    STOP_IF_UNREADY,
    STOP_IF_RESYNCED,
    STOP_IF_UNPERSISTED,
    STOP_IF_FAILED_BACK,
    STOP_IF_FAILED_OVER,
    STOP_IF_BEHIND,
    LEASE_EXPIRES,
    LEASE_MARGIN,
    DROP_WAITS,
    DROP_NEEDS_MAJORITY,
    DROP_NEEDS_LEASE,
    RENEW_NEEDS_MAJORITY,
    RENEW_ONLY_HOLDERS,
    LEASES_BEGIN_AGAIN,
    RELEASE_IN_TWO_STEPS,
    RECOVERY_RAISES,
    RECOVERY_FLOOR,
    PRUNING_MARK,
    RULES
} rule;

extern rule taken_out;

static inline bool obeys(rule wanted)
{
    return wanted != taken_out;
}

static inline int max(int one, int other)
{
    return one > other ? one : other;
}

/* ---- What a shard stores ---- */

typedef struct counter {
    bool exists;
    int next, confirmed, written, written_at, generation;
} counter;

typedef struct member {
    bool listed, ready, droppable;
    int node, enrolled_at;
    int seen; /* 0 while it is not leased */
} member;

typedef struct replica_set {
    int primary_run, node, epoch;
    bool disk;
    int releasing;         /* a host's number plus 1 */
    member replicas[RUNS]; /* by run id */
} replica_set;

typedef struct shard {
    bool exists, stopped;
    int repl_id, generation, since, recovered, count, confirmed;
    int left_at[REPL_IDS]; /* the count at which each earlier replication id ended */
    replica_set replica_set;
    counter counters[COUNTERS], head_starts[DAYS];
    int floor, pruned_days;
} shard;

/* ---- Servers ---- */

typedef struct copy {
    shard shard;
    int repl_id, offset; /* its place in a replication stream */
} copy;

typedef struct node {
    bool up, primary, was_replica, attached, persists, was_named;
    int run, upstream, skew;
    int previous_repl_id, previous_offset;
    copy memory, disk;
} node;

/* ---- Hosts ---- */

/* What a host found out about a primary. It may be stale by the time that a script uses it. */
typedef struct sighting {
    int node, run, repl_id, previous_repl_id, epoch, at;
    bool named, was_replica, persists, leasing;
    int attached[NODES]; /* run ids */
} sighting;

typedef struct recollection {
    int recovered, repl_id, count, confirmed_repl_id, confirmed_count;
} recollection;

typedef enum errand { CONFIRM_ONCE, CONFIRM_AND_LEASE, RENEW, RELEASE, ERRANDS } errand;

typedef struct host {
    int stage;
    errand errand;
    sighting server;
    int count, offset, at, recovered; /* the write that is being confirmed */
    replica_set replica_set;
    unsigned holders; /* one bit for each run id */
    bool all_hold;
} host;

typedef struct totals {
    long numbers, restarts, failovers, drops, releases, stops, recoveries, prunings;
} totals;

typedef struct world {
    bool sentinel;   /* else an operator moves one address, and there is no epoch */
    bool remembered; /* all hosts share a memory; else none has any */
    int now, named, epoch, runs, repl_ids;
    node nodes[NODES];
    host hosts[HOSTS];
    recollection memory;
    copy backup;
    bool given[COUNTERS][SERIALS];
    int highest[COUNTERS];
    bool failed_over, restored_live, repeated;
} world;

extern totals total;

/* Prints a line of the story, when one is being told. */
extern bool telling;
#define tell(...) ((void)(telling && printf(__VA_ARGS__) && putchar('\n')))

/* counters.c. `reserve` gives a serial, or -1. */
int reserve(shard *shard, int index);
void prune(shard *shard, int index);
void raise_counters(shard *shard, const int highest[COUNTERS]);

/* replica set.c */
replica_set new_replica_set(const sighting *server);
void update_replica_set(shard *shard, const sighting *server, int now);
void renew(shard *shard, unsigned holders, int at);
void confirm(shard *shard, int count);
void begin_release(shard *shard, int host);
void end_release(shard *shard, int host);

/* replication id.c. `check` says whether the shard runs. */
void adopt(shard *shard, int repl_id, bool jumps);
bool check(shard *shard, const sighting *server, const recollection *memory, int now);

/* A step of a story, with two arbitrary numbers to choose by. It does nothing where it cannot. */
typedef void action(world *world, int first, int second);

/* hosts.c */
action draw, call, begin_errand, continue_errand, run_errand, prune_counter, recover;
void create_store(world *world, bool in_use);

/* servers.c */
action pass_time, replicate, attach, detach, save, crash, start, reboot, fail_over, demote,
    change_repl_id, wipe, back_up, restore_file, restore_live;
void create_servers(world *world, unsigned choices);
void isolate_for_recovery(world *world);

#endif
