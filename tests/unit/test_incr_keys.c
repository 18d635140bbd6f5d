/* The counters behind INCR. */
#include "support/incr.h"
#include "support/operator.h"

#include <string.h>

static void a_counter_only_rises(void **state)
{
    host *self = *state;
    int64_t value = -1;
    assert_int_equal(bizid_counter_get(self->store, "k", &value, NULL, NULL), BIZID_NOT_FOUND);
    assert_true(incr_raise(self, "k", 0, true));
    HOST_MUST(self, bizid_counter_get(self->store, "k", &value, NULL, &self->error));
    assert_int_equal(value, 0);
    assert_int_equal(incr_by(self, "k", 1), 1);
    assert_int_equal(incr_by(self, "k", 10), 11);
    assert_false(incr_raise(self, "k", 50, true));
    assert_false(incr_raise(self, "k", 5, false));
    assert_int_equal(incr_by(self, "k", 1), 12);
    assert_false(incr_raise(self, "k", 50, false));
    assert_int_equal(incr_by(self, "k", 1), 51);
    assert_int_equal(incr_by(self, "k", 0), -BIZID_INVALID);
    assert_int_equal(incr_by(self, "k", -1), -BIZID_INVALID);
}

static void values_are_exact_to_the_end(void **state)
{
    host *self = *state;
    incr_raise(self, "k", 201605131024011014, false);
    assert_int_equal(incr_by(self, "k", 1), 201605131024011015);
    incr_raise(self, "k", INT64_MAX - 1, false);
    assert_int_equal(incr_by(self, "k", 2), -BIZID_EXHAUSTED);
    assert_int_equal(incr_by(self, "k", 1), INT64_MAX);
}

static void different_keys_never_meet(void **state)
{
    host *self = *state;
    static const char *const keys[] = {"", "k", "K", "\xff", "\\xFF", "订\xe5", "订", "a\nb", "*"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        assert_int_equal(incr_by(self, keys[i], 1), 1);
    }
    g_autofree char *longest = g_strnfill(251, '\xff');
    assert_int_equal(incr_by(self, longest, 1), -BIZID_INVALID);
    assert_int_equal(incr_by(self, longest + 1, 1), 1);
}

static void an_expiry_is_recorded_and_lowers_nothing(void **state)
{
    host *self = *state;
    int64_t expiry = self->place->now_ms - 1000;
    int64_t value = 0;
    int64_t recorded = 0;
    assert_int_equal(bizid_counter_expire(self->store, "k", expiry, NULL), BIZID_NOT_FOUND);
    incr_by(self, "k", 5);
    HOST_MUST(self, bizid_counter_expire(self->store, "k", expiry, &self->error));
    assert_int_equal(incr_by(self, "k", 1), 6);
    HOST_MUST(self, bizid_counter_get(self->store, "k", &value, &recorded, &self->error));
    assert_int_equal(recorded, expiry);
    HOST_MUST(self, bizid_counter_expire(self->store, "k", 0, &self->error));
    HOST_MUST(self, bizid_counter_get(self->store, "k", &value, &recorded, &self->error));
    assert_int_equal(recorded, 0);
}

static void keys_are_listed_as_they_were_given(void **state)
{
    host *self = *state;
    assert_string_equal(incr_list(self, NULL), "");
    draw_from(self, "S{seq}", NULL, 1);
    incr_by(self, "a\\x41\n\xff", 1);
    incr_by(self, "b", 2);
    host_set_time(self, "2024-01-02T12:00:00Z");
    incr_raise(self, "c", 0, true);
    assert_string_equal(incr_list(self, NULL), "a\\x41\n\xff=1 b=2 c=0");
    assert_string_equal(incr_list(self, "[b-c]"), "b=2 c=0");

    HOST_MUST(self, bizid_status_report(self->store, NULL, 1, new_report(), &self->error));
    assert_string_equal(reported("incr_keys.key_count"), "3");
    assert_string_equal(reported("incr_keys.keys"), "[{\"key\":\"c\",\"value\":\"0\"}]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_counter_only_rises),
        HOST_TEST(values_are_exact_to_the_end),
        HOST_TEST(different_keys_never_meet),
        HOST_TEST(an_expiry_is_recorded_and_lowers_nothing),
        HOST_TEST(keys_are_listed_as_they_were_given),
    };
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_MEMORY, tests);
}
