#include "issue/ids/uuid7.h"
#include "support/site.h"
#include "support/templates.h"

#include <sys/wait.h>
#include <unistd.h>

#define START_MS INT64_C(0x017f22e279b0)

typedef struct fixture {
    site *place;
    bizid_store *store;
    bizid_series *uuids;
    bizid_series *flakes;
} fixture;

static int set_up(void **state)
{
    fixture *self = *state = g_new0(fixture, 1);
    self->place = site_new(SITE_FILE);
    self->place->now_ms = START_MS;
    const bizid_pair *flake = BIZID_PAIRS({"snowflake", "true"}, {"epoch", "2020-01-01"});
    return bizid_open(self->place->address, &self->place->options, &self->store, NULL) ||
           bizid_series_define(self->store, "uuid", NULL, BIZID_PAIRS({"uuid7", "true"}),
                               &self->uuids, NULL) ||
           bizid_series_define(self->store, "flake", NULL, flake, &self->flakes, NULL);
}

static int tear_down(void **state)
{
    fixture *self = *state;
    bizid_close(self->store);
    site_free(self->place);
    g_free(self);
    return 0;
}

static bizid_number next_of(bizid_series *series, const char *key)
{
    bizid_number number = {0};
    assert_int_equal(bizid_next(series, &(bizid_request){.key = key}, &number, NULL), BIZID_OK);
    return number;
}

static void uuids_have_the_standard_layout(void **state)
{
    fixture *self = *state;
    bizid_number number = next_of(self->uuids, NULL);
    assert_true(g_regex_match_simple("^017f22e2-79b0-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$",
                                     number.text, 0, 0));
    /* The example in RFC 9562, and the same as version 4 and with another variant. */
    int64_t time_ms = 0;
    assert_true(bz_uuid7_read("017F22E2-79B0-7CC3-98C4-DC0C0C07398F", 36, &time_ms));
    assert_int_equal(time_ms, START_MS);
    assert_false(bz_uuid7_read("017F22E2-79B0-4CC3-98C4-DC0C0C07398F", 36, &time_ms));
    assert_false(bz_uuid7_read("017F22E2-79B0-7CC3-C8C4-DC0C0C07398F", 36, &time_ms));
    assert_false(bz_uuid7_read("017F", 4, &time_ms));
}

static void uuids_rise_whatever_the_clock_does(void **state)
{
    enum { BATCH = 300, TAIL_AT = 28 };
    static const int64_t steps[] = {0, 1, -3600000, 0, 7200000, -1};
    fixture *self = *state;
    g_autoptr(GHashTable) tails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bizid_number last = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        self->place->now_ms += steps[i];
        bizid_number number = next_of(self->uuids, NULL);
        bizid_batch *batch = NULL;
        assert_int_equal(bizid_next_batch(self->uuids, NULL, BATCH, &batch, NULL), BIZID_OK);
        do {
            assert_true(strcmp(number.text, last.text) > 0);
            g_hash_table_add(tails, g_strdup(number.text + TAIL_AT));
            last = number;
        } while (bizid_batch_next(batch, &number));
        bizid_batch_free(batch);
    }
    size_t count = G_N_ELEMENTS(steps) * (BATCH + 1);
    assert_in_range(g_hash_table_size(tails), count - 3, count);
}

static void a_request_key_gives_the_same_uuid(void **state)
{
    fixture *self = *state;
    bizid_number first = next_of(self->uuids, "k");
    self->place->now_ms += 5;
    assert_string_equal(next_of(self->uuids, "k").text, first.text);
    assert_string_not_equal(next_of(self->uuids, "other").text, first.text);
}

/* The clock stands still, so a child that kept its parent's state would give the very same id. */
static void assert_a_child_differs(bizid_series *series)
{
    int pipe_ends[2];
    bizid_number theirs = next_of(series, NULL);
    assert_int_equal(pipe(pipe_ends), 0);
    pid_t child = fork();
    if (child == 0) {
        _exit(bizid_next(series, NULL, &theirs, NULL) != BIZID_OK ||
              write(pipe_ends[1], &theirs, sizeof theirs) != sizeof theirs);
    }
    close(pipe_ends[1]);
    assert_int_equal(read(pipe_ends[0], &theirs, sizeof theirs), sizeof theirs);
    close(pipe_ends[0]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_string_not_equal(next_of(series, NULL).text, theirs.text);
}

static void a_child_of_fork_draws_its_own_uuids_and_snowflakes(void **state)
{
    fixture *self = *state;
    assert_a_child_differs(self->uuids);
    assert_a_child_differs(self->flakes);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(uuids_have_the_standard_layout),
        TEST(uuids_rise_whatever_the_clock_does),
        TEST(a_request_key_gives_the_same_uuid),
        TEST(a_child_of_fork_draws_its_own_uuids_and_snowflakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
