#include "store/redis/safety/stop.h"

#include "base/error.h"

#define FROM_EVIDENCE                                                                              \
    "List the numbers in your own database, one a line, and run \"bizid recover - < numbers.txt\""
#define FROM_EITHER                                                                                \
    FROM_EVIDENCE "; or run \"bizid recover --skip N\", with N above what any counter can have "   \
                  "lost"

static const struct stop {
    const char *kind;
    const char *cause;
    const char *remedy;
} STOPS[] = {
    {"missing", "its data is missing, as after a flush, an eviction or an empty restart",
     FROM_EVIDENCE},
    {"foreign", "it was wiped, and initialised again as a new store", FROM_EVIDENCE},
    {"behind", "it is older than a host has seen it, as after a restore", FROM_EITHER},
    {"ledger", "a ledger has lost entries, as after an eviction or a restore", FROM_EITHER},
    {"stranger", "it is now on a server that was not known to hold all its writes", FROM_EITHER},
    {"expired", "a replica was promoted that had been out of touch for too long", FROM_EITHER},
    {"resynced", "the primary got its data from a server that was not known to hold all the writes",
     FROM_EITHER},
    {"failback", "it failed over, and then back to the old primary's data", FROM_EITHER},
    {"unpersisted", "Redis restarted from a file that was not known to hold all the writes",
     FROM_EITHER},
    {"halted", "\"bizid recover\", \"bizid copy\" or \"bizid init\" is under way or was cut short",
     "Let that command finish, or run it again"},
};

void bz_explain_stop(const bz_redis *redis, const char *kind, const char *detail,
                     bizid_error *error)
{
    const char *address = redis->store.address;
    if (g_str_equal(kind, "retired")) {
        bz_error_set(error, BIZID_STOPPED, "the store at %s was copied to %s and retired; use that",
                     address, detail);
        return;
    }
    if (g_str_equal(kind, "other")) {
        bz_error_set(error, BIZID_STOPPED,
                     "the store at %s is not the one that this host has used there. Check the "
                     "address; if the other store is gone for good, delete %s",
                     address, redis->directory);
        return;
    }
    struct stop stop = {kind, kind, FROM_EITHER};
    for (size_t index = 0; index < G_N_ELEMENTS(STOPS); index++) {
        stop = g_str_equal(kind, STOPS[index].kind) ? STOPS[index] : stop;
    }
    bz_error_set(error, BIZID_STOPPED,
                 "the store at %s has stopped rather than repeat numbers: %s. %s", address,
                 stop.cause, stop.remedy);
}
