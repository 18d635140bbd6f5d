#include "base/error.h"
#include "store/embedded/counter.h"
#include "store/embedded/operations.h"

enum {
    HEADROOM_SECONDS = 10, /* a sync costs so little that a crash need not skip more */
    HEADROOM_SHARE = 100   /* of what is left, at most, beyond the counter's own headroom */
};

typedef struct batch {
    bz_reservation *const *reservations;
    size_t count;
    int64_t now_ms;
    GStringChunk *strings;
    bz_record ledger; /* gapless callers come many to a counter, so it is saved after the last */
} batch;

static bool replay(bz_embedded *store, bz_reservation *reservation, int64_t now_ms)
{
    bz_sql *sql = &store->sql;
    if (!reservation->key || !bz_sql_run(sql,
                                         "SELECT first, note FROM keys WHERE shard = ? AND name = ?"
                                         " AND (ends_at_ms = 0 OR ends_at_ms > ?)",
                                         "isl", (int)reservation->counter.shard, reservation->key,
                                         bz_cautious_ms(now_ms))) {
        return false;
    }
    reservation->first = bz_sql_unsigned(sql);
    reservation->granted = reservation->count;
    reservation->earlier_details = g_strdup(bz_sql_text(sql));
    return true;
}

static uint64_t new_ceiling(const bz_reservation *reservation, const bz_record *counter,
                            int64_t now_ms)
{
    uint64_t left = reservation->counter.end - counter->next;
    uint64_t headroom = reservation->counter.headroom;
    if (reservation->purpose != BZ_FOR_LEASE) {
        uint64_t seconds = (uint64_t)MAX((now_ms - counter->created_at_ms) / 1000, 0);
        uint64_t earlier = reservation->first - MIN(counter->created_next, reservation->first);
        uint64_t at_its_rate = earlier / MAX(seconds / HEADROOM_SECONDS, 1);
        headroom = MAX(headroom, MIN(at_its_rate, left / HEADROOM_SHARE));
    }
    return counter->next + MIN(headroom, left);
}

/* Says whether anything changed, beyond `next`. */
static bool refresh(bz_record *counter, const bz_counter *asked, int64_t now_ms)
{
    int64_t ends_at_ms = asked->ends_at_ms ? asked->ends_at_ms : counter->ends_at_ms;
    if (ends_at_ms == counter->ends_at_ms && asked->keep_days == counter->keep_days &&
        now_ms / BZ_DAY_MS <= counter->used_at_ms / BZ_DAY_MS) {
        return false;
    }
    counter->ends_at_ms = ends_at_ms;
    counter->keep_days = asked->keep_days;
    counter->used_at_ms = MAX(counter->used_at_ms, now_ms);
    return true;
}

static void advance_ledger(const bz_reservation *reservation, bz_record *counter, int64_t now_ms)
{
    refresh(counter, &reservation->counter, now_ms);
    if (!counter->gapless || counter->ledger_first >= counter->next) {
        counter->ledger_first = reservation->first;
    }
    counter->gapless = true;
    counter->ceiling = counter->next = reservation->first + reservation->granted;
}

static void advance(bz_embedded *store, const bz_reservation *reservation, bz_record *counter,
                    bool as_stored, int64_t now_ms)
{
    bool only_next = !refresh(counter, &reservation->counter, now_ms) && as_stored;
    counter->next = reservation->first + reservation->granted;
    if (counter->next > counter->ceiling) {
        bz_require_sync(store);
        counter->ceiling = new_ceiling(reservation, counter, now_ms);
        only_next = false;
    }
    if (reservation->purpose == BZ_FOR_BLOCK) {
        if (!counter->block_end) {
            bz_require_sync(store); /* after a crash, later blocks are assumed from the first */
        }
        bz_counter_cover_block(counter, reservation->first, counter->next);
        only_next = false;
    }
    if (only_next) {
        bz_sql_run(&store->sql, "UPDATE counters SET next = ? WHERE shard = ? AND name = ?", "uis",
                   counter->next, (int)counter->shard, counter->name);
    } else {
        bz_counter_save(store, counter);
    }
    bz_allow_loss(store);
    if (reservation->purpose == BZ_FOR_NUMBERS) {
        bz_hot_offer(&store->hot, &store->sql, counter);
    }
}

static void record_request(bz_embedded *store, const bz_reservation *reservation, int64_t now_ms)
{
    int shard = (int)reservation->counter.shard;
    bool ledger = reservation->purpose == BZ_FOR_LEDGER;
    const char *note = reservation->details ? reservation->details : "";
    if (reservation->key) {
        bz_sql_run(&store->sql, "REPLACE INTO keys VALUES (?, ?, ?, ?, ?)", "isuls", shard,
                   reservation->key, reservation->first, ledger ? 0 : now_ms + BZ_KEY_LIFE_MS,
                   note);
    }
    for (uint64_t i = 0; ledger && i < reservation->granted; i++) {
        bz_sql_run(&store->sql, "INSERT INTO entries VALUES (?, ?, ?, ?, NULL)", "isus", shard,
                   reservation->counter.name, reservation->first + i, note);
    }
}

static void save_ledger(bz_embedded *store, batch *all)
{
    if (all->ledger.name) {
        bz_counter_save(store, &all->ledger);
        all->ledger.name = NULL;
    }
}

static bz_counter_presence load(bz_embedded *store, batch *all, const bz_counter *asked,
                                bz_record *counter)
{
    if (g_strcmp0(all->ledger.name, asked->name) == 0 && all->ledger.shard == asked->shard) {
        *counter = all->ledger;
        return BZ_COUNTER_STORED;
    }
    save_ledger(store, all);
    *counter = (bz_record){.shard = asked->shard,
                           .name = asked->name,
                           .groups = asked->groups,
                           .period = asked->period};
    return bz_counter_load(store, all->strings, counter);
}

static bizid_status reserve_one(bz_embedded *store, batch *all, bz_reservation *reservation)
{
    const bz_counter *asked = &reservation->counter;
    BZ_TRY(bz_check_running(store, UINT64_C(1) << asked->shard, reservation->error));
    if (replay(store, reservation, all->now_ms)) {
        return BIZID_OK;
    }
    bz_record counter;
    bz_counter_presence presence = load(store, all, asked, &counter);
    if (presence == BZ_COUNTER_PRUNED) {
        return bz_fail_pruned(reservation->error);
    }
    if (counter.gapless && reservation->purpose != BZ_FOR_LEDGER) {
        return bz_fail_gapless(reservation->error);
    }
    reservation->first = MAX(counter.next, asked->start);
    uint64_t left = asked->end - MIN(reservation->first, asked->end);
    if (left == 0 || left < (reservation->least ? reservation->least : reservation->count)) {
        return BIZID_EXHAUSTED;
    }
    reservation->granted = MIN(reservation->count, left);
    if (presence == BZ_COUNTER_UNSEEN) {
        counter.created_at_ms = all->now_ms;
        counter.created_next = reservation->first;
    }
    if (reservation->purpose == BZ_FOR_LEDGER) {
        advance_ledger(reservation, &counter, all->now_ms);
        all->ledger = counter;
    } else {
        advance(store, reservation, &counter, presence == BZ_COUNTER_STORED, all->now_ms);
    }
    record_request(store, reservation, all->now_ms);
    return BIZID_OK;
}

static void discard_result(bz_reservation *reservation)
{
    reservation->granted = 0;
    g_clear_pointer(&reservation->earlier_details, g_free);
}

static bizid_status reserve_all(bz_embedded *store, void *context, G_GNUC_UNUSED bizid_error *error)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    batch *all = context;
    all->strings = strings;
    for (size_t i = 0; i < all->count && !bz_must_rerun(store); i++) {
        discard_result(all->reservations[i]);
        all->reservations[i]->status = reserve_one(store, all, all->reservations[i]);
    }
    save_ledger(store, all);
    return BIZID_OK;
}

/* Serves them in order for as long as it can, and leaves the rest in the batch. */
static bool reserve_hot(bz_embedded *store, void *context)
{
    batch *all = context;
    while (all->count > 0 && bz_hot_take(&store->hot, all->reservations[0], all->now_ms)) {
        all->reservations++;
        all->count--;
        store->left_unsynced = true;
    }
    return all->count == 0;
}

bool bz_embedded_try_reserve(bz_store *store, bz_reservation *reservation, int64_t now_ms)
{
    batch one = {.reservations = &reservation, .count = 1, .now_ms = now_ms};
    return bz_try_shortcut((bz_embedded *)store, reserve_hot, &one);
}

void bz_embedded_reserve(bz_store *store, bz_reservation *const *reservations, size_t count,
                         int64_t now_ms, int64_t deadline)
{
    bz_durability durability = BZ_UNSYNCED;
    for (size_t i = 0; i < count; i++) {
        reservations[i]->earlier_details = NULL;
        durability = reservations[i]->purpose == BZ_FOR_LEDGER ? BZ_SYNCED : durability;
    }
    batch all = {.reservations = reservations, .count = count, .now_ms = now_ms};
    bizid_error error;
    bizid_status status = bz_transact_by((bz_embedded *)store, deadline, durability, reserve_hot,
                                         reserve_all, &all, &error);
    for (size_t i = count - all.count; status != BIZID_OK && i < count; i++) {
        discard_result(reservations[i]);
        reservations[i]->status = bz_fail(reservations[i]->error, status, "%s", error.message);
    }
}
