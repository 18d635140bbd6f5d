/* Tells random stories. With all the rules none may repeat a number; without any one, one must. */
#include "story.h"

#include <stdlib.h>

enum { DEFAULT_STORIES = 750000, STORIES_PER_VARIATION = 25, SEARCH_LIMIT = 10000000 };

totals total;
bool telling;

static long setting(const char *name, long usual)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : usual;
}

static bool repeats(const story *tale)
{
    static const char *const WHO[] = {"no host remembers", "hosts remember together",
                                      "host 0 remembers"};
    world state = {.sentinel = tale->themes & SENTINEL,
                   .alike = tale->choices & 1,
                   .logged = tale->choices & 2,
                   .remembers = tale->themes & REMEMBERED ? ALL_HOSTS_TOGETHER
                                : tale->themes & SIGNED   ? FIRST_HOST
                                                          : NO_HOST};
    tell("%s; %s; nodes look %s, and keep %s",
         state.sentinel ? "Sentinel" : "one address, moved by hand", WHO[state.remembers],
         state.alike ? "alike" : "different", state.logged ? "logs" : "snapshots");
    create_servers(&state, tale->choices >> 5);
    create_sentinels(&state);
    create_store(&state, tale->choices & 28);
    tell("the store is ready");
    for (int i = 0; i < tale->length && !state.repeated && !state.excused; i++, state.now++) {
        tale->steps[i].act(&state, tale->steps[i].first, tale->steps[i].second);
    }
    total.excused += state.excused;
    return state.repeated;
}

static void shorten(story *tale)
{
    for (int i = tale->length - 1; i >= 0; i--) {
        story shorter = *tale;
        remove_step(&shorter, i);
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
           "recoveries and %ld prunings.\n%ld left the promise, and ended there.\n\n",
           stories, total.numbers, total.restarts, total.failovers, total.drops, total.releases,
           total.stops, total.recoveries, total.prunings, total.excused);
    return total.numbers && total.restarts && total.failovers && total.drops && total.releases &&
           total.stops && total.recoveries && total.prunings;
}

/* A hole is most likely close to a story that only one rule stands in the way of. */
static bool check_variations(uint64_t seed, const story *original)
{
    taken_out = NO_RULE;
    for (long left = setting("STORIES", DEFAULT_STORIES) / STORIES_PER_VARIATION; left > 0;
         left--) {
        story tale;
        vary(&seed, original, &tale);
        if (repeats(&tale)) {
            shorten(&tale);
            puts("FAILED: a variation of it has a duplicate with all the rules:");
            print_story(&tale);
            return false;
        }
    }
    return true;
}

static bool check_without(rule missing, uint64_t seed)
{
    story tale;
    taken_out = missing;
    long found = search(seed, setting("LIMIT", SEARCH_LIMIT), &tale);
    printf("%2d. Without rule %-62s", missing, RULE_TABLE[missing].name);
    if (!found) {
        puts("FAILED: no duplicate");
        return false;
    }
    printf("a duplicate in story %ld, in %d steps\n", found, tale.length);
    if (setting("VERBOSE", 0)) {
        print_story(&tale);
    }
    return check_variations(seed, &tale);
}

int main(void)
{
    uint64_t seed = (uint64_t)setting("SEED", 1);
    long only = setting("RULE", -1);
    int tried = 0;
    int passed = 0;
    for (rule missing = NO_RULE; missing < RULES; missing++) {
        if (only >= 0 && only != missing) {
            continue;
        }
        tried++;
        passed += missing == NO_RULE ? check_all_rules(seed, setting("STORIES", DEFAULT_STORIES))
                                     : check_without(missing, seed);
    }
    printf("\n%d passed, %d failed\n", passed, tried - passed);
    return tried > 0 && passed == tried ? 0 : 1;
}
