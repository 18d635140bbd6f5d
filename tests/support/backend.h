/* Driving a store through store/store.h, as the issuers do. A failure fails the cmocka test. */
#ifndef TESTS_SUPPORT_BACKEND_H
#define TESTS_SUPPORT_BACKEND_H

#include "store/open.h"
#include "support/site.h"

#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define YEAR_2000_MS INT64_C(946684800000)

typedef struct backend {
    site *place;
    bz_store *store;
    sem_t progress;
    bz_store_memory memory;
    _Atomic bool revoked;
    bizid_error error; /* of the last call */
} backend;

/* The status of an operation whose last argument, the error, is left out. */
#define BACKEND_CALL(self, operation, ...)                                                         \
    (self)->store->ops->operation((self)->store, __VA_ARGS__, &(self)->error)
#define BACKEND_MUST(self, operation, ...)                                                         \
    assert_string_equal(                                                                           \
        BACKEND_CALL(self, operation, __VA_ARGS__) == BIZID_OK ? "ok" : (self)->error.message,     \
        "ok")

backend *backend_open(site *place);
void backend_close(backend *self);

/* cmocka's set-up and tear-down: an initialised store of `backend_kind`, on a site of its own. */
extern site_kind backend_kind;
int backend_set_up(void **state);
int backend_tear_down(void **state);
#define BACKEND_TEST(name) cmocka_unit_test_setup_teardown(name, backend_set_up, backend_tear_down)

/* A five-digit counter that never resets, in group "a1". */
bz_counter_spec backend_counter(const char *name);

/* The same, of the `day`th day from 2000, and kept for 35 days. */
bz_counter_spec backend_daily(const char *name, int day);
void backend_go_to_day(backend *self, int day);

/* Until nothing more is due. */
void backend_prune(backend *self, int64_t now_ms);

/* Passes them again while any is not ready. */
void backend_reserve_all(backend *self, bz_reservation *reservations, size_t count);

/* The same for one, whose `least` defaults to its count. */
bz_reservation backend_reserve(backend *self, bz_reservation reservation);

/* The first of `count` serials. */
uint64_t backend_take(backend *self, bz_counter_spec counter, uint64_t count);

bizid_status backend_try_one(backend *self, bz_counter_spec counter);

/* Whether the counter existed. */
bool backend_update(backend *self, bz_counter_rule *rule, bz_counter given);
bz_counter backend_get(backend *self, bz_counter_spec counter);

void backend_scan(backend *self, bz_scan scan);
unsigned backend_count(backend *self, bz_record_kind kind, const char *groups);

/* A visitor that adds "name serial details void_details;" to a GString, for a request or entry. */
bool backend_describe(void *text, const bz_record *record);

#endif
