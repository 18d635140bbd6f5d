/* Watches the store from threads of its own, for /readyz and /metrics. */
#ifndef BZ_SERVER_MONITOR_H
#define BZ_SERVER_MONITOR_H

#include <bizid/bizid.h>
#include <jansson.h>

typedef struct bz_monitor bz_monitor;

/* Waits a moment for the first probe, so that a server on a healthy store is ready at once. */
bz_monitor *bz_monitor_new(bizid_store *store);
void bz_monitor_free(bz_monitor *monitor);

/* Asks the store a small question, unless the last one is still open. Never waits. */
void bz_monitor_probe(bz_monitor *monitor);

/* BIZID_OK if the store is answering and all of it can issue. Never waits. */
bizid_status bz_monitor_readiness(bz_monitor *monitor, bizid_error *error);

/* The latest bizid_status_report(), for json_decref(), or NULL if there has been none. Waits a
 * moment for a fresh one. */
json_t *bz_monitor_survey(bz_monitor *monitor);

#endif
