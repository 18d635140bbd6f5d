#include "issue/ids/snowflake_id.h"
#include "support/site.h"
#include "support/templates.h"

#include <pthread.h>

#define HOUR_MS INT64_C(3600000)
#define EPOCH_MS INT64_C(1288834974657)
#define START_MS INT64_C(1750000000000)

/* A process of its own, as far as the store can tell, with a clock of its own. */
typedef struct host {
    _Atomic int64_t now_ms;
    bizid_store *store;
    bizid_series *series;
    int64_t last;
} host;

typedef struct world {
    site *place;
    const char *bits;
    bool one_shot;
    GHashTable *issued;
} world;

static site_kind kind;

static int set_up(void **state)
{
    world *all = *state = g_new0(world, 1);
    all->place = site_new(kind);
    all->bits = "41,10,12";
    all->issued = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    bizid_store *store = NULL;
    assert_int_equal(bizid_open(all->place->address, &all->place->options, &store, NULL), BIZID_OK);
    if (kind != SITE_FILE) {
        assert_int_equal(bizid_init(store, false, NULL), BIZID_OK);
    }
    bizid_close(store);
    return 0;
}

static int tear_down(void **state)
{
    world *all = *state;
    g_hash_table_unref(all->issued);
    site_free(all->place);
    g_free(all);
    return 0;
}

static int64_t host_clock(void *self)
{
    return ((host *)self)->now_ms;
}

/* With `now_ms` at 0 it has the real clock. */
static host *host_new(const world *all, int64_t now_ms)
{
    host *self = g_new0(host, 1);
    self->now_ms = now_ms;
    bizid_options options = all->place->options;
    options.clock = now_ms ? host_clock : NULL;
    options.context = self;
    options.one_shot = all->one_shot;
    assert_int_equal(bizid_open(all->place->address, &options, &self->store, NULL), BIZID_OK);
    const bizid_pair *flake =
        BIZID_PAIRS({"snowflake", "true"}, {"epoch", "1288834974657"}, {"bits", all->bits});
    assert_int_equal(bizid_series_define(self->store, "flake", NULL, flake, &self->series, NULL),
                     BIZID_OK);
    return self;
}

static void host_free(host *self)
{
    bizid_close(self->store);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(host, host_free)

static const bz_definition *definition_of(const host *self)
{
    const bz_definition *definition = NULL;
    assert_int_equal(bz_series_definition(self->series, &definition, NULL), BIZID_OK);
    return definition;
}

static void record(world *all, int64_t id)
{
    assert_true(g_hash_table_add(all->issued, g_memdup2(&id, sizeof id)));
}

static bz_snowflake_id accept_id(world *all, host *self, const bizid_number *number)
{
    assert_true(number->serial > self->last);
    assert_int_equal(g_ascii_strtoll(number->text, NULL, 10), number->serial);
    self->last = number->serial;
    record(all, number->serial);
    bz_snowflake_id id;
    assert_true(bz_snowflake_read(definition_of(self), number->text, number->length, &id));
    return id;
}

/* Each must be new, and above the host's last. Returns the last. */
static bz_snowflake_id draw(world *all, host *self, int count)
{
    bz_snowflake_id id = {0};
    for (int i = 0; i < count; i++) {
        bizid_number number;
        bizid_error error;
        if (bizid_next(self->series, NULL, &number, &error) != BIZID_OK) {
            fail_msg("%s", error.message);
        }
        id = accept_id(all, self, &number);
    }
    return id;
}

static void assert_refused(host *self, const bizid_request *request, bizid_status status,
                           const char *mentions)
{
    bizid_number number;
    bizid_error error;
    assert_int_equal(bizid_next(self->series, request, &number, &error), status);
    assert_mentions(error.message, mentions);
}

static void ids_hold_their_time_and_worker(void **state)
{
    g_autoptr(host) first = host_new(*state, START_MS);
    g_autoptr(host) second = host_new(*state, START_MS);
    bz_snowflake_id id = draw(*state, first, 1);
    assert_int_equal(id.time_ms, START_MS);
    assert_int_equal(first->last, (START_MS - EPOCH_MS) << 22 | id.sequence);
    assert_int_equal(draw(*state, second, 1).worker, 1);
    assert_false(bz_snowflake_read(definition_of(first), "9223372036854775808", 19, &id));
    assert_refused(first, &(bizid_request){.date = "2024-01-01"}, BIZID_INVALID, "the date");
    assert_refused(first, &(bizid_request){BIZID_PAIRS({"a", "b"})}, BIZID_INVALID, "parameters");
}

static void clocks_that_jump_an_hour_repeat_nothing(void **state)
{
    static const int64_t hours[] = {0, -1, 0, 1, 0, -1, 2};
    g_autoptr(host) jumpy = host_new(*state, START_MS);
    g_autoptr(host) steady = host_new(*state, START_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(hours); i++) {
        jumpy->now_ms = START_MS + hours[i] * HOUR_MS;
        g_autoptr(host) restarted = host_new(*state, jumpy->now_ms);
        assert_true(draw(*state, jumpy, 5000).time_ms >= jumpy->now_ms);
        assert_in_range(draw(*state, restarted, 5000).time_ms - restarted->now_ms, 0, 100);
        assert_in_range(draw(*state, steady, 5000).time_ms - START_MS, 0, 100);
    }
}

static void a_holder_frozen_past_its_lease_repeats_nothing(void **state)
{
    world *all = *state;
    all->bits = "41,1,12";
    g_autoptr(host) frozen = host_new(all, START_MS);
    assert_int_equal(draw(all, frozen, 10).worker, 0);
    g_autoptr(host) heir = host_new(all, START_MS + HOUR_MS);
    assert_int_equal(draw(all, heir, 5000).worker, 0);
    assert_true(draw(all, frozen, 5000).time_ms < heir->now_ms);
    frozen->now_ms = START_MS + HOUR_MS;
    assert_int_equal(draw(all, frozen, 5000).worker, 1);
}

static void more_hosts_than_slots_get_a_clear_error(void **state)
{
    enum { SLOTS = 8 };
    world *all = *state;
    all->bits = "41,3,12";
    for (int i = 0; i < SLOTS; i++) {
        g_autoptr(host) holder = host_new(all, START_MS);
        draw(all, holder, 10);
    }
    g_autoptr(host) late = host_new(all, START_MS);
    assert_refused(late, NULL, BIZID_UNAVAILABLE, "8 of 8 are leased");
    late->now_ms += 60000;
    assert_int_equal(draw(all, late, 1).time_ms, late->now_ms);
}

static void a_slow_clock_moves_on_when_every_slot_is_far_ahead(void **state)
{
    world *all = *state;
    all->bits = "41,0,12";
    g_autoptr(host) right = host_new(all, START_MS);
    g_autoptr(host) slow = host_new(all, START_MS - HOUR_MS);
    draw(all, right, 10);
    assert_true(draw(all, slow, 10).time_ms > START_MS);
}

static void leases_are_renewed_ahead_of_need(void **state)
{
    g_autoptr(host) self = host_new(*state, START_MS);
    draw(*state, self, 1);
    for (int second = 1; second < 200; second++) {
        self->now_ms += 1000;
        bizid_number number;
        int64_t deadline = g_get_monotonic_time() + INT64_C(20) * G_USEC_PER_SEC;
        while (bizid_try_next(self->series, NULL, &number, NULL) != BIZID_OK) {
            assert_true(g_get_monotonic_time() < deadline);
            g_usleep(100);
        }
        bz_snowflake_id id = accept_id(*state, self, &number);
        assert_int_equal(id.time_ms, self->now_ms);
        assert_int_equal(id.worker, 0);
    }
    assert_in_range(bz_dispatcher_round_trips(self->store->runtime->dispatcher), 4, 30);
}

static void commands_in_a_row_need_only_one_slot(void **state)
{
    world *all = *state;
    all->bits = "41,0,12";
    all->one_shot = true;
    int64_t last = 0;
    for (int i = 0; i < 100; i++) {
        g_autoptr(host) command = host_new(all, START_MS + INT64_C(2) * i);
        command->last = last;
        draw(all, command, 1);
        last = command->last;
    }
}

static void low_bits_are_spread_at_low_rates(void **state)
{
    enum { BUCKETS = 16, EACH = 100 };
    g_autoptr(host) self = host_new(*state, START_MS);
    unsigned counts[BUCKETS] = {0};
    for (int i = 0; i < BUCKETS * EACH; i++) {
        self->now_ms += 16;
        draw(*state, self, 1);
        counts[self->last % BUCKETS]++;
    }
    for (int i = 0; i < BUCKETS; i++) {
        assert_in_range(counts[i], EACH / 3, EACH * 2);
    }
}

static void batches_run_across_milliseconds(void **state)
{
    world *all = *state;
    all->bits = "41,10,4";
    g_autoptr(host) self = host_new(all, START_MS);
    bizid_batch *batch = NULL;
    bizid_number number;
    bizid_error error;
    assert_int_equal(bizid_next_batch(self->series, NULL, 1600, &batch, NULL), BIZID_OK);
    while (bizid_batch_next(batch, &number)) {
        assert_in_range(accept_id(all, self, &number).time_ms, START_MS, START_MS + 100);
    }
    bizid_batch_free(batch);
    assert_int_equal(g_hash_table_size(all->issued), 1600);
    draw(all, self, 1);
    assert_int_equal(bizid_next_batch(self->series, NULL, 1000000, &batch, &error), BIZID_INVALID);
    assert_mentions(error.message, "at most 960000");

    assert_int_equal(bizid_next_batch(self->series, NULL, 960000, &batch, NULL), BIZID_OK);
    bizid_batch_free(batch);
    assert_refused(self, NULL, BIZID_UNAVAILABLE, "faster than the 16 a millisecond");
}

static void ids_outside_the_layout_are_refused(void **state)
{
    int64_t end_ms = EPOCH_MS + (INT64_C(1) << 41);
    g_autoptr(host) self = host_new(*state, START_MS);
    self->now_ms = EPOCH_MS - 1;
    assert_refused(self, NULL, BIZID_INVALID, "has not come yet");
    self->now_ms = end_ms - 1;
    assert_int_equal(draw(*state, self, 1).time_ms, end_ms - 1);
    self->now_ms = end_ms;
    assert_refused(self, NULL, BIZID_EXHAUSTED, "2080-07-10");
}

static void adopting_moves_past_an_id_from_the_future(void **state)
{
    g_autoptr(host) self = host_new(*state, START_MS);
    draw(*state, self, 1);
    size_t slots = 0;
    assert_int_equal(bz_snowflake_adopt(self->store->runtime, definition_of(self), START_MS + 30000,
                                        &slots, NULL),
                     BIZID_OK);
    assert_int_equal(slots, 1024);
    g_autoptr(host) other = host_new(*state, START_MS);
    assert_int_equal(draw(*state, self, 1).time_ms, START_MS + 30001);
    assert_int_equal(draw(*state, other, 1).time_ms, START_MS + 30001);
}

static void a_request_key_gives_the_same_ids_on_any_host(void **state)
{
    g_autoptr(host) first = host_new(*state, START_MS);
    g_autoptr(host) second = host_new(*state, START_MS + 5);
    host *hosts[] = {first, second};
    char texts[2][1024] = {""};
    for (int i = 0; i < 2; i++) {
        bizid_batch *batch = NULL;
        assert_int_equal(
            bizid_next_batch(hosts[i]->series, &(bizid_request){.key = "k"}, 3, &batch, NULL), 0);
        assert_int_equal(bizid_batch_read(batch, ' ', texts[i], sizeof texts[i]), 3 * 20);
        bizid_batch_free(batch);
    }
    assert_string_equal(texts[0], texts[1]);
    assert_refused(first, &(bizid_request){.key = "k"}, BIZID_CONFLICT, "a count of 3");
    assert_refused(first, &(bizid_request){.key = ""}, BIZID_INVALID, "request key");
}

enum { IDS_EACH = 20000 };

typedef struct drawer {
    pthread_t thread;
    bizid_series *series;
    int64_t ids[IDS_EACH];
} drawer;

static void *draw_many(void *argument)
{
    drawer *self = argument;
    for (int i = 0; i < IDS_EACH; i++) {
        bizid_next_integer(self->series, NULL, &self->ids[i], NULL);
    }
    return NULL;
}

static void threads_and_series_share_a_worker(void **state)
{
    enum { THREADS = 8 };
    g_autoptr(host) self = host_new(*state, 0);
    bizid_series *sibling = NULL;
    const bizid_pair *alike = BIZID_PAIRS({"snowflake", "true"}, {"epoch", "1288834974657"});
    assert_int_equal(bizid_series_define(self->store, "b", NULL, alike, &sibling, NULL), BIZID_OK);
    assert_int_equal(
        bizid_series_define(self->store, "c", NULL, BIZID_PAIRS({"snowflake", "true"}), NULL, NULL),
        BIZID_CONFLICT);
    g_autofree drawer *drawers = g_new0(drawer, THREADS);
    for (int i = 0; i < THREADS; i++) {
        drawers[i].series = i % 2 ? sibling : self->series;
        assert_int_equal(pthread_create(&drawers[i].thread, NULL, draw_many, &drawers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(drawers[i].thread, NULL);
        for (int j = 0; j < IDS_EACH; j++) {
            assert_true(drawers[i].ids[j] > (j ? drawers[i].ids[j - 1] : 0));
            record(*state, drawers[i].ids[j]);
        }
    }
}

static void issuing_outlasts_the_store_until_the_lease_ends(void **state)
{
    world *all = *state;
    all->place->options.timeout_ms = 1000;
    g_autoptr(host) self = host_new(all, START_MS);
    draw(all, self, 1);
    redis_server_kill(all->place->redis);
    self->now_ms += 3000;
    assert_int_equal(draw(all, self, 1).time_ms, self->now_ms);
    self->now_ms += 3000;
    assert_refused(self, NULL, BIZID_UNAVAILABLE, "");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ids_hold_their_time_and_worker),
        TEST(clocks_that_jump_an_hour_repeat_nothing),
        TEST(a_holder_frozen_past_its_lease_repeats_nothing),
        TEST(more_hosts_than_slots_get_a_clear_error),
        TEST(a_slow_clock_moves_on_when_every_slot_is_far_ahead),
        TEST(leases_are_renewed_ahead_of_need),
        TEST(commands_in_a_row_need_only_one_slot),
        TEST(low_bits_are_spread_at_low_rates),
        TEST(batches_run_across_milliseconds),
        TEST(ids_outside_the_layout_are_refused),
        TEST(adopting_moves_past_an_id_from_the_future),
        TEST(a_request_key_gives_the_same_ids_on_any_host),
        TEST(threads_and_series_share_a_worker),
    };
    const struct CMUnitTest outages[] = {TEST(issuing_outlasts_the_store_until_the_lease_ends)};
    kind = SITE_FILE;
    int failed = cmocka_run_group_tests_name("embedded", tests, NULL, NULL);
    kind = SITE_REDIS_MEMORY;
    failed += cmocka_run_group_tests_name("redis", tests, NULL, NULL);
    return failed + cmocka_run_group_tests_name("outages", outages, NULL, NULL);
}
