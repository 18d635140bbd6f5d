/* What tests of managing a store add to a host: series by name, and reports. */
#ifndef TESTS_SUPPORT_OPERATOR_H
#define TESTS_SUPPORT_OPERATOR_H

#include "support/host.h"

#define NOON_MS INT64_C(1704110400000) /* where a host's clock begins */
#define WITH_KEY(text) (&(bizid_request){.key = (text)})
#define ON_DATE(text) (&(bizid_request){.date = (text)})
#define RUN_ON_BOTH_STORES(tests)                                                                  \
    (HOST_RUN(SITE_FILE, tests) || HOST_RUN(SITE_REDIS_DURABLE, tests))

/* A further host, on a site of its own whose store is not initialised. */
host *other_host(site_kind kind);
void other_host_free(host *self);

bizid_series *series_named(host *self, const char *name);

/* As host_next(), where finding the series may fail too. */
const char *next_of(host *self, const char *series, const bizid_request *request);
void draw_from(host *self, const char *series, const bizid_request *request, uint64_t count);

/* Where a call is to put its report, in place of the last one. */
char **new_report(void);
const char *last_report(void);

/* Part of the last report, such as "series.0.name": a string as it is, and all else as JSON. */
const char *reported(const char *path);

/* A bizid_line_reader, whose context points at a string and is moved along it. */
const char *read_line_of(void *rest, size_t *length);

#endif
