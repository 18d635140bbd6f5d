#include "store/redis/safety/stop.h"

#include "base/error.h"

#define THE_LIST                                                                                   \
    "the numbers in your own database, one a line, and run \"bizid recover - < numbers.txt\""
#define FROM_EITHER                                                                                \
    "List " THE_LIST "; or run \"bizid recover --skip N\", with N above what any counter can "     \
    "have lost"

/* One with no remedy of its own may come from planned work. */
static const struct explanation {
    const char *kind;
    const char *cause;
    const char *remedy;
} EXPLANATIONS[] = {
    {"missing", "its data is missing, as after a flush, an eviction or an empty restart",
     "List " THE_LIST},
    {"foreign", "it was wiped, and initialised again as a new store", "List " THE_LIST},
    {"behind", "it is older than a host has seen it, as after a restore", FROM_EITHER},
    {"ledger", "a ledger has lost entries, as after an eviction or a restore", FROM_EITHER},
    {"outdated",
     "Redis restarted from a file that it had stopped writing, as when its settings and its "
     "configuration file differ",
     FROM_EITHER},
    {"uncovered",
     "a host knows of a series, or of post-dated numbers, that the last recovery did not",
     "The store now has that knowledge, so run \"bizid recover\" again, as before"},
    {"constant", "the server kept its replication id through a restart, as Redis never does",
     "List " THE_LIST "; then move to Redis or Valkey with \"bizid copy\""},
    {"halted", "\"bizid recover\", \"bizid copy\" or \"bizid init\" is under way or was cut short",
     "Let that command finish, or run it again"},
    {"paused", "\"bizid recover --intact\" is under way or was cut short", NULL},
    {"stranger", "it is now on a server that was not known to hold all its writes", NULL},
    {"expired", "a replica was promoted that the old primary may have gone on without", NULL},
    {"resynced", "the primary got its data from a server that was not known to hold all the writes",
     NULL},
    {"failback", "another node may have taken over, and it is now back on the old primary's data",
     NULL},
    {"unwitnessed",
     "its Sentinels or replicas have restarted, are gone or cannot be reached, so none can say "
     "that no other node took over meanwhile",
     NULL},
    {"unpersisted", "Redis restarted from a file that was not known to hold all the writes", NULL},
};

static struct explanation explanation_of(const char *kind)
{
    for (size_t index = 0; index < G_N_ELEMENTS(EXPLANATIONS); index++) {
        if (g_str_equal(kind, EXPLANATIONS[index].kind)) {
            return EXPLANATIONS[index];
        }
    }
    return (struct explanation){kind, kind, FROM_EITHER};
}

bool bz_stop_may_be_intact(const bz_stop *stop)
{
    return !stop->lost && !explanation_of(stop->kind).remedy;
}

bizid_status bz_explain_stop(const bz_redis *redis, const bz_stop *stop, bizid_error *error)
{
    const char *address = redis->store.address;
    if (g_str_equal(stop->kind, "retired")) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store at %s was copied to %s and retired; use that", address,
                       stop->detail);
    }
    if (g_str_equal(stop->kind, "other")) {
        bool by_id = redis->network.address.id != 0;
        return bz_fail(error, BIZID_STOPPED,
                       "the store at %s is not the one that %s. Check the address. If it was made "
                       "in place of a lost store, it is repeating numbers: delete its keys "
                       "(bizid:*), and run \"bizid recover\" here. If you do mean it, %s%s",
                       address, by_id ? "the URL's id= names" : "this host has used there",
                       by_id ? "change the id" : "delete ", by_id ? "" : redis->directory);
    }
    if (g_str_equal(stop->kind, "diverged")) {
        return bz_fail(
            error, BIZID_STOPPED,
            "this host remembers later numbers than the store at %s has. If it last used "
            "a copy of the store at that address, delete %s. If the store was restored, "
            "list " THE_LIST,
            address, redis->directory);
    }
    struct explanation told = explanation_of(stop->kind);
    const char *remedy =
        bz_stop_may_be_intact(stop)
            ? "If this was a planned move, restart or switchover, which lost nothing, run \"bizid "
              "recover --intact\". After a crash, list " THE_LIST
        : told.remedy ? told.remedy
                      : FROM_EITHER;
    return bz_fail(error, BIZID_STOPPED,
                   "the store at %s has stopped rather than repeat numbers: %s. %s", address,
                   told.cause, remedy);
}
