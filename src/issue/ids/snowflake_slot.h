/* The search for a worker slot that is free from a given time. */
#ifndef BZ_ISSUE_IDS_SNOWFLAKE_SLOT_H
#define BZ_ISSUE_IDS_SNOWFLAKE_SLOT_H

#include "issue/ids/snowflake_id.h"

/* The milliseconds in which a slot is this host's alone. */
typedef struct bz_window {
    unsigned slot;

    int64_t from_ms;
    int64_t end_ms;
} bz_window;

typedef struct bz_slot_search bz_slot_search;

struct bz_slot_search {
    bz_job job; /* first, so that its `done` can find the search */
    bz_runtime *runtime;
    const bz_settings *settings;
    /* Runs as a job's `done` does, with either `found` set or an error. */
    void (*done)(bz_slot_search *search, const bizid_error *error);

    bz_window held;  /* to extend if it can be; empty for none */
    int64_t from_ms; /* otherwise where to begin; the search may move it on */
    int64_t length_ms;
    bz_window found;
    int64_t moved_to_ms; /* 0, or a time that the store has reached and the clock has not */

    /* The rest is the search's own. */
    unsigned tried;
    unsigned random_start;
    int64_t soonest_free_ms;
    bool floor_known;
    char name[BZ_SLOT_NAME_SIZE];
};

/* Set the fields from `runtime` to `length_ms` first. `awaited` is as for bz_dispatch(). */
void bz_slot_search_start(bz_slot_search *search, bool awaited);

#endif
