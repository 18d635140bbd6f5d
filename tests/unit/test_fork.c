/* Children go on with their parent's handles, and none of its numbers. */
#include "support/crowd.h"
#include "support/faults.h"
#include "support/incr.h"

#include <unistd.h>

enum { HUNG_AFTER_SECONDS = 60 };

static void a_child_uses_none_of_its_parents_block(void **state)
{
    host *self = *state;
    bizid_series *series =
        host_define(self, "s", CROWD_TEMPLATE, BIZID_PAIRS({"mode", "block"}, {"block", "1000"}));
    crowd *all = crowd_new();
    bizid_cursor *cursor = NULL;
    const bizid_number *number = NULL;
    HOST_MUST(self, bizid_cursor_open(series, CROWD_REQUEST, &cursor, &self->error));
    pid_t child = -1;
    for (int i = 0; i < 50; i++) {
        child = i == 10 ? fork() : child;
        bizid_status status = bizid_cursor_next(cursor, &number, &self->error);
        crowd_record(all, status, number, &self->error);
        status = bizid_next(series, CROWD_REQUEST, &self->number, &self->error);
        crowd_record(all, status, &self->number, &self->error);
    }
    bizid_cursor_free(cursor);
    if (child == 0) {
        bizid_close(self->store);
        _exit(0);
    }
    crowd_reap(child);
    assert_int_equal(all->faults, 0);
    assert_int_equal(all->drawn, 180);
    crowd_free(all);
}

static void a_child_does_not_wait_behind_its_parents_parked_calls(void **state)
{
    host *self = *state;
    self->place->options.timeout_ms = HUNG_AFTER_SECONDS * 1000;
    self->place->options.retries = 1000;
    host_reopen(self);
    faults_install(self);
    faults.catalog_refusals = FAULTS_FOR_EVER;
    host_reply parked = {0};
    bizid_counter_submit(self->store, "k", 1, host_on_reply, &parked);
    HOST_AWAIT(faults.catalog_refusals < FAULTS_FOR_EVER);
    pid_t child = fork();
    if (child == 0) {
        alarm(HUNG_AFTER_SECONDS);
        int64_t value = incr_by(self, "k", 1);
        bizid_close(self->store);
        _exit(value == 1 && !parked.done ? 0 : 1);
    }
    crowd_reap(child);
    faults.catalog_refusals = 0;
    HOST_AWAIT(parked.done);
    assert_int_equal(parked.first, 2);
}

static void fork_under_load(host *self, const char *mode)
{
    bizid_series *series =
        host_define(self, "s", CROWD_TEMPLATE, BIZID_PAIRS({"mode", mode}, {"block", "50"}));
    crowd *all = crowd_new();
    crowd_team *team = crowd_start(all, series, 4, UINT64_MAX);
    HOST_AWAIT(all->drawn > 2000 || all->faults);
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(HUNG_AFTER_SECONDS);
            for (int j = 0; j < 60; j++) {
                bizid_status status =
                    bizid_next(series, CROWD_REQUEST, &self->number, &self->error);
                crowd_record(all, status, &self->number, &self->error);
            }
            bizid_close(self->store);
            _exit(0);
        }
        crowd_reap(child);
    }
    all->stop = true;
    crowd_join(team);
    assert_int_equal(all->faults, 0);
    crowd_free(all);
}

static void forking_amid_ordered_calls_works(void **state)
{
    fork_under_load(*state, "ordered");
}

static void forking_amid_block_calls_works(void **state)
{
    fork_under_load(*state, "block");
}

static void a_race_for_first_use_gives_one_to_thirty_two(void **state)
{
    host *self = *state;
    crowd *all = crowd_new();
    pid_t children[32];
    for (size_t i = 0; i < G_N_ELEMENTS(children); i++) {
        children[i] = fork();
        if (children[i] == 0) {
            bizid_series *series = NULL;
            bizid_status status =
                bizid_series_get(self->store, CROWD_TEMPLATE, &series, &self->error);
            if (status == BIZID_OK) {
                status = bizid_next(series, CROWD_REQUEST, &self->number, &self->error);
            }
            crowd_record(all, status, &self->number, &self->error);
            bizid_close(self->store);
            _exit(0);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(children); i++) {
        crowd_reap(children[i]);
    }
    assert_int_equal(all->faults, 0);
    assert_int_equal(all->drawn, 32);
    assert_int_equal(all->highest, 32);
    crowd_free(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_child_uses_none_of_its_parents_block),
        HOST_TEST(a_child_does_not_wait_behind_its_parents_parked_calls),
        HOST_TEST(forking_amid_ordered_calls_works),
        HOST_TEST(forking_amid_block_calls_works),
        HOST_TEST(a_race_for_first_use_gives_one_to_thirty_two),
    };
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_MEMORY, tests);
}
