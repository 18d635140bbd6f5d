/* Request keys, in every mode. */
#include "support/faults.h"

#include <string.h>

#define KEYED(shop, text) (&(bizid_request){.params = BIZID_PAIRS({"shop", shop}), .key = (text)})

static const char *mode;

static bizid_series *define(host *self)
{
    return host_define(self, "s", "{shop}-{yyyyMMdd}-{seq:3}", BIZID_PAIRS({"mode", mode}));
}

static void a_key_gives_the_same_number_across_midnight(void **state)
{
    host *self = *state;
    bizid_series *series = define(self);
    host_set_time(self, "2024-01-01T23:59:59Z");
    assert_string_equal(host_next(self, series, KEYED("a", "k")), "a-20240101-001");
    host_set_time(self, "2024-01-02T00:00:02Z");
    assert_string_equal(host_next(self, series, KEYED(" A", "k")), "a-20240101-001");
    assert_string_equal(host_next(self, series, KEYED("a", "K")), "a-20240102-001");
}

static void a_lost_reply_wastes_nothing(void **state)
{
    host *self = *state;
    faults_install(self);
    bizid_series *series = define(self);
    assert_string_equal(host_next(self, series, KEYED("A", "first")), "A-20240101-001");
    faults.lost_replies = 2;
    assert_string_equal(host_next(self, series, KEYED("A", "k")), "A-20240101-002");
    assert_int_equal(faults.lost_replies, 0);
    assert_string_equal(host_next(self, series, KEYED("A", "l")), "A-20240101-003");
}

static void a_key_belongs_to_its_series_and_parameters(void **state)
{
    host *self = *state;
    bizid_series *series = define(self);
    bizid_series *twin =
        host_define(self, "twin", "{shop}-{yyyyMMdd}-{seq:3}", BIZID_PAIRS({"mode", mode}));
    assert_string_equal(host_next(self, series, KEYED("A", "k")), "A-20240101-001");
    assert_string_equal(host_next(self, series, KEYED("B", "k")), "B-20240101-001");
    assert_string_equal(host_next(self, twin, KEYED("A", "k")), "A-20240101-002");
}

static void another_count_or_date_is_a_conflict(void **state)
{
    host *self = *state;
    bizid_series *series = define(self);
    bizid_request request = {BIZID_PAIRS({"shop", "A"}), "2023-12-31", "k"};
    assert_string_equal(host_batch(self, series, &request, 2), "A-20231231-001 A-20231231-002");
    request.date = "20231231";
    assert_string_equal(host_batch(self, series, &request, 2), "A-20231231-001 A-20231231-002");
    assert_string_equal(host_batch(self, series, &request, 3), "conflict");
    HOST_CONTAINS(self->error.message, "2 numbers with the date 2023-12-31");
    request.date = "2023-12-30";
    assert_string_equal(host_batch(self, series, &request, 2), "conflict");
    request.date = NULL;
    assert_string_equal(host_batch(self, series, &request, 2), "conflict");
}

static void a_key_outlasts_exhaustion_and_widening(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "s", "{shop}-{seq:1}", BIZID_PAIRS({"mode", mode}));
    assert_string_equal(host_next(self, series, KEYED("A", "k")), "A-1");
    host_batch(self, series, KEYED("A", "rest"), 8);
    assert_string_equal(host_next(self, series, KEYED("A", "late")), "exhausted");
    assert_string_equal(host_next(self, series, KEYED("A", "k")), "A-1");
    HOST_MUST(self, bizid_series_set(self->store, "s", "{shop}-{seq:3}", NULL, &self->error));
    assert_string_equal(host_next(self, series, KEYED("A", "k")), "A-1");
    assert_string_equal(host_next(self, series, KEYED("A", "late")), "A-010");
}

static void unfit_keys_are_refused(void **state)
{
    host *self = *state;
    bizid_series *series = define(self);
    g_autofree char *too_long = g_strnfill(256, 'k');
    assert_string_equal(host_next(self, series, KEYED("A", too_long)), "invalid");
    assert_string_equal(host_next(self, series, KEYED("A", "a\nb")), "invalid");
    assert_string_equal(host_next(self, series, KEYED("A", "\xff")), "invalid");
    assert_string_equal(host_next(self, series, KEYED("A", "订单 \"1\"")), "A-20240101-001");
}

static void gapless_needs_a_key_and_a_small_batch(void **state)
{
    host *self = *state;
    bizid_series *series =
        host_define(self, "g", "G{shop}-{seq:4}", BIZID_PAIRS({"mode", "gapless"}));
    assert_string_equal(host_next(self, series, HOST_SHOP("A")), "invalid");
    HOST_CONTAINS(self->error.message, "request key");
    assert_string_equal(host_batch(self, series, KEYED("A", "k"), 501), "invalid");
    assert_string_equal(host_next(self, series, KEYED("A", "k")), "GA-0001");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_key_gives_the_same_number_across_midnight),
        HOST_TEST(a_lost_reply_wastes_nothing),
        HOST_TEST(a_key_belongs_to_its_series_and_parameters),
        HOST_TEST(another_count_or_date_is_a_conflict),
        HOST_TEST(a_key_outlasts_exhaustion_and_widening),
        HOST_TEST(unfit_keys_are_refused),
    };
    const struct CMUnitTest gapless[] = {HOST_TEST(gapless_needs_a_key_and_a_small_batch)};
    static const char *const modes[] = {"ordered", "block", "gapless"};
    int failures = HOST_RUN(SITE_FILE, gapless);
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        mode = modes[i];
        print_message("Mode: %s\n", mode);
        failures += HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_DURABLE, tests);
    }
    return failures;
}
