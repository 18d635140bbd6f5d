/* What a caller gets from a series, whether it is ordered or draws from blocks. */
#include "client/runtime.h"
#include "support/host.h"

#include <string.h>

#define DATED(text) (&(bizid_request){.date = (text)})

static const char *mode;

static bizid_series *define(host *self, const char *text, const bizid_pair *options)
{
    g_autofree bizid_pair *all = bz_pairs_over(options, BIZID_PAIRS({"mode", mode}));
    return host_define(self, "s", text, all);
}

static void each_shop_and_day_counts_from_one(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, HOST_ORDER, NULL);
    assert_string_equal(host_next(self, series, HOST_SHOP("DGDA010")), "SODGDA0102024010100001");
    assert_string_equal(host_batch(self, series, HOST_SHOP("DGDA010"), 2),
                        "SODGDA0102024010100002 SODGDA0102024010100003");
    assert_string_equal(host_next(self, series, HOST_SHOP("DGDA011")), "SODGDA0112024010100001");
    host_set_time(self, "2024-01-02T00:00:00Z");
    assert_string_equal(host_next(self, series, HOST_SHOP("DGDA010")), "SODGDA0102024010200001");
}

static void spellings_of_one_counter_count_together(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "{shop}-{yyyy}-{seq:4}", NULL);
    bizid_request dated = {.params = BIZID_PAIRS({"shop", "Ab"}), .date = "2024-06-01"};
    assert_string_equal(host_next(self, series, HOST_SHOP("ab")), "ab-2024-0001");
    assert_string_equal(host_next(self, series, HOST_SHOP("AB")), "AB-2024-0002");
    assert_string_equal(host_next(self, series, HOST_SHOP(" ab ")), "ab-2024-0003");
    assert_string_equal(host_next(self, series, &dated), "Ab-2024-0004");
    assert_string_equal(host_next(self, series, HOST_SHOP("AB")), "AB-2024-0005");
}

static void tails_and_shards_do_not_split_more_than_they_print(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "T{seq:4}{shop:tail4}", NULL);
    assert_string_equal(host_next(self, series, HOST_SHOP("123456")), "T00013456");
    assert_string_equal(host_next(self, series, HOST_SHOP("7")), "T00020007");
    series = host_define(self, "h", "H{shop:shard10}-{seq:4}", BIZID_PAIRS({"mode", mode}));
    assert_string_equal(host_next(self, series, HOST_SHOP("13")), "H3-0001");
    assert_string_equal(host_next(self, series, HOST_SHOP("23")), "H3-0002");
}

static void bad_requests_use_nothing(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, HOST_ORDER, NULL);
    assert_string_equal(host_next(self, series, HOST_SHOP("DGDA010")), "SODGDA0102024010100001");
    const bizid_request bad[] = {
        {0},
        {.params = BIZID_PAIRS({"shop", "DGDA01"})},
        {.params = BIZID_PAIRS({"shop", NULL})},
        {.params = BIZID_PAIRS({"ship", "DGDA010"})},
        {.params = BIZID_PAIRS({"shop", "DGDA010"}, {"shop", "DGDA010"})},
        {.params = BIZID_PAIRS({"shop", "DGDA010"}, {"", ""})},
        {.params = BIZID_PAIRS({"shop", "DGDA010"}), .date = "2024-02-30"},
        {.params = BIZID_PAIRS({"shop", "DGDA010"}), .key = ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        assert_string_equal(host_next(self, series, &bad[i]), "invalid");
    }
    assert_string_equal(host_batch(self, series, HOST_SHOP("DGDA010"), 0), "invalid");
    assert_string_equal(host_batch(self, series, HOST_SHOP("DGDA010"), BIZID_BATCH_MAX + 1),
                        "invalid");
    assert_string_equal(host_next(self, series, HOST_SHOP("DGDA010")), "SODGDA0102024010100002");
}

static void midnight_is_that_of_the_series(void **state)
{
    host *self = *state;
    host_set_time(self, "2023-12-27T21:00:00Z");
    bizid_series *series =
        define(self, "POS/{yyyy}/{MM}/{dd}/{seq:5}", BIZID_PAIRS({"timezone", "Asia/Jakarta"}));
    assert_string_equal(host_next(self, series, NULL), "POS/2023/12/28/00001");
}

static void a_clock_may_step_back_over_midnight(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "D{yyyyMMdd}{seq:4}", NULL);
    host_set_time(self, "2024-01-01T23:59:59Z");
    assert_string_equal(host_next(self, series, NULL), "D202401010001");
    host_set_time(self, "2024-01-02T00:00:01Z");
    assert_string_equal(host_next(self, series, NULL), "D202401020001");
    host_set_time(self, "2024-01-01T23:59:59Z");
    assert_memory_equal(host_next(self, series, NULL), "D20240101", 9);
    assert_true(self->number.serial > 1);
}

static void the_repeated_hour_counts_on(void **state)
{
    host *self = *state;
    bizid_series *series =
        define(self, "H{yyyyMMddHH}{seq:4}", BIZID_PAIRS({"timezone", "Europe/Berlin"}));
    host_set_time(self, "2024-10-27T00:30:00Z");
    assert_string_equal(host_next(self, series, NULL), "H20241027020001");
    host_set_time(self, "2024-10-27T01:30:00Z");
    assert_string_equal(host_next(self, series, NULL), "H20241027020002");
    host_set_time(self, "2024-10-27T02:00:00Z");
    assert_string_equal(host_next(self, series, NULL), "H20241027030001");
}

static void the_printed_date_moves_within_a_longer_period(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "M{yyyyMM}-{seq:4}", BIZID_PAIRS({"reset", "year"}));
    assert_string_equal(host_next(self, series, NULL), "M202401-0001");
    host_set_time(self, "2024-02-01T00:00:00Z");
    assert_string_equal(host_next(self, series, NULL), "M202402-0002");
    assert_string_equal(host_next(self, series, DATED("2024-03-05")), "M202403-0003");
    assert_string_equal(host_next(self, series, NULL), "M202402-0004");
}

static void backdating_leaves_this_year_alone(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "INV-{yyyy}-{seq:4}", NULL);
    host_batch(self, series, DATED("2023-06-01"), 41);
    assert_string_equal(host_next(self, series, NULL), "INV-2024-0001");
    assert_string_equal(host_next(self, series, DATED("2023-12-31")), "INV-2023-0042");
    assert_string_equal(host_next(self, series, NULL), "INV-2024-0002");
}

static void a_forgotten_day_is_refused(void **state)
{
    host *self = *state;
    assert_string_equal(host_next(self, define(self, "D{yyyyMMdd}{seq:4}", NULL), NULL),
                        "D202401010001");
    host_set_time(self, "2024-06-01T00:00:00Z");
    host_reopen(self);
    bizid_series *series = define(self, "D{yyyyMMdd}{seq:4}", NULL);
    bz_store *backend = self->store->runtime->backend;
    /* The store believes only the time that it sees pass. */
    for (int hours_ago = 40 * 24; hours_ago >= 0; hours_ago -= 12) {
        int64_t then_ms = self->place->now_ms - hours_ago * (BZ_DAY_MS / 24);
        for (bool more = true; more;) {
            HOST_MUST(self, backend->ops->prune(backend, then_ms, &more, &self->error));
        }
    }
    assert_string_equal(host_next(self, series, DATED("2024-01-01")), "invalid");
    assert_string_equal(host_peek(self, series, DATED("2024-01-01")), "invalid");
    assert_string_equal(host_next(self, series, NULL), "D202406010001");
}

static void fiscal_years_count_apart(void **state)
{
    host *self = *state;
    bizid_series *series =
        define(self, "{fy:yy-yy}/{seq:4}", BIZID_PAIRS({"fiscal-start", "04-01"}));
    assert_string_equal(host_next(self, series, DATED("2025-03-31")), "24-25/0001");
    assert_string_equal(host_next(self, series, DATED("2025-04-01")), "25-26/0001");
}

static void a_batch_that_does_not_fit_uses_nothing(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "N-{seq:4}", NULL);
    host_batch(self, series, NULL, 9998);
    assert_string_equal(host_batch(self, series, NULL, 5), "exhausted");
    assert_string_equal(self->error.message,
                        "s: counter N-#### has 1 number left and 5 were asked for; widen it with "
                        "\"bizid series set s 'N-{seq:5}'\"");
    assert_string_equal(host_next(self, series, NULL), "N-9999");
    assert_string_equal(host_next(self, series, NULL), "exhausted");
    assert_string_equal(host_peek(self, series, NULL), "exhausted");
}

static void peeking_uses_nothing(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "N{seq:4}", NULL);
    for (int i = 0; i < 3; i++) {
        assert_string_equal(host_peek(self, series, NULL), "N0001");
    }
    assert_string_equal(host_next(self, series, NULL), "N0001");
    assert_string_equal(host_peek(self, series, NULL), "N0002");
}

static void serials_are_exact_from_zero_to_the_end(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "L{seq}", BIZID_PAIRS({"start", "201605131024011014"}));
    assert_string_equal(host_batch(self, series, NULL, 2),
                        "L201605131024011014 L201605131024011015");
    series = host_define(self, "top", "T{seq}",
                         BIZID_PAIRS({"start", "9223372036854775807"}, {"mode", mode}));
    int64_t serial = 0;
    HOST_MUST(self, bizid_next_integer(series, NULL, &serial, &self->error));
    assert_int_equal(serial, INT64_MAX);
    assert_string_equal(host_next(self, series, NULL), "exhausted");
    series = host_define(self, "zero", "Z{seq:2}", BIZID_PAIRS({"start", "0"}, {"mode", mode}));
    assert_string_equal(host_peek(self, series, NULL), "Z00");
    assert_string_equal(host_batch(self, series, NULL, 2), "Z00 Z01");
}

static void a_scrambled_serial_runs_to_its_end(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "R{seq:6:scramble}", BIZID_PAIRS({"start", "999700"}));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < 300; i++) {
        assert_true(g_hash_table_add(seen, g_strdup(host_next(self, series, NULL))));
    }
    assert_false(g_hash_table_contains(seen, "exhausted"));
    assert_string_equal(host_next(self, series, NULL), "exhausted");
}

static void passing_the_mark_warns_once(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "W{seq:2}", NULL);
    for (int i = 1; i <= 99; i++) {
        host_next(self, series, NULL);
        if (i == 75 || i == 85 || i == 99) {
            assert_int_equal(host_logged(self, "W## has used 80%"), i > 80);
        }
    }
}

static void a_large_batch_is_streamed(void **state)
{
    host *self = *state;
    bizid_batch *batch = NULL;
    HOST_MUST(self,
              bizid_next_batch(define(self, "{seq}", NULL), NULL, 20000, &batch, &self->error));
    g_autoptr(GString) read = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    char buffer[300];
    for (size_t size = 1; size > 0;) {
        size = bizid_batch_read(batch, '\n', buffer, sizeof buffer);
        g_string_append_len(read, buffer, (gssize)size);
    }
    bizid_batch_free(batch);
    for (int i = 1; i <= 20000; i++) {
        g_string_append_printf(expected, "%d\n", i);
    }
    assert_true(g_string_equal(read, expected));
}

static void submitted_calls_are_served_in_order_before_closing(void **state)
{
    host *self = *state;
    enum { CALLS = 3000 };
    bizid_series *series = define(self, "N{seq:9}", NULL);
    g_autofree host_reply *replies = g_new0(host_reply, CALLS + 1);
    for (int i = 0; i < CALLS; i++) {
        bizid_submit(series, NULL, 1 + i % 7, host_on_reply, &replies[i]);
    }
    bizid_submit(series, HOST_SHOP("X"), 1, host_on_reply, &replies[CALLS]);
    host_reopen(self);
    int64_t next = 1;
    for (int i = 0; i < CALLS; i++) {
        assert_int_equal(replies[i].first, next);
        assert_int_equal(replies[i].count, 1 + i % 7);
        next += 1 + i % 7;
    }
    assert_int_equal(replies[CALLS].status, BIZID_INVALID);
}

static void a_cursor_follows_the_date_and_the_definition(void **state)
{
    host *self = *state;
    bizid_series *series = define(self, "C{shop}-{yyyyMMdd}-{seq:4}", NULL);
    bizid_cursor *cursor = NULL;
    assert_int_equal(bizid_cursor_open(series, NULL, &cursor, NULL), BIZID_INVALID);
    HOST_MUST(self, bizid_cursor_open(series, HOST_SHOP("A"), &cursor, &self->error));
    const bizid_number *number = NULL;
    for (int i = 1; i <= 300; i++) {
        int64_t serial = 0;
        if (i % 7 == 0) {
            HOST_MUST(self, bizid_cursor_next_integer(cursor, &serial, &self->error));
            assert_int_equal(serial, i);
        } else {
            HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
            g_snprintf(self->text, sizeof self->text, "CA-20240101-%04d", i);
            assert_string_equal(number->text, self->text);
        }
    }
    HOST_MUST(self,
              bizid_series_set(self->store, "s", "C{shop}-{yyyyMMdd}-{seq:5}", NULL, &self->error));
    HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
    assert_int_equal(number->length, strlen("CA-20240101-00301"));
    assert_true(number->serial > 300);
    host_set_time(self, "2024-01-02T00:00:00Z");
    for (int i = 0; i < 20; i++) {
        HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
    }
    assert_string_equal(number->text, "CA-20240102-00020");
    host_set_time(self, "2024-01-01T23:59:59Z");
    HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
    assert_memory_equal(number->text, "CA-20240101-", 12);
    bizid_cursor_free(cursor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(each_shop_and_day_counts_from_one),
        HOST_TEST(spellings_of_one_counter_count_together),
        HOST_TEST(tails_and_shards_do_not_split_more_than_they_print),
        HOST_TEST(bad_requests_use_nothing),
        HOST_TEST(midnight_is_that_of_the_series),
        HOST_TEST(a_clock_may_step_back_over_midnight),
        HOST_TEST(the_repeated_hour_counts_on),
        HOST_TEST(the_printed_date_moves_within_a_longer_period),
        HOST_TEST(backdating_leaves_this_year_alone),
        HOST_TEST(a_forgotten_day_is_refused),
        HOST_TEST(fiscal_years_count_apart),
        HOST_TEST(a_batch_that_does_not_fit_uses_nothing),
        HOST_TEST(peeking_uses_nothing),
        HOST_TEST(serials_are_exact_from_zero_to_the_end),
        HOST_TEST(a_scrambled_serial_runs_to_its_end),
        HOST_TEST(passing_the_mark_warns_once),
        HOST_TEST(a_large_batch_is_streamed),
        HOST_TEST(submitted_calls_are_served_in_order_before_closing),
        HOST_TEST(a_cursor_follows_the_date_and_the_definition),
    };
    int failures = 0;
    for (int i = 0; i < 2; i++) {
        mode = i ? "block" : "ordered";
        print_message("Mode: %s\n", mode);
        failures += HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_MEMORY, tests);
    }
    return failures;
}
