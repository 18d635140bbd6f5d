/* Makes up stories. */
#include "story.h"

#include <string.h>

enum { PERCENT_OF_ACTIONS = 75, ARGUMENTS = 120, CHOICES = 1 << 24, OUTLINE_STEPS = 14 };

/* A story has a few themes, and leaves out some of their actions, so that the rest meet each other
 * more often. An action with no theme may be in any story. */
static const struct {
    action *act;
    int weight;
    unsigned themes;
} ACTIONS[] = {
    {draw, 2, 0},
    {call, 5, 0},
    {calls, 2, 0},
    {replicate, 2, 0},
    {begin_errand, 3, PAUSES},
    {continue_errand, 4, PAUSES},
    {look_again, 1, PAUSES},
    {attach, 3, LINKS | RESTARTS | NEW_IDS | RECOVERIES},
    {detach, 2, LINKS},
    {pass_time, 1, TIME},
    {wait_out, 2, TIME},
    {jump_clock, 2, CLOCKS},
    {save, 1, RESTARTS | USURPERS},
    {reboot, 2, RESTARTS},
    {crash, 1, WIPES},
    {start, 2, WIPES},
    {move, 2, MOVES},
    {discover, 1, MOVES},
    {fail_over, 3, FAILOVERS},
    {demote, 2, FAILOVERS | USURPERS | NEW_SENTINELS},
    {usurp, 1, USURPERS},
    {recreate_sentinels, 1, NEW_SENTINELS},
    {replace_sentinel, 1, NEW_SENTINELS},
    {reset_sentinels, 2, RESETS},
    {free_backlog, 1, NEW_IDS},
    {rewind_primary, 1, REWINDS},
    {wipe, 1, WIPES},
    {back_up, 1, RESTORES},
    {restore_file, 1, RESTORES},
    {restore_live, 1, RESTORES},
    {prune_counter, 1, PRUNING},
    {recover, 1, RECOVERIES},
    {recover_intact, 1, RECOVERIES},
};

enum { ACTION_COUNT = sizeof ACTIONS / sizeof ACTIONS[0] };

/* Chance alone would take too long to show these rules, so their stories follow an outline. */
static action *const OUTLINES[RULES][OUTLINE_STEPS] = {
    [ENDS_WITH_CHECK] = {fail_over, begin_errand, calls, fail_over, continue_errand,
                         continue_errand, draw, draw},
    [LAST_CHECK_PASSES] = {fail_over, begin_errand, calls, recreate_sentinels, continue_errand,
                           continue_errand, draw, draw},
    [UNREADY_NEEDS_SAVED] = {attach, call, replicate, reboot, calls, fail_over, calls},
    [DROP_NEEDS_SAME_LEASE] = {jump_clock, detach, call, jump_clock, pass_time, attach, call,
                               replicate, detach, pass_time, calls, fail_over, calls},
    [ONLY_RENEWAL_CORRECTS] = {jump_clock, calls, jump_clock, fail_over, wait_out, calls, calls,
                               fail_over, calls},
    [TAKE_OVER_KEEPS_LEASES] = {reboot, attach, begin_errand, fail_over, wait_out, calls,
                                continue_errand, replicate, fail_over, calls},
    [LEASE_IS_CONFIRMED] = {release_leases, renew_leases, reboot, attach, calls, fail_over,
                            wait_out, calls, fail_over, calls},
    [STOP_IF_SUPERSEDED] = {detach, move, begin_errand, attach, continue_errand, detach, calls,
                            fail_over, calls},
    [SUPERSEDED_BY_MAJORITY] = {detach, move, calls, fail_over, calls},
    [SUPERSEDED_BY_LATER] = {detach, move, calls, fail_over, calls},
    [SUPERSEDED_ON_OWN_STREAM] = {move, call, reboot, calls, fail_over, calls},
    [FORGET_IN_TWO_STEPS] = {detach, reset_sentinels, call, attach, detach, calls, fail_over,
                             calls},
};

/* A linear congruential generator with Knuth's constants; its high bits are good enough. */
static int roll_dice(uint64_t *state, int sides)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) * (uint64_t)sides >> 31);
}

/* With all the rules, half the stories stay close to where some rule is known to be needed. */
static unsigned choose_themes(uint64_t *dice)
{
    unsigned themes = RULE_TABLE[taken_out].themes;
    if (taken_out == NO_RULE) {
        bool focused = roll_dice(dice, 2);
        themes = focused ? RULE_TABLE[roll_dice(dice, RULES)].themes : FAILOVERS;
        for (unsigned theme = 1; theme < SENTINEL; theme <<= 1) {
            themes |= roll_dice(dice, focused ? 10 : 3) == 0 ? theme : 0;
        }
        static const unsigned MEMORIES[] = {REMEMBERED, REMEMBERED, SIGNED, 0, 0, 0, 0, 0};
        themes |= themes & (REMEMBERED | SIGNED) ? 0 : MEMORIES[roll_dice(dice, 8)];
    }
    if (!(themes & (SENTINEL | STANDALONE))) {
        themes |= roll_dice(dice, 2) ? SENTINEL : STANDALONE;
    }
    return themes;
}

typedef struct bag {
    action *actions[ACTION_COUNT * 5];
    int size;
} bag;

static void fill_bag(uint64_t *dice, unsigned themes, bag *from)
{
    from->actions[0] = call;
    from->size = 1;
    for (int kind = 0; kind < ACTION_COUNT; kind++) {
        bool used = (!ACTIONS[kind].themes || ACTIONS[kind].themes & themes) &&
                    roll_dice(dice, 100) < PERCENT_OF_ACTIONS;
        for (int i = 0; used && i < ACTIONS[kind].weight; i++) {
            from->actions[from->size++] = ACTIONS[kind].act;
        }
    }
}

/* Faults matter most when they meet on one node, host or counter, so a step often takes the
 * arguments of an earlier one. */
static void insert_step(uint64_t *dice, story *tale, int index, action *act)
{
    step added = {.act = act};
    bool echoes = tale->length > 0 && roll_dice(dice, 2);
    added.first =
        echoes ? tale->steps[roll_dice(dice, tale->length)].first : roll_dice(dice, ARGUMENTS);
    echoes = tale->length > 0 && roll_dice(dice, 2);
    added.second =
        echoes ? tale->steps[roll_dice(dice, tale->length)].second : roll_dice(dice, ARGUMENTS);
    memmove(&tale->steps[index + 1], &tale->steps[index],
            (size_t)(tale->length - index) * sizeof(step));
    tale->steps[index] = added;
    tale->length++;
}

void remove_step(story *tale, int index)
{
    tale->length--;
    memmove(&tale->steps[index], &tale->steps[index + 1],
            (size_t)(tale->length - index) * sizeof(step));
}

void invent(uint64_t *dice, story *tale)
{
    tale->themes = choose_themes(dice);
    tale->choices = (unsigned)roll_dice(dice, CHOICES);
    tale->length = 0;
    action *const *outline = OUTLINES[taken_out];
    while (tale->length < OUTLINE_STEPS && outline[tale->length]) {
        insert_step(dice, tale, tale->length, outline[tale->length]);
    }
    if (tale->length > 0) {
        return;
    }
    bag from;
    fill_bag(dice, tale->themes, &from);
    while (tale->length < STEPS) {
        insert_step(dice, tale, tale->length, from.actions[roll_dice(dice, from.size)]);
    }
}

/* Adds a few steps of any kind, and may lose one, or change the servers or the deployment. */
void vary(uint64_t *dice, const story *original, story *tale)
{
    *tale = *original;
    if (roll_dice(dice, 4) == 0) {
        tale->choices = (unsigned)roll_dice(dice, CHOICES);
    }
    if (roll_dice(dice, 8) == 0) {
        tale->themes ^= SENTINEL | STANDALONE;
    }
    if (roll_dice(dice, 4) == 0) {
        remove_step(tale, roll_dice(dice, tale->length));
    }
    for (int more = 1 + roll_dice(dice, 6); more > 0 && tale->length < STEPS; more--) {
        action *act = roll_dice(dice, 4) ? ACTIONS[roll_dice(dice, ACTION_COUNT)].act : calls;
        insert_step(dice, tale, roll_dice(dice, tale->length + 1), act);
    }
}
