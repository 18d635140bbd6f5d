/* The counters behind INCR. */
#include "support/host.h"

#include <string.h>

/* The new value, or the status negated. */
static int64_t add(host *self, const char *key, int64_t amount)
{
    host_reply reply = {0};
    bizid_counter_submit(self->store, key, amount, host_on_reply, &reply);
    HOST_AWAIT(reply.done);
    return reply.status == BIZID_OK ? reply.first : -(int64_t)reply.status;
}

static bool raise_to(host *self, const char *key, int64_t value, bool only_if_new)
{
    bool created = false;
    HOST_MUST(self,
              bizid_counter_raise(self->store, key, value, only_if_new, &created, &self->error));
    return created;
}

static void a_counter_only_rises(void **state)
{
    host *self = *state;
    int64_t value = -1;
    assert_int_equal(bizid_counter_get(self->store, "k", &value, NULL, NULL), BIZID_NOT_FOUND);
    assert_true(raise_to(self, "k", 0, true));
    HOST_MUST(self, bizid_counter_get(self->store, "k", &value, NULL, &self->error));
    assert_int_equal(value, 0);
    assert_int_equal(add(self, "k", 1), 1);
    assert_int_equal(add(self, "k", 10), 11);
    assert_false(raise_to(self, "k", 50, true));
    assert_false(raise_to(self, "k", 5, false));
    assert_int_equal(add(self, "k", 1), 12);
    assert_false(raise_to(self, "k", 50, false));
    assert_int_equal(add(self, "k", 1), 51);
    assert_int_equal(add(self, "k", 0), -BIZID_INVALID);
    assert_int_equal(add(self, "k", -1), -BIZID_INVALID);
}

static void values_are_exact_to_the_end(void **state)
{
    host *self = *state;
    raise_to(self, "k", 201605131024011014, false);
    assert_int_equal(add(self, "k", 1), 201605131024011015);
    raise_to(self, "k", INT64_MAX - 1, false);
    assert_int_equal(add(self, "k", 2), -BIZID_EXHAUSTED);
    assert_int_equal(add(self, "k", 1), INT64_MAX);
}

static void different_keys_never_meet(void **state)
{
    host *self = *state;
    static const char *const keys[] = {"", "k", "K", "\xff", "\\xFF", "订\xe5", "订", "a\nb", "*"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        assert_int_equal(add(self, keys[i], 1), 1);
    }
    g_autofree char *longest = g_strnfill(251, '\xff');
    assert_int_equal(add(self, longest, 1), -BIZID_INVALID);
    assert_int_equal(add(self, longest + 1, 1), 1);
}

static void an_expiry_is_recorded_and_lowers_nothing(void **state)
{
    host *self = *state;
    int64_t expiry = self->place->now_ms - 1000;
    int64_t value = 0;
    int64_t recorded = 0;
    assert_int_equal(bizid_counter_expire(self->store, "k", expiry, NULL), BIZID_NOT_FOUND);
    add(self, "k", 5);
    HOST_MUST(self, bizid_counter_expire(self->store, "k", expiry, &self->error));
    assert_int_equal(add(self, "k", 1), 6);
    HOST_MUST(self, bizid_counter_get(self->store, "k", &value, &recorded, &self->error));
    assert_int_equal(recorded, expiry);
    HOST_MUST(self, bizid_counter_expire(self->store, "k", 0, &self->error));
    HOST_MUST(self, bizid_counter_get(self->store, "k", &value, &recorded, &self->error));
    assert_int_equal(recorded, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_counter_only_rises),
        HOST_TEST(values_are_exact_to_the_end),
        HOST_TEST(different_keys_never_meet),
        HOST_TEST(an_expiry_is_recorded_and_lowers_nothing),
    };
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_MEMORY, tests);
}
