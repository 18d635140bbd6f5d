/* Shared round trips, retries and the breaker, under planted faults. */
#include "format/time/calendar.h"
#include "support/faults.h"

#include <string.h>

static bizid_series *prepare(host *self, uint32_t timeout_ms, uint32_t retries,
                             uint32_t interval_ms)
{
    host_define(self, "s", "{shop}-{seq:2}", NULL);
    self->place->options.timeout_ms = timeout_ms;
    self->place->options.retries = retries;
    self->place->options.retry_interval_ms = interval_ms;
    host_reopen(self);
    faults_install(self);
    return host_define(self, "s", "{shop}-{seq:2}", NULL);
}

/* Holds one trip in the store, so that what is submitted next shares the one after. */
static void hold_a_trip(bizid_series *series, host_reply *reply)
{
    faults.frozen = true;
    bizid_submit(series, HOST_SHOP("held"), 1, host_on_reply, reply);
    HOST_AWAIT(faults.trips == 1);
}

static void queued_calls_share_a_trip_and_a_reservation(void **state)
{
    bizid_series *series = prepare(*state, 600000, 0, 0);
    host_reply replies[41] = {0};
    hold_a_trip(series, &replies[40]);
    for (int i = 0; i < 40; i++) {
        bizid_submit(series, HOST_SHOP(i % 2 ? "A" : "B"), 1, host_on_reply, &replies[i]);
    }
    faults.frozen = false;
    for (int i = 0; i < 40; i++) {
        HOST_AWAIT(replies[i].done);
        assert_int_equal(replies[i].first, 1 + i / 2);
    }
    assert_int_equal(faults.trips, 2);
    assert_int_equal(faults.reservations, 3);
}

static void a_keyed_call_keeps_its_place_among_merged_ones(void **state)
{
    bizid_series *series = prepare(*state, 600000, 0, 0);
    host_reply replies[6] = {0};
    hold_a_trip(series, &replies[5]);
    for (int i = 0; i < 5; i++) {
        bizid_request request = {BIZID_PAIRS({"shop", "A"}), NULL, i == 2 ? "k" : NULL};
        bizid_submit(series, &request, 1, host_on_reply, &replies[i]);
    }
    faults.frozen = false;
    for (int i = 0; i < 5; i++) {
        HOST_AWAIT(replies[i].done);
        assert_int_equal(replies[i].first, 1 + i);
    }
}

static void merged_calls_fail_only_if_they_do_not_fit_themselves(void **state)
{
    bizid_series *series = prepare(*state, 600000, 0, 0);
    static const uint64_t counts[] = {90, 20, 9, 1};
    host_reply replies[5] = {0};
    hold_a_trip(series, &replies[4]);
    for (int i = 0; i < 4; i++) {
        bizid_submit(series, HOST_SHOP("A"), counts[i], host_on_reply, &replies[i]);
    }
    faults.frozen = false;
    HOST_AWAIT(replies[3].done);
    assert_int_equal(replies[0].count, 90);
    assert_int_equal(replies[1].status, BIZID_EXHAUSTED);
    assert_int_equal(replies[2].first, 91);
    assert_int_equal(replies[3].status, BIZID_EXHAUSTED);
}

static void a_call_that_waits_holds_back_only_its_own_counter(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, 600000, 0, 0);
    host_reply replies[2] = {0};
    faults.unconfirmed = true;
    bizid_submit(series, HOST_SHOP("A"), 5, host_on_reply, &replies[0]);
    HOST_AWAIT(faults.parked == 1);
    faults.unconfirmed = false;
    bizid_submit(series, HOST_SHOP("A"), 1, host_on_reply, &replies[1]);
    assert_string_equal(host_next(self, series, HOST_SHOP("B")), "B-01");
    assert_false(replies[0].done || replies[1].done);
    faults_progress();
    HOST_AWAIT(replies[1].done);
    assert_int_equal(replies[0].first, 1);
    assert_int_equal(replies[1].first, 6);
}

static void progress_during_a_trip_is_not_missed(void **state)
{
    bizid_series *series = prepare(*state, 600000, 0, 0);
    host_reply reply = {0};
    faults.unconfirmed = true;
    hold_a_trip(series, &reply);
    faults_progress();
    faults.frozen = false;
    HOST_AWAIT(faults.parked == 2);
    faults.unconfirmed = false;
    faults_progress();
    HOST_AWAIT(reply.done);
}

static void a_wait_ends_at_the_time_out_and_says_what_for(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, 300, 8, 1);
    faults.unconfirmed = true;
    assert_string_equal(host_next(self, series, HOST_SHOP("A")), "unavailable");
    HOST_CONTAINS(self->error.message, "300 ms: waiting for a replica");
}

static void only_an_unavailable_store_is_retried(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, 600000, 3, 1);
    faults.refusals = 3;
    assert_string_equal(host_next(self, series, HOST_SHOP("A")), "A-01");
    faults.refusals = 5;
    assert_string_equal(host_next(self, series, HOST_SHOP("A")), "unavailable");
    assert_int_equal(faults.refusals, 1);
    faults.refusals = faults.trips = 0;
    assert_string_equal(host_batch(self, series, HOST_SHOP("A"), 99), "exhausted");
    assert_int_equal(faults.trips, 1);
    assert_int_equal(host_statistic(self, "retries"), 6);
}

static void definitions_are_retried_too(void **state)
{
    host *self = *state;
    prepare(self, 600000, 3, 1);
    faults.catalog_refusals = 3;
    host_define(self, "t", "T{seq:2}", NULL);
    faults.catalog_refusals = FAULTS_FOR_EVER;
    assert_int_equal(bizid_series_remove(self->store, "t", NULL), BIZID_UNAVAILABLE);
}

static void progress_cuts_a_pause_short(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, 600000, 1, 500000);
    host_reply reply = {0};
    faults.refusals = 2;
    bizid_submit(series, HOST_SHOP("A"), 1, host_on_reply, &reply);
    for (int trips = 1; trips <= 2; trips++) {
        HOST_AWAIT(faults.trips == trips);
        faults_progress();
    }
    HOST_AWAIT(reply.done);
    assert_int_equal(reply.first, 1);
}

static void a_long_outage_fails_fast_and_then_heals(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, 300, 1000, 10);
    faults.refusals = FAULTS_FOR_EVER;
    assert_string_equal(host_next(self, series, HOST_SHOP("A")), "unavailable");
    HOST_AWAIT(host_statistic(self, "breaker_open"));
    faults.trips = 0;
    assert_string_equal(host_next(self, series, HOST_SHOP("A")), "unavailable");
    assert_int_equal(faults.trips, 1);
    faults.refusals = 0;
    HOST_AWAIT(strcmp(host_next(self, series, HOST_SHOP("A")), "A-01") == 0);
    assert_false(host_statistic(self, "breaker_open"));
}

static void a_day_is_prepared_when_defined_and_before_midnight(void **state)
{
    host *self = *state;
    faults_install(self);
    bizid_series *series = host_define(self, "order", HOST_ORDER, NULL);
    assert_int_equal(faults.head_start_period, bz_midnight(2024, 1, 1));
    host_next(self, series, HOST_SHOP("DGDA010"));
    host_set_time(self, "2024-01-01T23:50:00Z");
    HOST_AWAIT(faults.head_start_period == bz_midnight(2024, 1, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(queued_calls_share_a_trip_and_a_reservation),
        HOST_TEST(a_keyed_call_keeps_its_place_among_merged_ones),
        HOST_TEST(merged_calls_fail_only_if_they_do_not_fit_themselves),
        HOST_TEST(a_call_that_waits_holds_back_only_its_own_counter),
        HOST_TEST(progress_during_a_trip_is_not_missed),
        HOST_TEST(a_wait_ends_at_the_time_out_and_says_what_for),
        HOST_TEST(only_an_unavailable_store_is_retried),
        HOST_TEST(definitions_are_retried_too),
        HOST_TEST(progress_cuts_a_pause_short),
        HOST_TEST(a_long_outage_fails_fast_and_then_heals),
        HOST_TEST(a_day_is_prepared_when_defined_and_before_midnight),
    };
    return HOST_RUN(SITE_FILE, tests);
}
