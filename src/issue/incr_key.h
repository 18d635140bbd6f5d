/* From an INCR key to its counter, and back. A key's value is the last serial reserved. A key that
 * matches no route (catalog/routes.h) is plain, and has a counter of its own. */
#ifndef BZ_ISSUE_INCR_KEY_H
#define BZ_ISSUE_INCR_KEY_H

#include "catalog/counter.h"
#include "catalog/routes.h"

/* Plain keys have one group, so that a recovery can set a floor under those that were lost. */
#define BZ_INCR_GROUP "3d"

/* A plain key's counter. The name is part of the stored format: "=" and the key, with \xNN for a
 * backslash, a control character, or a byte that is not UTF-8. `counter` borrows it. */
bizid_status bz_incr_key_counter(const char *key, char name[BZ_COUNTER_NAME_MAX + 1],
                                 bz_counter_spec *counter, bizid_error *error);

/* The reverse: false, unless that is the name of a plain key's counter. */
bool bz_incr_key_of(const char *name, char key[BZ_COUNTER_NAME_MAX + 1]);

static inline int64_t bz_incr_key_value(const bz_counter *counter)
{
    return (int64_t)(MAX(counter->next, 1) - 1);
}

/* Where a key leads. It points into itself, so it must not be copied. */
typedef struct bz_incr_target {
    bz_counter_spec counter;
    bz_bound_request bound; /* its definition is NULL for a plain key */
    size_t route;           /* its index, for a key that is not plain */
} bz_incr_target;

/* The key's counter, plain or a series', whether or not it is stopped or has yet to be moved. */
bizid_status bz_incr_key_target(const bz_routes *routes, const char *key, int64_t now_seconds,
                                bz_incr_target *target, bizid_error *error);

/* For a call on a plain key under BZ_INCR_STOPPED. */
bizid_status bz_fail_incr_stopped(bizid_error *error);

#endif
