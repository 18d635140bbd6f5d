/* Busy cursors on the system's clock. */
#include "support/crowd.h"

#include <sys/wait.h>
#include <unistd.h>

enum { BUSY = 200000, BLOCK = 1000000, DAY = 86400 };

static _Atomic time_t days_ahead;

/* The library's own calls come here.  */
time_t time(time_t *timer)
{
    g_assert_null(timer);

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

static void a_busy_cursor_follows_the_date_at_once(void **state)
{
    host *self = *state;
    bizid_cursor *cursor = open_cursor(self, "{yyyyMMdd}{seq:12}", "1");
    for (int i = 0; i < BUSY; i++) {
        next(self, cursor);
    }
    g_autofree char *date = g_strndup(next(self, cursor)->text, strlen("20240101"));
    days_ahead += 2;
    assert_false(g_str_has_prefix(next(self, cursor)->text, date));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(every_number_is_printed_in_full),
        HOST_TEST(a_busy_cursor_follows_the_date_at_once),
        HOST_TEST(a_child_leaves_a_busy_cursors_chunk_to_its_parent),

    };
    return HOST_RUN(SITE_FILE, tests);
}
