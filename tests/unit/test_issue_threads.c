/* Many threads on one store. */
#include "support/crowd.h"
#include "support/faults.h"

enum { THREADS = 16 };

static void draw_together(host *self, const char *mode, bool keyed, uint64_t each)
{
    bizid_series *series = host_define(self, "s", CROWD_TEMPLATE, BIZID_PAIRS({"mode", mode}));
    crowd *all = crowd_new();
    all->keyed = keyed;
    crowd_join(crowd_start(all, series, THREADS, each));
    assert_int_equal(all->faults, 0);
    assert_int_equal(all->drawn, THREADS * each);
    if (!g_str_equal(mode, "block")) {
        assert_int_equal(all->highest, all->drawn);
    }
    crowd_free(all);
}

static void ordered_numbers_have_no_gaps(void **state)
{
    draw_together(*state, "ordered", false, 500);
}

static void gapless_numbers_have_no_gaps(void **state)
{
    draw_together(*state, "gapless", true, 50);
}

static void blocks_never_repeat(void **state)
{
    draw_together(*state, "block", false, 5000);
}

static void changes_and_revocations_under_load_repeat_nothing(void **state)
{
    host *self = *state;
    faults_install(self);
    bizid_series *series = host_define(self, "s", CROWD_TEMPLATE, BIZID_PAIRS({"mode", "block"}));
    crowd *all = crowd_new();
    /* A call made under one definition may be served after the first block of the next. */
    all->may_fall = true;
    crowd_team *team = crowd_start(all, series, 8, UINT64_MAX);
    for (int i = 0; i < 12; i++) {
        uint64_t before = all->drawn;
        HOST_AWAIT(all->drawn > before + 100 || all->faults);
        faults_revoke();
        const bizid_pair *options =
            BIZID_PAIRS({"mode", i % 3 ? "block" : "ordered"}, {"block", i % 2 ? "7" : "auto"});
        HOST_MUST(self, bizid_series_set(self->store, "s", NULL, options, &self->error));
    }
    all->stop = true;
    crowd_join(team);
    assert_int_equal(all->faults, 0);
    crowd_free(all);
}

static void *define_some(void *store)
{
    bool defined = true;
    bizid_error error;
    for (int i = 0; i < 10 && defined; i++) {
        g_autofree char *name = g_strdup_printf("s%d", i);
        g_autofree char *text = g_strdup_printf("S%d-{seq:4}", i);
        defined = bizid_series_define(store, name, text, NULL, NULL, &error) == BIZID_OK;
    }
    if (!defined) {
        print_error("%s\n", error.message);
    }
    return defined ? store : NULL;
}

static void hosts_may_define_the_same_series_at_once(void **state)
{
    host *hosts[] = {*state, host_open(((host *)*state)->place)};
    pthread_t threads[6];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        pthread_create(&threads[i], NULL, define_some, hosts[i % 2]->store);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        void *succeeded = NULL;
        pthread_join(threads[i], &succeeded);
        assert_non_null(succeeded);
    }
    host_close(hosts[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(ordered_numbers_have_no_gaps),
        HOST_TEST(gapless_numbers_have_no_gaps),
        HOST_TEST(blocks_never_repeat),
        HOST_TEST(changes_and_revocations_under_load_repeat_nothing),
        HOST_TEST(hosts_may_define_the_same_series_at_once),
    };
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_DURABLE, tests);
}
