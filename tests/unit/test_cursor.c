/* Busy cursors on the system's clock, which leave it to the kernel to say when a second ends. */
#include "issue/block/alarm.h"
#include "support/crowd.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUSY = 200000, BLOCK = 1000000, DAY = 86400 };

static _Atomic time_t days_ahead;
static _Thread_local unsigned readings;

/* The library's own calls come here. The kernel knows nothing of `days_ahead`. */
time_t time(time_t *timer)
{
    g_assert_null(timer);
    readings++;
    return g_get_real_time() / G_USEC_PER_SEC + days_ahead * DAY;
}

static bizid_cursor *open_cursor(host *self, const char *template_text, const char *start)
{
    days_ahead = 0;
    self->place->options.clock = NULL;
    host_reopen(self);
    bizid_series *series =
        host_define(self, "s", template_text,
                    BIZID_PAIRS({"mode", "block"}, {"block", "1000000"}, {"start", start}));
    bizid_cursor *cursor = NULL;
    HOST_MUST(self, bizid_cursor_open(series, NULL, &cursor, &self->error));
    return cursor;
}

static const bizid_number *next(host *self, bizid_cursor *cursor)
{
    const bizid_number *number = NULL;
    HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
    return number;
}

static void every_number_is_printed_in_full(void **state)
{
    host *self = *state;
    bizid_cursor *cursor = open_cursor(self, "A{seq}-Z", "0");
    for (int i = 0; i < BUSY; i++) {
        int64_t serial = 0;
        if (i % 97 == 3) {
            HOST_MUST(self, bizid_cursor_next_integer(cursor, &serial, &self->error));
            assert_int_equal(serial, i);
        } else {
            g_snprintf(self->text, sizeof self->text, "A%d-Z", i);
            assert_string_equal(next(self, cursor)->text, self->text);
        }
    }
    bizid_cursor_free(cursor);
}

/* With so few calls that its chunk never runs out. */
static bool follows_the_date(host *self, bizid_cursor *cursor)
{
    for (int i = 0; i < BUSY; i++) {
        next(self, cursor);
    }
    readings = 0;
    for (int i = 0; i < 1000; i++) {
        next(self, cursor);
    }
    g_autofree char *date = g_strndup(next(self, cursor)->text, strlen("20240101"));
    bool spared = readings < 100;
    days_ahead += 2;
    for (int i = 0; i < 300; i++) {
        if (!g_str_has_prefix(next(self, cursor)->text, date)) {
            return spared;
        }
        g_usleep(10000);
    }
    return false;
}

static void a_busy_cursor_spares_the_clock_and_follows_the_date(void **state)
{
    host *self = *state;
    bizid_cursor *cursor = open_cursor(self, "{yyyyMMdd}{seq:12}", "1");
    assert_true(follows_the_date(self, cursor));
    bizid_cursor_free(cursor);
}

static void a_child_leaves_a_busy_cursors_chunk_to_its_parent(void **state)
{
    host *self = *state;
    bizid_cursor *cursor = open_cursor(self, "{yyyyMMdd}{seq:12}", "1");
    for (int i = 0; i < BUSY; i++) {
        next(self, cursor);
    }
    g_autofree char *date = g_strndup(next(self, cursor)->text, strlen("20240101"));
    pid_t child = fork();
    if (child == 0) {
        const bizid_number *own = NULL;
        bool drew = bizid_cursor_next(cursor, &own, NULL) == BIZID_OK;
        bool beyond = drew && (own->serial > BLOCK || !g_str_has_prefix(own->text, date));
        _exit(beyond ? 0 : 1);
    }
    crowd_reap(child);
    bizid_cursor_free(cursor);
}

/* Whatever it was doing, the child's first look after a thaw finds that the bell has rung. */
static void a_bell_rings_in_a_frozen_child(void **state)
{
    (void)state;
    bz_bell parents;
    HOST_AWAIT(bz_alarm_second(&parents) > 0);
    pid_t child = fork();
    if (child == 0) {
        /* Some kernels do not pass the parent's bell on, and the child's own could take its place.
         */
        size_t page = (size_t)getpagesize();
        (void)mmap((char *)parents.word - (uintptr_t)parents.word % page, page, PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        bz_bell own = {0};
        bool set = false;
        for (int tries = 0; !set && tries < 3; tries++) { /* a second may end during one */
            set = bz_alarm_second(&own) > 0;
        }
        (void)raise(SIGSTOP);
        _exit(set && own.word != parents.word && !bz_bell_is_silent(&own) ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &(int){0}, WUNTRACED), child);
    int64_t frozen_in = g_get_real_time() / G_USEC_PER_SEC;
    HOST_AWAIT(bz_alarm_second(&parents) > frozen_in + 1);
    kill(child, SIGCONT);
    crowd_reap(child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(every_number_is_printed_in_full),
        HOST_TEST(a_busy_cursor_spares_the_clock_and_follows_the_date),
        HOST_TEST(a_child_leaves_a_busy_cursors_chunk_to_its_parent),
        HOST_TEST(a_bell_rings_in_a_frozen_child),
    };
    return HOST_RUN(SITE_FILE, tests);
}
