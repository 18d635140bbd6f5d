/* Eight processes of eight threads draw a million numbers from one counter. */
#include "support/crowd.h"

#include <unistd.h>

enum { PROCESSES = 8, THREADS = 8, NUMBERS = 1000000 };

static void draw_a_million(host *self, const char *mode)
{
    bizid_series *series = host_define(self, "s", CROWD_TEMPLATE, BIZID_PAIRS({"mode", mode}));
    crowd *all = crowd_new();
    all->keyed = g_str_equal(mode, "gapless");
    all->batch = all->keyed ? 125 : 0; /* each call waits for the disk */
    pid_t children[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            crowd_join(crowd_start(all, series, THREADS, NUMBERS / PROCESSES / THREADS));
            bizid_close(self->store);
            _exit(0);
        }
    }
    for (int i = 0; i < PROCESSES; i++) {
        crowd_reap(children[i]);
    }
    assert_int_equal(all->faults, 0);
    assert_int_equal(all->drawn, NUMBERS);
    if (!g_str_equal(mode, "block")) {
        assert_int_equal(all->highest, NUMBERS);
    }
    crowd_free(all);
}

static void ordered(void **state)
{
    draw_a_million(*state, "ordered");
}

static void block(void **state)
{
    draw_a_million(*state, "block");
}

static void gapless(void **state)
{
    draw_a_million(*state, "gapless");
}

int main(void)
{
    const struct CMUnitTest tests[] = {HOST_TEST(ordered), HOST_TEST(block)};
    const struct CMUnitTest ledger[] = {HOST_TEST(gapless)};
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_STOCK, tests) +
           HOST_RUN(SITE_FILE, ledger) + HOST_RUN(SITE_REDIS_DURABLE, ledger);
}
