/* INCR keys that are a series' counters, and how they come to be. Each move takes three seconds. */
#include "client/runtime.h"
#include "issue/incr_key.h"
#include "support/faults.h"
#include "support/incr.h"
#include "support/operator.h"

#define DAILY "D{yyyyMMdd}{seq:3}"
#define TODAY "d:20240101"
#define MATCHING(pattern) BIZID_PAIRS({"incr-match", pattern}, {"timezone", "UTC"})

static bizid_status define(host *self, const char *text, const bizid_pair *options)
{
    return bizid_series_define(self->store, "d", text, options, NULL, &self->error);
}

/* Leaves the catalog as a command does that is killed before the move. */
static void define_without_moving(host *self)
{
    host *scratch = other_host(SITE_FILE);
    host_define(scratch, "d", DAILY, NULL);
    const bz_definition *model = NULL;
    assert_int_equal(bz_catalog_find(scratch->store->catalog, "d", &model, NULL), BIZID_OK);
    g_autoptr(bz_definition) definition = NULL;
    HOST_MUST(self, bz_definition_new("d", DAILY, MATCHING("d:*"), (uint8_t[BZ_SECRET_SIZE]){0},
                                      &definition, &self->error));
    definition->groups = g_strdup(model->groups);
    append_to_catalog(self, bz_definition_entry(definition));
    other_host_free(scratch);
}

/* With no maintenance, a host reads the catalog only when a call makes it. */
static void reopen_as_one_shot(host *self)
{
    self->place->options.one_shot = true;
    host_reopen(self);
}

static void a_matching_key_is_the_counter_for_good(void **state)
{
    host *self = *state;
    assert_int_equal(incr_by(self, TODAY, 417), 417);
    assert_int_equal(incr_by(self, "other", 5), 5);
    bizid_series *series = host_define(self, "d", DAILY, MATCHING("d:*"));
    assert_string_equal(host_next(self, series, NULL), "D20240101418");
    assert_int_equal(incr_by(self, TODAY, 1), 419);
    assert_string_equal(incr_list(self, NULL), "other=5");

    assert_false(incr_raise(self, TODAY, 500, true));
    assert_false(incr_raise(self, TODAY, 998, false));
    assert_true(incr_raise(self, "d:20240102", 7, true));
    assert_string_equal(host_next(self, series, ON_DATE("2024-01-02")), "D20240102008");
    HOST_REFUSES(self, bizid_counter_raise(self->store, TODAY, 1000, false, NULL, &self->error),
                 BIZID_INVALID, "ends at 999");
    assert_int_equal(incr_by(self, TODAY, 2), -BIZID_EXHAUSTED);
    HOST_CONTAINS(self->error.message, "widen it with");
    assert_int_equal(incr_by(self, "d:soon", 1), -BIZID_INVALID);
    HOST_CONTAINS(self->error.message, "key \"d:soon\" ends neither");

    int64_t value = 0;
    int64_t expiry = -1;
    HOST_MUST(self, bizid_counter_expire(self->store, TODAY, 1, &self->error));
    HOST_MUST(self, bizid_counter_get(self->store, TODAY, &value, &expiry, &self->error));
    assert_true(value == 998 && expiry == 0);
    assert_int_equal(bizid_counter_expire(self->store, "d:20240103", 1, NULL), BIZID_NOT_FOUND);
    HOST_MUST(self, bizid_status_report(self->store, "d", 0, new_report(), &self->error));
    assert_string_equal(reported("series.0.counters.0.last"), "D20240101998");
    assert_string_equal(reported("series.0.counters.0.open"), "true");

    HOST_MUST(self, bizid_series_set(self->store, "d", "D{yyyyMMdd}{seq:4}", MATCHING("e:*"),
                                     &self->error));
    assert_int_equal(incr_by(self, TODAY, 2), 1000);
    assert_int_equal(incr_by(self, "e:20240101", 1), 1001);
    HOST_MUST(self, bizid_series_remove(self->store, "d", &self->error));
    host_define(self, "d", "X{yyyyMMdd}{seq:3}", MATCHING("*:2*"));
    host_reopen(self);
    assert_int_equal(incr_by(self, TODAY, 1), 1002);
    assert_int_equal(incr_by(self, "x:20240101", 1), 1);
}

static void a_pattern_is_refused_where_keys_cannot_be_counters(void **state)
{
    host *self = *state;
    const bizid_pair any = {"incr-match", "*"};
    HOST_REFUSES(self, define(self, DAILY, BIZID_PAIRS(any, {"mode", "gapless"})), BIZID_INVALID,
                 "is gapless");
    HOST_REFUSES(self, define(self, "D{seq:6:scramble}", BIZID_PAIRS(any)), BIZID_INVALID,
                 "scrambles");
    HOST_REFUSES(self, define(self, DAILY, BIZID_PAIRS(any, {"per", "t"})), BIZID_INVALID, "--per");
    HOST_REFUSES(self, define(self, "D{MMdd}{seq}", BIZID_PAIRS(any, {"allow-repeats", "true"})),
                 BIZID_INVALID, "tell its period");
    HOST_REFUSES(self, define(self, NULL, BIZID_PAIRS(any, {"snowflake", "true"})), BIZID_INVALID,
                 "incr-match does not apply");
    HOST_REFUSES(self, define(self, NULL, BIZID_PAIRS(any, {"uuid7", "true"})), BIZID_INVALID,
                 "incr-match does not apply");

    incr_by(self, "d:soon", 1);
    incr_by(self, TODAY, 1000);
    HOST_REFUSES(self, define(self, DAILY, MATCHING("d:s*")), BIZID_INVALID, "key \"d:soon\"");
    HOST_REFUSES(self, define(self, DAILY, MATCHING("d:2*")), BIZID_INVALID,
                 "key \"" TODAY "\" holds 1000");
    assert_string_equal(next_of(self, "d", NULL), "not-found");
    assert_int_equal(incr_by(self, TODAY, 1), 1001);
}

static void finding_the_series_finishes_a_move(void **state)
{
    host *self = *state;
    incr_by(self, TODAY, 417);
    define_without_moving(self);
    HOST_MUST(self, bizid_series_list(self->store, new_report(), &self->error));
    assert_null(bizid_series_cached(self->store, "d"));
    assert_string_equal(next_of(self, "d", NULL), "D20240101418");
    assert_non_null(bizid_series_cached(self->store, "d"));
}

static void reading_a_key_finishes_a_move(void **state)
{
    host *self = *state;
    incr_by(self, TODAY, 417);
    define_without_moving(self);
    host_reopen(self);
    int64_t value = 0;
    HOST_MUST(self, bizid_counter_get(self->store, TODAY, &value, NULL, &self->error));
    assert_int_equal(value, 417);
    assert_non_null(bizid_series_cached(self->store, "d"));
}

static void parked_calls_finish_a_move_in_order_before_closing(void **state)
{
    host *self = *state;
    incr_by(self, TODAY, 417);
    define_without_moving(self);
    reopen_as_one_shot(self);
    host_reply replies[50] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(replies); i++) {
        bizid_counter_submit(self->store, TODAY, 1, host_on_reply, &replies[i]);
    }
    host_reopen(self);
    for (size_t i = 0; i < G_N_ELEMENTS(replies); i++) {
        assert_true(replies[i].done);
        assert_int_equal(replies[i].first, 418 + i);
    }
}

static void a_result_from_before_a_move_is_not_released(void **state)
{
    host *self = *state;
    self->place->options.timeout_ms = 60000;
    reopen_as_one_shot(self);
    faults_install(self);
    incr_by(self, TODAY, 417);
    faults.frozen = true;
    int trips = faults.trips;
    host_reply late = {0};
    bizid_counter_submit(self->store, TODAY, 1, host_on_reply, &late);
    HOST_AWAIT(faults.trips > trips);

    host *other = host_open(self->place);
    host_define(other, "d", DAILY, MATCHING("d:*"));
    assert_int_equal(incr_by(other, TODAY, 1), 418);
    host_close(other);
    faults.frozen = false;
    HOST_AWAIT(late.done);
    assert_int_equal(late.first, 419);
}

static void nothing_moves_while_a_shard_is_lost(void **state)
{
    host *self = *state;
    if (!self->place->redis) {
        skip();
    }
    incr_by(self, TODAY, 417);
    define_without_moving(self);
    g_autofree char *deleted = redis_server_command(
        self->place->redis, "EVAL %s 0",
        "for _, key in ipairs(redis.call('KEYS', '*')) do "
        "if redis.pcall('HEXISTS', key, 'c=" TODAY "') == 1 then return redis.call('DEL', key) end "
        "end");
    assert_string_equal(deleted, "1");
    assert_string_equal(next_of(self, "d", NULL), "stopped");
    HOST_CONTAINS(self->error.message, "no INCR key can be moved");
}

static void only_plain_keys_need_the_catalog(void **state)
{
    host *self = *state;
    self->place->options.retries = 0;
    reopen_as_one_shot(self);
    faults_install(self);
    host_define(self, "d", DAILY, MATCHING("d:*"));
    faults.catalog_refusals = FAULTS_FOR_EVER;
    faults_revoke();
    assert_int_equal(incr_by(self, "k", 1), -BIZID_UNAVAILABLE);
    assert_int_equal(incr_by(self, TODAY, 1), 1);
    faults.catalog_refusals = 0;
    assert_int_equal(incr_by(self, "k", 1), 1);
}

static void a_floor_under_lost_keys_moves_with_them(void **state)
{
    host *self = *state;
    incr_by(self, "d:20231231", 5);
    bz_record record = {BZ_RECORD_GROUP, .group = bz_group_named(BZ_INCR_GROUP)};
    record.group.floor = 300;
    record.group.floor_set_at_ms = NOON_MS;
    bz_store *backend = self->store->runtime->backend;
    HOST_MUST(self, backend->ops->add_records(backend, &record, 1, &self->error));
    host_define(self, "d", DAILY, MATCHING("d:*"));
    assert_int_equal(incr_by(self, "d:20231231", 1), 6);
    assert_int_equal(incr_by(self, TODAY, 1), 300);
    assert_int_equal(incr_by(self, "d:20240102", 1), 300);
    assert_int_equal(incr_by(self, "d:20240103", 1), 1);
    HOST_REFUSES(
        self,
        bizid_series_define(self->store, "t", "T{seq:2}", MATCHING("t:*"), NULL, &self->error),
        BIZID_INVALID, "may have reached 299");
}

static void a_stop_is_for_plain_keys_alone(void **state)
{
    host *self = *state;
    reopen_as_one_shot(self);
    faults_install(self);
    host_define(self, "d", DAILY, MATCHING("d:*"));
    incr_by(self, "k", 5);
    append_to_catalog(self, bz_property_entry(BZ_INCR_STOPPED, 1));
    faults_revoke();
    assert_int_equal(incr_by(self, "k", 1), -BIZID_STOPPED);
    HOST_CONTAINS(self->error.message, "--incr-values FILE");
    assert_int_equal(bizid_counter_get(self->store, "k", NULL, NULL, NULL), BIZID_STOPPED);
    assert_int_equal(bizid_counter_raise(self->store, "k", 9, false, NULL, NULL), BIZID_STOPPED);
    assert_int_equal(bizid_counter_expire(self->store, "k", 9, NULL), BIZID_STOPPED);
    HOST_REFUSES(self, bizid_series_set(self->store, "d", NULL, MATCHING("e:*"), &self->error),
                 BIZID_STOPPED, "--skip INCR=N");
    assert_int_equal(incr_by(self, TODAY, 1), 1);
    assert_string_equal(incr_list(self, NULL), "k=5");
    HOST_MUST(self, bizid_status_report(self->store, NULL, 0, new_report(), &self->error));
    assert_string_equal(reported("incr_keys.state"), "stopped");

    append_to_catalog(self, bz_property_entry(BZ_INCR_STOPPED, 0));
    assert_int_equal(incr_by(self, "k", 1), 6);
}

static void keys_alone_earn_tomorrows_head_start(void **state)
{
    host *self = *state;
    if (!self->place->redis) {
        skip();
    }
    host_define(self, "d", DAILY, MATCHING("d:*"));
    host_reopen(self);
    faults_install(self);
    host_set_time(self, "2024-01-01T23:50:00Z");
    assert_int_equal(incr_by(self, TODAY, 1), 1);
    HOST_AWAIT(faults.head_start_period != 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_matching_key_is_the_counter_for_good),
        HOST_TEST(a_pattern_is_refused_where_keys_cannot_be_counters),
        HOST_TEST(finding_the_series_finishes_a_move),
        HOST_TEST(reading_a_key_finishes_a_move),
        HOST_TEST(parked_calls_finish_a_move_in_order_before_closing),
        HOST_TEST(a_result_from_before_a_move_is_not_released),
        HOST_TEST(nothing_moves_while_a_shard_is_lost),
        HOST_TEST(only_plain_keys_need_the_catalog),
        HOST_TEST(a_floor_under_lost_keys_moves_with_them),
        HOST_TEST(a_stop_is_for_plain_keys_alone),
        HOST_TEST(keys_alone_earn_tomorrows_head_start),
    };
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_DURABLE, tests);
}
