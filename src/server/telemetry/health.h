/* Watches the store from threads of its own, for /readyz and /metrics. */
#ifndef BZ_SERVER_TELEMETRY_HEALTH_H
#define BZ_SERVER_TELEMETRY_HEALTH_H

#include <bizid/bizid.h>
#include <jansson.h>

typedef struct bz_health bz_health;

/* Waits a moment for the first probe, so that a server on a healthy store is ready at once. */
bz_health *bz_health_new(bizid_store *store);
void bz_health_free(bz_health *health);

/* Asks the store a small question, unless the last one is still open. Never waits. */
void bz_health_probe(bz_health *health);

/* BIZID_OK if the store is answering and all of it can issue. Never waits. */
bizid_status bz_health_readiness(bz_health *health, bizid_error *error);

/* The latest bizid_status_report(), for json_decref(), or NULL if there has been none. Waits a
 * moment for a fresh one. */
json_t *bz_health_status_report(bz_health *health);

#endif
