/* A round trip of reservations is one transaction, and so one sync however many callers share it.
 */
#include "base/error.h"
#include "store/sql/burst.h"
#include "store/sql/operations.h"
#include "store/sql/tables.h"

/* Each counter is read once and saved once, however many reservations it serves. */
typedef struct open_counter {
    bz_counter loaded;
    bz_counter current;
    bool pruned;
    bool must_save;
    const bz_reservation *last_served;
} open_counter;

typedef struct round_trip {
    bz_reservation *const *reservations;
    size_t count;
    int64_t now_ms;
    GHashTable *counters; /* of open_counter, by name */
    GStringChunk *strings;
} round_trip;

static open_counter *counter_for(bz_sql_store *store, round_trip *trip, const bz_counter_spec *spec)
{
    open_counter *counter = g_hash_table_lookup(trip->counters, spec->name);
    if (!counter) {
        counter = g_new0(open_counter, 1);
        bz_counter wanted = bz_counter_at(spec, 0);
        counter->pruned =
            !bz_sql_load_counter(store->sql, &wanted, &counter->loaded, trip->strings);
        uint64_t stored_next = counter->loaded.next;
        bz_burst_take_back(store, &counter->loaded);
        counter->must_save = counter->loaded.next != stored_next;
        counter->current = counter->loaded;
        g_hash_table_insert(trip->counters, (char *)spec->name, counter);
    }
    return counter;
}

static bizid_status reserve_one(bz_sql_store *store, round_trip *trip, bz_reservation *reservation)
{
    bz_sql *sql = store->sql;
    bz_request_record request;
    bool key_is_stored = reservation->key && bz_sql_find_request(sql, reservation->key, &request);
    if (key_is_stored && bz_request_replay(&request, reservation, trip->now_ms)) {
        /* The commit that stored it may have been cut off before it was safe. A later one that is
         * safe makes it so, and this write, which changes nothing, asks for one. */
        bz_sql_run(sql, "UPDATE bizid_store SET epoch = epoch", "");
        return BIZID_OK;
    }
    if (reservation->purpose != BZ_FOR_KEY) {
        open_counter *counter = counter_for(store, trip, &reservation->counter);
        BZ_TRY(counter->pruned ? bz_fail_pruned(reservation->error)
                               : bz_counter_reserve(&counter->current, reservation, trip->now_ms));
        counter->must_save = true;
        counter->last_served = reservation;
    }
    if (!reservation->key) {
        return BIZID_OK;
    }
    if (key_is_stored) {
        bz_sql_delete_request(sql, reservation->key); /* it has expired */
    }
    request = bz_request_record_of(reservation, trip->now_ms);
    bz_sql_insert_request(sql, &request);
    for (uint64_t i = 0; reservation->purpose == BZ_FOR_LEDGER && i < reservation->granted; i++) {
        bz_sql_insert_entry(sql, &(bz_ledger_entry){reservation->counter.name,
                                                    reservation->first + i, request.details, NULL});
    }
    return BIZID_OK;
}

static bizid_status reserve_all(bz_sql_store *store, void *context, bizid_error *error)
{
    BZ_TRY(bz_sql_check_running(store, error));
    g_autoptr(GHashTable) counters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    round_trip trip = *(round_trip *)context;
    trip.counters = counters;
    trip.strings = strings;
    for (size_t i = 0; i < trip.count; i++) {
        trip.reservations[i]->status = reserve_one(store, &trip, trip.reservations[i]);
    }

    GHashTableIter each;
    g_hash_table_iter_init(&each, counters);
    for (void *value = NULL; g_hash_table_iter_next(&each, NULL, &value);) {
        open_counter *counter = value;
        if (counter->last_served) {
            bz_burst_take_ahead(store, &counter->current, counter->last_served);
        }
        if (counter->must_save) {
            bz_sql_save_counter(store->sql, &counter->current, &counter->loaded);
        }
    }
    return BIZID_OK;
}

void bz_sql_reserve(bz_store *base, bz_reservation *const *reservations, size_t count,
                    int64_t now_ms, int64_t deadline)
{
    bz_sql_store *store = bz_sql_store_of(base);
    round_trip trip = {reservations, count, .now_ms = now_ms};
    int64_t asked_at = g_get_monotonic_time();
    bizid_error error;
    bizid_status status = bz_sql_take_turn(store, deadline, &error);
    if (status == BIZID_OK) {
        while (trip.count > 0 && bz_burst_serve(store, trip.reservations[0])) {
            trip.reservations++;
            trip.count--;
        }
        if (trip.count > 0) {
            bz_burst_before_commit(store, asked_at, deadline);
            status = bz_sql_run_work(store, BZ_CREATE, reserve_all, &trip, deadline, &error);
            bz_burst_after_commit(store, status == BIZID_OK);
        }
        bz_sql_leave_turn(store);
    }
    for (size_t i = 0; status != BIZID_OK && i < trip.count; i++) {
        bz_reservation *failed = trip.reservations[i];
        g_clear_pointer(&failed->earlier_details, g_free);
        failed->status = bz_fail(failed->error, status, "%s", error.message);
    }
}
