/* How blocks are sized, fetched, kept and dropped. */
#include "issue/block/block.h"
#include "support/faults.h"

#include <string.h>

static bizid_series *prepare(host *self, const char *text, const char *size)
{
    self->place->options.retries = 0;
    host_reopen(self);
    faults_install(self);
    return host_define(self, "s", text, BIZID_PAIRS({"mode", "block"}, {"block", size}));
}

static int64_t draw(host *self, bizid_series *series, int count)
{
    int64_t serial = 0;
    for (int i = 0; i < count; i++) {
        HOST_MUST(self, bizid_next_integer(series, NULL, &serial, &self->error));
    }
    return serial;
}

/* Calls share one queue, so once this has been through the store, so have earlier fetches. */
static void await_fetches(host *self)
{
    host_reply reply = {0};
    bizid_counter_submit(self->store, "fence", 1, host_on_reply, &reply);
    HOST_AWAIT(reply.done);
}

static void blocks_grow_with_the_rate_but_not_past_a_hundredth(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "N{seq:5}", "auto");
    assert_int_equal(draw(self, series, 1), 1);
    assert_int_equal(faults.largest_count, 16);
    assert_int_equal(draw(self, series, 20000), 20001);
    assert_int_equal(faults.largest_count, 999);
}

/* A recovery's margin rests on this. */
static void a_host_holds_a_bounded_multiple_of_what_it_has_issued(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "N{seq:9}", "auto");
    host *watcher = host_open(self->place);
    bizid_series *stored = host_define(watcher, "same", "N{seq:9}", NULL);
    for (int64_t issued = 8; issued <= 4000; issued += 8) {
        assert_int_equal(draw(self, series, 8), issued);
        int64_t reserved = strtol(host_peek(watcher, stored, NULL) + 1, NULL, 10) - 1;
        assert_in_range(reserved - issued, 0, 16 + 5 * issued);
    }
    host_close(watcher);
}

static void a_restart_wastes_little(void **state)
{
    host *self = *state;
    for (int i = 0; i < 10; i++) {
        assert_int_equal(draw(self, prepare(self, "N{seq:5}", "auto"), 1), 1 + 16 * i);
    }
}

static void the_next_block_comes_early_and_lasts_through_an_outage(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "N{seq:5}", "100");
    draw(self, series, 60);
    await_fetches(self);
    faults.trips = 0;
    faults.refusals = FAULTS_FOR_EVER;
    assert_int_equal(draw(self, series, 140), 200);
    assert_string_equal(host_next(self, series, NULL), "unavailable");
    assert_in_range(faults.trips, 1, 10);
    faults.refusals = 0;
    assert_string_equal(host_next(self, series, NULL), "N00201");
}

static void a_short_grant_orders_no_refill_at_once(G_GNUC_UNUSED void **state)
{
    bz_definition definition = {.settings.block = 1000};
    bz_block block = {.definition = &definition, .size = 1000};
    bizid_options options = bizid_default_options();
    bz_block_add_serials(&block, 1, 100);
    assert_int_equal(bz_block_plan_refill(&block, &options).count, 0);
    block.ranges[0].next += 50;
    assert_int_equal(bz_block_plan_refill(&block, &options).count, 1000);
}

static void a_batch_may_span_three_blocks(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "{seq}", "4");
    bizid_series *rival = host_define(self, "rival", "{seq}", NULL);
    draw(self, series, 1);
    assert_int_equal(draw(self, rival, 1), 5);
    draw(self, series, 2);
    assert_int_equal(draw(self, rival, 1), 10);
    assert_string_equal(host_batch(self, series, NULL, 7), "4 6 7 8 9 11 12");
    assert_string_equal(host_next(self, series, NULL), "13");
}

static void the_last_partial_block_is_used(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "N{seq:2}", "40");
    assert_int_equal(draw(self, series, 99), 99);
    assert_string_equal(host_next(self, series, NULL), "exhausted");
}

static void revoked_blocks_are_dropped_by_cursors_too(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "N{seq:5}", "1000");
    bizid_cursor *cursor = NULL;
    int64_t serial = 0;
    HOST_MUST(self, bizid_cursor_open(series, NULL, &cursor, &self->error));
    for (int i = 0; i < 10; i++) {
        HOST_MUST(self, bizid_cursor_next_integer(cursor, &serial, &self->error));
    }
    faults_revoke();
    assert_int_equal(draw(self, series, 1), 1001);
    HOST_MUST(self, bizid_cursor_next_integer(cursor, &serial, &self->error));
    assert_int_equal(serial, 1002);
    bizid_cursor_free(cursor);
}

static void a_block_that_is_revoked_on_its_way_is_dropped(void **state)
{
    bizid_series *series = prepare(*state, "N{seq:5}", "100");
    host_reply reply = {0};
    faults.frozen = true;
    bizid_submit(series, NULL, 1, host_on_reply, &reply);
    HOST_AWAIT(faults.trips == 1);
    faults_revoke();
    faults.frozen = false;
    HOST_AWAIT(reply.done);
    assert_int_equal(reply.first, 101);
}

static void trying_never_waits(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "N{seq:5}", "100");
    faults.frozen = true;
    assert_int_equal(bizid_try_next(series, NULL, &self->number, &self->error), BIZID_NOT_READY);
    assert_int_equal(bizid_try_next(series, HOST_SHOP("A"), &self->number, NULL), BIZID_INVALID);
    faults.frozen = false;
    HOST_AWAIT(bizid_try_next(series, NULL, &self->number, NULL) == BIZID_OK);
    assert_string_equal(self->number.text, "N00001");
    bizid_series *ordered = host_define(self, "o", "O{seq:5}", NULL);
    assert_int_equal(bizid_try_next(ordered, NULL, &self->number, NULL), BIZID_NOT_READY);
}

static void batches_grow_a_new_counters_block(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "s", "B{seq:12}", BIZID_PAIRS({"mode", "block"}));
    for (int i = 0; i < 2000; i++) {
        bizid_batch *batch = NULL;
        HOST_MUST(self, bizid_next_batch(series, NULL, 100, &batch, &self->error));
        bizid_batch_free(batch);
    }
    assert_in_range(host_statistic(self, "round_trips"), 1, 20);
}

static void runs_are_read_to_the_last_number_in_hand(void **state)
{
    host *self = *state;
    bizid_series *series = prepare(self, "{seq}", "20");
    char buffer[BIZID_NUMBER_MAX + 1];
    assert_int_equal(bizid_try_read(series, NULL, 3, ' ', buffer, sizeof buffer), 0);
    draw(self, series, 1);
    faults.refusals = FAULTS_FOR_EVER;
    g_autoptr(GString) read = g_string_new(NULL);
    for (size_t size = 1; size > 0;) {
        size = bizid_try_read(series, NULL, 3, ' ', buffer, sizeof buffer);
        assert_true(read->len > 0 || size == strlen("2 3 4 "));
        g_string_append_len(read, buffer, (gssize)size);
    }
    assert_string_equal(read->str, "2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 ");
}

static void the_cache_is_bounded(void **state)
{
    host *self = *state;
    self->place->options.cached_counters = 32;
    bizid_series *series = prepare(self, "{shop}-{seq:5}", "auto");
    int64_t last[200] = {0};
    for (int i = 0; i < 600; i++) {
        g_autofree char *shop = g_strdup_printf("%d", i % 200);
        HOST_MUST(self, bizid_next(series, HOST_SHOP(shop), &self->number, &self->error));
        assert_true(self->number.serial > last[i % 200]);
        last[i % 200] = self->number.serial;
        assert_in_range(host_statistic(self, "cached_counters"), 1, 32);
    }
}

static void blocks_of_a_finished_period_are_swept_away(void **state)
{
    host *self = *state;
    self->place->options.cached_counters = 4;
    draw(self, prepare(self, "N{yyyyMMdd}{seq:5}", "auto"), 1);
    assert_int_equal(host_statistic(self, "cached_counters"), 1);
    host_set_time(self, "2024-01-02T00:00:00Z");
    HOST_AWAIT(host_statistic(self, "cached_counters") == 0);
}

static unsigned count_threads(void)
{
    g_autoptr(GDir) tasks = g_dir_open("/proc/self/task", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(tasks)) {
        count++;
    }
    return count;
}

static void a_one_shot_process_reserves_what_it_uses_with_no_thread(void **state)
{
    host *self = *state;
    self->place->options.one_shot = true;
    unsigned threads = count_threads();
    for (int64_t i = 1; i <= 3; i++) {
        assert_int_equal(draw(self, prepare(self, "N{seq:5}", "100"), 2), 2 * i);
        assert_true(count_threads() <= threads);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(blocks_grow_with_the_rate_but_not_past_a_hundredth),
        HOST_TEST(a_host_holds_a_bounded_multiple_of_what_it_has_issued),
        HOST_TEST(a_short_grant_orders_no_refill_at_once),
        HOST_TEST(a_restart_wastes_little),
        HOST_TEST(the_next_block_comes_early_and_lasts_through_an_outage),
        HOST_TEST(a_batch_may_span_three_blocks),
        HOST_TEST(the_last_partial_block_is_used),
        HOST_TEST(revoked_blocks_are_dropped_by_cursors_too),
        HOST_TEST(a_block_that_is_revoked_on_its_way_is_dropped),
        HOST_TEST(trying_never_waits),
        HOST_TEST(batches_grow_a_new_counters_block),
        HOST_TEST(runs_are_read_to_the_last_number_in_hand),
        HOST_TEST(the_cache_is_bounded),
        HOST_TEST(blocks_of_a_finished_period_are_swept_away),
        HOST_TEST(a_one_shot_process_reserves_what_it_uses_with_no_thread),
    };
    return HOST_RUN(SITE_FILE, tests);
}
