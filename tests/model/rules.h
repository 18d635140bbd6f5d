/* The rules that can be taken out, and the kinds of story that show why each is there. */
#ifndef RULES_H
#define RULES_H

#include <stdbool.h>

typedef enum rule {
    NO_RULE,
    CEILING,
    HELD_BY_REPLICAS,
    HELD_BY_IDENTITY,
    HELD_BY_DISK,
    HELD_BY_NEWCOMERS_DISK,
    NEWCOMER_ALWAYS_SAVES,
    ENDS_WITH_CHECK,
    LAST_CHECK_PASSES,
    JUMP,
    UNBROKEN_ONLY_IF_ALONE,
    GRANT_WAITS,
    GRANT_COUNTS,
    HEAD_START_JUMPS,
    STOP_IF_MISSING,
    STOP_IF_STRANGER,
    STOP_IF_UNREADY,
    UNREADY_NEEDS_SAVED,
    UNREADY_NEEDS_ONE_FAILOVER,
    STOP_IF_RESYNCED,
    STOP_IF_PRIMARY_RESYNCED,
    STOP_IF_UNPERSISTED,
    STOP_IF_FAILED_BACK,
    STOP_IF_FAILED_OVER,
    RESTART_NEEDS_SENTINELS,
    RESTART_NEEDS_REPLICAS,
    RESTART_NEVER_SYNCED,
    STOP_IF_SENTINELS_NEW,
    FOLLOWERS_NEVER_LEFT,
    NEW_ID_NEEDS_SENTINELS,
    STOP_IF_BEHIND,
    SIGNATURES,
    LEASE_EXPIRES,
    LEASE_MARGIN,
    LEASE_BOTH_WAYS,
    LEASE_NEEDS_SENTINEL,
    DROP_WAITS,
    DROP_BY_STEADY_CLOCK,
    DROP_NEEDS_SAME_LEASE,
    DROP_NEEDS_MAJORITY,
    DROP_NEEDS_LEASE,
    LEASE_IS_CONFIRMED,
    RENEW_NEEDS_MAJORITY,
    ONLY_RENEWAL_CORRECTS,
    TAKE_OVER_KEEPS_LEASES,
    RELEASE_IN_TWO_STEPS,
    STOP_IF_ADDRESS_UNKNOWN,
    STOP_IF_SUPERSEDED,
    PROMOTION_NEEDS_SENTINELS,
    SUPERSEDED_BY_MAJORITY,
    SUPERSEDED_BY_LATER,
    SUPERSEDED_ON_OWN_STREAM,
    FORGET_IN_TWO_STEPS,
    RECOVERY_RAISES,
    RECOVERY_FLOOR,
    INTACT_JUMPS,
    INTACT_KEEPS_MEMORY,
    PRUNING_MARK,
    RULES
} rule;

/* What a story is made of: kinds of fault, then settings that are otherwise left to chance. */
enum theme {
    PAUSES = 1 << 0,
    LINKS = 1 << 1,
    TIME = 1 << 2,
    CLOCKS = 1 << 3,
    RESTARTS = 1 << 4,
    MOVES = 1 << 5,
    FAILOVERS = 1 << 6,
    USURPERS = 1 << 7,
    NEW_SENTINELS = 1 << 8,
    RESETS = 1 << 9,
    NEW_IDS = 1 << 10,
    REWINDS = 1 << 11,
    WIPES = 1 << 12,
    RESTORES = 1 << 13,
    PRUNING = 1 << 14,
    RECOVERIES = 1 << 15,
    SENTINEL = 1 << 16,
    STANDALONE = 1 << 17,
    REMEMBERED = 1 << 18,
    SIGNED = 1 << 19,
};

typedef struct rule_entry {
    const char *name; /* begins with its number in docs/safety.md */
    unsigned themes;
} rule_entry;

extern const rule_entry RULE_TABLE[RULES];
extern rule taken_out;

static inline bool obeys(rule wanted)
{
    return wanted != taken_out;
}

#endif
