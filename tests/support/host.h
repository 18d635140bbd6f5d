/* One process's view of a store, through the public API. A failure fails the cmocka test. */
#ifndef TESTS_SUPPORT_HOST_H
#define TESTS_SUPPORT_HOST_H

#include "support/site.h"

#include <glib.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define HOST_ORDER "SO{shop:7}{yyyyMMdd}{seq:5}"
#define HOST_SHOP(name) (&(bizid_request){.params = BIZID_PAIRS({"shop", name})})

typedef struct host {
    site *place;
    bizid_store *store;
    bizid_error error; /* of the last call */
    bizid_number number;
    char text[4096];
    pthread_mutex_t log_lock;
    GString *log;
} host;

/* Opens the site's store with the site's options as they are now. */
host *host_open(site *place);
void host_close(host *self);

/* Opens it again, as after a change of options or a restart. */
void host_reopen(host *self);

/* cmocka's set-up and tear-down: an initialised store of the kind being run, on a site of its own,
 * at noon UTC on 2024-01-01. */
int host_set_up(void **state);
int host_tear_down(void **state);

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, host_set_up, host_tear_down)
#define HOST_RUN(kind, tests) host_run(kind, tests, G_N_ELEMENTS(tests))
int host_run(site_kind kind, const struct CMUnitTest *tests, size_t count);

/* For a call that fills in `self->error`. */
#define HOST_MUST(self, call)                                                                      \
    assert_string_equal((call) == BIZID_OK ? "ok" : (self)->error.message, "ok")
#define HOST_REFUSES(self, call, expected, words)                                                  \
    do {                                                                                           \
        assert_string_equal(bizid_status_name(call), bizid_status_name(expected));                 \
        HOST_CONTAINS((self)->error.message, words);                                               \
    } while (0)
#define HOST_CONTAINS(text, words)                                                                 \
    assert_string_equal(strstr(text, words) ? (words) : (text), words)

/* Polls a condition, for up to half a minute. */
#define HOST_AWAIT(condition)                                                                      \
    for (int polls_ = 0; !(condition); polls_++) {                                                 \
        assert_true(polls_ < 15000 && #condition);                                                 \
        g_usleep(2000);                                                                            \
    }

void host_set_time(host *self, const char *rfc3339);

/* In UTC, unless the options name a zone. */
bizid_series *host_define(host *self, const char *name, const char *template_text,
                          const bizid_pair *options);

/* The number, or numbers with spaces between them; or the name of the status. */
const char *host_next(host *self, bizid_series *series, const bizid_request *request);
const char *host_batch(host *self, bizid_series *series, const bizid_request *request,
                       uint64_t count);
const char *host_peek(host *self, bizid_series *series, const bizid_request *request);

/* One of bizid_statistics(); a flag is 0 or 1. */
int64_t host_statistic(host *self, const char *name);

/* How many times the log has these words. */
unsigned host_logged(host *self, const char *words);

/* The outcome of a submitted call, whose context this is. */
typedef struct host_reply {
    _Atomic bool done;
    bizid_status status;
    int64_t first;
    uint64_t count;
} host_reply;

void host_on_reply(void *reply, bizid_batch *batch, const bizid_error *error);

#endif
