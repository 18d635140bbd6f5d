/* Tells random stories. With all the rules none may repeat a number; without any one, one must. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 50, DEFAULT_STORIES = 2000000, SEARCH_LIMIT = 5000000 };

static const char *const RULE_NAMES[RULES] = {
    [CEILING] = "1: numbers come from under a confirmed ceiling",
    [HELD_BY_REPLICAS] = "2: replicas hold a confirmation",
    [HELD_BY_IDENTITY] = "2: each by identity, not by count",
    [HELD_BY_DISK] = "2: the disk holds a confirmation",
    [JUMP] = "3: counters jump under a new replication id",
    [GRANT_WAITS] = "3: the new replication id is confirmed before use",
    [GRANT_COUNTS] = "3: a second jump passes the ceiling that the first granted",
    [HEAD_START_JUMPS] = "4: unseen counters jump with their head start",
    [STOP_IF_MISSING] = "5: a missing shard stops",
    [STOP_IF_STRANGER] = "5: a server that is not in the replica set stops",
    [STOP_IF_UNREADY] = "5: a replica that the others may not know of stops",
    [STOP_IF_RESYNCED] = "5: a server that has followed another stream stops",
    [STOP_IF_UNPERSISTED] = "5: a restart from an unconfirmed file stops",
    [STOP_IF_FAILED_BACK] = "5: a primary that was failed back to stops",
    [STOP_IF_FAILED_OVER] = "5: a restart with a failover since stops",
    [STOP_IF_BEHIND] = "5: a shard that is behind a host stops",
    [LEASE_EXPIRES] = "6: a replica whose lease ran out stops",
    [LEASE_MARGIN] = "6: it leaves a margin for clocks",
    [DROP_WAITS] = "6: a missing replica counts until its lease ends",
    [DROP_NEEDS_MAJORITY] = "6: only the named primary drops a replica",
    [DROP_NEEDS_LEASE] = "6: only a replica that knows of its lease is dropped",
    [RENEW_NEEDS_MAJORITY] = "6: only the named primary renews a lease",
    [RENEW_ONLY_HOLDERS] = "6: only a replica that keeps up is renewed",
    [LEASES_BEGIN_AGAIN] = "6: leases begin again under a new replication id",
    [RELEASE_IN_TWO_STEPS] = "6: a release is confirmed before it takes effect",
    [RECOVERY_RAISES] = "7: recovery raises past the evidence",
    [RECOVERY_FLOOR] = "7: recovery sets a floor for unseen counters",
    [PRUNING_MARK] = "8: a pruned day is refused",
};

/* Each story leaves some faults out, so that the rest meet each other more often. */
static const struct {
    action *act;
    int weight;
    int percent_of_stories;
} ACTIONS[] = {
    {draw, 4, 70},      {call, 8, 100},        {begin_errand, 3, 60},   {continue_errand, 3, 60},
    {attach, 2, 80},    {replicate, 2, 80},    {detach, 2, 60},         {pass_time, 2, 60},
    {save, 1, 40},      {reboot, 1, 50},       {crash, 1, 15},          {start, 2, 50},
    {fail_over, 2, 80}, {demote, 2, 60},       {change_repl_id, 1, 15}, {wipe, 1, 10},
    {back_up, 1, 30},   {restore_file, 1, 20}, {restore_live, 1, 20},   {prune_counter, 1, 10},
    {recover, 2, 30},
};

enum { ACTION_COUNT = sizeof ACTIONS / sizeof ACTIONS[0] };

typedef struct step {
    action *act;
    int first, second;
} step;

typedef struct story {
    unsigned choices;
    int length;
    step steps[STEPS];
} story;

rule taken_out;
totals total;
bool telling;

/* A linear congruential generator with Knuth's constants; its high bits are good enough. */
static int roll_dice(uint64_t *state, int sides)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) * (uint64_t)sides >> 31);
}

static void invent(uint64_t *dice, story *tale)
{
    action *bag[ACTION_COUNT * 10];
    int size = 0;
    for (int kind = 0; kind < ACTION_COUNT; kind++) {
        bool used = roll_dice(dice, 100) < ACTIONS[kind].percent_of_stories;
        for (int i = 0; used && i < ACTIONS[kind].weight; i++) {
            bag[size++] = ACTIONS[kind].act;
        }
    }
    tale->choices = (unsigned)roll_dice(dice, 1 << 24);
    tale->length = STEPS;
    for (step *next = tale->steps; next < tale->steps + STEPS; next++) {
        next->act = bag[roll_dice(dice, size)];
        next->first = roll_dice(dice, 120);
        next->second = roll_dice(dice, 120);
    }
}

static bool repeats(const story *tale)
{
    world state = {.sentinel = tale->choices & 1, .remembered = (tale->choices & 6) == 0};
    tell("%s; hosts remember %s", state.sentinel ? "Sentinel" : "one address, moved by hand",
         state.remembered ? "together" : "nothing");
    create_servers(&state, tale->choices >> 5);
    create_store(&state, tale->choices & 24);
    for (int i = 0; i < tale->length && !state.repeated; i++, state.now++) {
        tale->steps[i].act(&state, tale->steps[i].first, tale->steps[i].second);
    }
    return state.repeated;
}

static void shorten(story *tale)
{
    for (int i = tale->length - 1; i >= 0; i--) {
        story shorter = *tale;
        shorter.length--;
        memmove(&shorter.steps[i], &shorter.steps[i + 1],
                (size_t)(shorter.length - i) * sizeof(step));
        if (repeats(&shorter)) {
            *tale = shorter;
            i = tale->length;
        }
    }
}

/* Returns the number of the first story with a duplicate, shortened in `tale`, or 0. */
static long search(uint64_t seed, long stories, story *tale)
{
    for (long number = 1; number <= stories; number++) {
        invent(&seed, tale);
        if (repeats(tale)) {
            shorten(tale);
            return number;
        }
    }
    return 0;
}

static void print_story(const story *tale)
{
    telling = true;
    repeats(tale);
    telling = false;
}

static bool check_all_rules(uint64_t seed, long stories)
{
    story tale;
    if (search(seed, stories, &tale)) {
        puts("FAILED: a duplicate with all the rules:");
        print_story(&tale);
        return false;
    }
    printf("All rules: no duplicate in %ld stories. They gave %ld numbers, went on after %ld "
           "restarts and\n%ld failovers, and had %ld drops, %ld releases, %ld stops, %ld "
           "recoveries and %ld prunings.\n\n",
           stories, total.numbers, total.restarts, total.failovers, total.drops, total.releases,
           total.stops, total.recoveries, total.prunings);
    return total.numbers && total.restarts && total.failovers && total.drops && total.releases &&
           total.stops && total.recoveries && total.prunings;
}

static bool check_without(rule missing, uint64_t seed, bool verbose)
{
    story tale;
    taken_out = missing;
    long found = search(seed, SEARCH_LIMIT, &tale);
    printf("Without rule %-60s", RULE_NAMES[missing]);
    if (!found) {
        puts("FAILED: no duplicate");
        return false;
    }
    printf("a duplicate in story %ld, in %d steps\n", found, tale.length);
    if (verbose) {
        print_story(&tale);
    }
    return true;
}

static long setting(const char *name, long usual)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : usual;
}

int main(void)
{
    uint64_t seed = (uint64_t)setting("SEED", 1);
    int passed = check_all_rules(seed, setting("STORIES", DEFAULT_STORIES));
    for (rule missing = NO_RULE + 1; missing < RULES; missing++) {
        passed += check_without(missing, seed, setting("VERBOSE", 0));
    }
    printf("\n%d passed, %d failed\n", passed, RULES - passed);
    return passed == RULES ? 0 : 1;
}
