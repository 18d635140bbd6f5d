/* What this process's catalog lets a call on an INCR key do. See move.h for why. */
#ifndef BZ_ISSUE_INCR_VIEW_H
#define BZ_ISSUE_INCR_VIEW_H

#include "client/runtime.h"
#include "issue/incr_key.h"

typedef struct bz_incr_view {
    const bz_routes *routes;
    int64_t as_of; /* from bz_catalog_as_of() */
} bz_incr_view;

/* The catalog as it is. Never waits. */
bizid_status bz_incr_view_take(bz_runtime *runtime, bz_incr_view *view, bizid_error *error);

/* The catalog, read again. */
bizid_status bz_incr_view_read(bz_runtime *runtime, bz_incr_view *view, bizid_error *error);

/* Whether it may be believed about the key at that time, by bz_uptime_us(), since which it must
 * have been taken. A key that matches a route does so for good, so only plain keys need a fresh
 * view. */
bool bz_incr_view_covers(const bz_incr_view *view, const char *key, int64_t at);

/* Whether the key is plain, and not stopped. */
bool bz_incr_view_allows_plain(const bz_incr_view *view, const char *key);

/* The counter to use now. BIZID_NOT_READY, with no message, if the key has yet to be moved. */
bizid_status bz_incr_view_target(const bz_incr_view *view, const bz_runtime *runtime,
                                 const char *key, bz_incr_target *target, bizid_error *error);

#endif
