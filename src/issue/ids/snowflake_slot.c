#include "issue/ids/snowflake_slot.h"

#include "base/error.h"

#include <inttypes.h>

enum {
    /* These come first, since they are likely to have confirmed ceilings already. */
    SLOTS_IN_ORDER = 4,
    /* A lease may begin this much late, so that commands that run at once can share a slot. */
    SLACK_MS = 40
};

static void on_answer(bz_job *job);

static unsigned slot_count(const bz_slot_search *search)
{
    return 1U << search->settings->bits.worker;
}

/* The store grants it only if the slot is free from `from_ms + slack_ms`, and says atomically. */
static void ask(bz_slot_search *search, unsigned slot, int64_t from_ms, int64_t slack_ms,
                bool awaited)
{
    bz_job *job = &search->job;
    bz_counter_spec counter = bz_slot_counter(search->settings, slot, search->name);
    int64_t length_ms = MAX(search->from_ms + search->length_ms - from_ms, 1);
    counter.start = (uint64_t)from_ms;
    counter.end = (uint64_t)(from_ms + length_ms + slack_ms);
    search->found = (bz_window){.slot = slot};

    bz_job_init(job, g_str_hash(search->name), job->retry, on_answer);
    job->reservation.counter = counter;
    job->reservation.purpose = BZ_FOR_LEASE;
    job->reservation.count = job->reservation.least = (uint64_t)length_ms;
    bz_dispatch(search->runtime->dispatcher, job, awaited);
}

/* A request that cannot fit is refused with the counter's value, and changes nothing. */
static void ask_for_floor(bz_slot_search *search)
{
    ask(search, BZ_FLOOR_SLOT, 0, -1, false);
}

static void ask_next_slot(bz_slot_search *search, bool awaited)
{
    unsigned slot = search->tried++;
    if (slot >= SLOTS_IN_ORDER) {
        slot =
            SLOTS_IN_ORDER + (slot + search->random_start) % (slot_count(search) - SLOTS_IN_ORDER);
    }
    ask(search, slot, search->from_ms, SLACK_MS, awaited);
}

static void begin_round(bz_slot_search *search, int64_t from_ms)
{
    search->from_ms = from_ms;
    search->tried = 0;
    search->soonest_free_ms = INT64_MAX;
}

static void give_up(bz_slot_search *search)
{
    bz_error_set(&search->job.error, BIZID_UNAVAILABLE,
                 "no Snowflake worker slot is free: %u of %u are leased to other hosts, the first "
                 "until %" PRId64 " ms from now. Try again; to run more hosts at once, define a "
                 "series with more worker bits (--bits)",
                 search->tried, slot_count(search), search->soonest_free_ms - search->from_ms);
    search->done(search, &search->job.error);
}

static void on_refusal(bz_slot_search *search, int64_t free_ms)
{
    if (search->found.slot != BZ_FLOOR_SLOT) {
        search->soonest_free_ms = MIN(search->soonest_free_ms, free_ms);
    } else if (free_ms > search->from_ms) {
        search->moved_to_ms = free_ms;
        begin_round(search, free_ms);
    }
    if (!search->floor_known) {
        search->floor_known = true;
        ask_for_floor(search);
        return;
    }
    bool all_tried = search->tried == slot_count(search);
    /* No lease reaches so far, so either this clock is slow or a fault made every slot jump. */
    if (all_tried && !search->moved_to_ms &&
        search->soonest_free_ms - search->from_ms > BZ_LONGEST_LEASE_MS) {
        search->moved_to_ms = search->soonest_free_ms;
        begin_round(search, search->moved_to_ms);
    } else if (all_tried || g_get_monotonic_time() > search->job.retry.deadline) {
        give_up(search);
        return;
    }
    ask_next_slot(search, false);
}

static void on_answer(bz_job *job)
{
    bz_slot_search *search = (bz_slot_search *)job;
    const bz_reservation *answer = &job->reservation;
    if (answer->status == BIZID_EXHAUSTED) {
        on_refusal(search, (int64_t)answer->first);
        return;
    }
    search->found.from_ms = (int64_t)answer->first;
    search->found.end_ms = (int64_t)(answer->first + answer->granted);
    search->done(search, answer->status == BIZID_OK ? NULL : &job->error);
}

void bz_slot_search_start(bz_slot_search *search, bool awaited)
{
    search->job.retry = bz_retry_begin(&search->runtime->store->options);
    search->random_start = (unsigned)(search->job.retry.began % BZ_FLOOR_SLOT);
    search->floor_known = false;
    search->moved_to_ms = 0;
    begin_round(search, search->from_ms);
    if (search->held.end_ms) {
        ask(search, search->held.slot, MAX(search->held.end_ms, search->from_ms), 0, awaited);
    } else {
        ask_next_slot(search, awaited);
    }
}
