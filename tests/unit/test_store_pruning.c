/* What is pruned and when, held against every store. Time passes as the tests say. */
#include "support/backend.h"

#define HOUR_MS (BZ_DAY_MS / 24)

enum { TODAY = 9000 };

static int set_up(void **state)
{
    backend *self = *state = backend_open(site_new(backend_kind));
    backend_go_to_day(self, TODAY);
    BACKEND_MUST(self, init, false, NULL);
    return 0;
}

/* Pruning every six hours, as hosts would every hour. */
static void pass_hours(backend *self, int hours)
{
    for (; hours > 0; hours -= 6) {
        self->place->now_ms += MIN(hours, 6) * HOUR_MS;
        backend_prune(self, self->place->now_ms);
    }
}

static bz_counter_spec kept_a_day(const char *name, int day)
{
    bz_counter_spec counter = backend_daily(name, day);
    counter.keep_days = 1;
    return counter;
}

static bool is_pruned(backend *self, bz_counter_spec counter)
{
    return BACKEND_CALL(self, get_counter, &counter, &(bz_counter){0}) == BIZID_INVALID;
}

static void a_pruned_period_is_refused(void **state)
{
    backend *self = *state;
    bz_counter_spec gone = kept_a_day("A#|9000", TODAY);
    bz_counter_spec busy = kept_a_day("BUSY#|9000", TODAY);
    bz_counter_spec kept = backend_daily("KEPT#|9000", TODAY);
    kept.keep_days = 0;
    backend_take(self, gone, 1);
    backend_take(self, busy, 1);
    backend_take(self, kept, 1);
    pass_hours(self, 47);
    assert_int_equal(backend_get(self, gone).next, 2);
    backend_take(self, busy, 1);

    pass_hours(self, 18);
    assert_true(is_pruned(self, gone));
    assert_int_equal(backend_try_one(self, backend_daily("NEVER-SEEN#|8999", TODAY - 1)),
                     BIZID_INVALID);
    assert_false(backend_update(self, bz_rule_adopt, bz_counter_at(&gone, 50)));
    assert_int_equal(backend_try_one(self, gone), BIZID_INVALID);

    assert_int_equal(backend_take(self, busy, 1), 3);
    assert_int_equal(backend_take(self, kept, 1), 2);
    assert_int_equal(backend_take(self, backend_daily("A#|9001", TODAY + 1), 1), 1);
    assert_int_equal(backend_take(self, backend_counter("UNDATED#"), 1), 1);
}

static void a_backdated_counter_is_kept_from_the_end_of_its_last_day_of_use(void **state)
{
    backend *self = *state;
    bz_counter_spec backdated = kept_a_day("A#|8000", 8000);
    pass_hours(self, 23);
    self->place->now_ms += HOUR_MS - 61000; /* 23:59 */
    backend_take(self, backdated, 1);
    pass_hours(self, 24);
    assert_false(is_pruned(self, backdated));
    pass_hours(self, 13);
    assert_true(is_pruned(self, backdated));
}

static void a_wrong_clock_prunes_nothing(void **state)
{
    backend *self = *state;
    bz_counter_spec today = kept_a_day("A#|9000", TODAY);
    bz_counter_spec yesterday = kept_a_day("A#|8999", TODAY - 1);
    bz_reservation keyed = {.counter = today, .count = 1, .key = "0a", .details = "n"};
    backend_take(self, yesterday, 1);
    backend_reserve(self, keyed);
    int64_t now_ms = self->place->now_ms;
    for (int flap = 0; flap < 8; flap++) {
        for (int hour = 0; hour < 6; hour++) {
            backend_prune(self, now_ms + (flap % 3 ? 730 : -730) * BZ_DAY_MS + hour * HOUR_MS);
        }
        backend_prune(self, now_ms);
        backend_prune(self, now_ms + HOUR_MS);
    }
    assert_int_equal(backend_take(self, yesterday, 1), 2);
    g_autofree char *earlier = backend_reserve(self, keyed).earlier_details;
    assert_string_equal(earlier, "n");
    assert_int_equal(backend_take(self, today, 1), 2);
}

static void pruning_catches_up_after_an_idle_spell(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, TODAY + 10);
    bz_counter_spec counter = kept_a_day("A#|9010", TODAY + 10);
    backend_take(self, counter, 1);
    pass_hours(self, 4 * 24);
    assert_false(is_pruned(self, counter));
    pass_hours(self, 3 * 24);
    assert_true(is_pruned(self, counter));
}

static void pruning_reaches_every_page(void **state)
{
    enum { COUNT = 2400 };
    backend *self = *state;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    g_autofree bz_counter *counters = g_new(bz_counter, COUNT);
    g_autofree bz_record *requests = g_new(bz_record, COUNT);
    for (unsigned i = 0; i < COUNT; i++) {
        g_autofree char *name = g_strdup_printf("S%u#|%u", i % 3, i);
        bz_counter_spec spec = kept_a_day(g_string_chunk_insert(strings, name), TODAY);
        counters[i] = bz_counter_at(&spec, 5);
        requests[i] =
            (bz_record){BZ_RECORD_REQUEST,
                        .request = {spec.name, i % 3, 1, self->place->now_ms + BZ_DAY_MS, "n"}};
    }
    BACKEND_MUST(self, update_counters, bz_rule_copy, counters, COUNT, NULL);
    BACKEND_MUST(self, add_records, requests, COUNT);
    pass_hours(self, 18);
    assert_int_equal(backend_count(self, BZ_RECORD_REQUEST, NULL), COUNT);
    pass_hours(self, 12);
    assert_int_equal(backend_count(self, BZ_RECORD_REQUEST, NULL), 0);
    assert_int_equal(backend_count(self, BZ_RECORD_COUNTER, NULL), COUNT);
    assert_int_equal(backend_count(self, BZ_RECORD_COUNTER, "a1"), COUNT);
    assert_int_equal(backend_count(self, BZ_RECORD_COUNTER, "a,1"), 0);
    pass_hours(self, 36);
    assert_int_equal(backend_count(self, BZ_RECORD_COUNTER, NULL), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, backend_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pruned_period_is_refused),
        TEST(a_backdated_counter_is_kept_from_the_end_of_its_last_day_of_use),
        TEST(a_wrong_clock_prunes_nothing),
        TEST(pruning_catches_up_after_an_idle_spell),
        TEST(pruning_reaches_every_page),
    };
    int failed = 0;
    for (backend_kind = SITE_FILE; backend_kind <= SITE_REDIS_DURABLE; backend_kind++) {
        print_message("-- %s\n", site_kind_name(backend_kind));
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed != 0;
}
