/* What the two protocols share. */
#ifndef BZ_SERVER_SERVICE_H
#define BZ_SERVER_SERVICE_H

#include "server/access.h"
#include "server/options.h"
#include "server/pool.h"
#include "server/query.h"
#include "server/telemetry/health.h"
#include "server/telemetry/meter.h"

enum { BZ_HTTP, BZ_RESP, BZ_PROTOCOLS };

typedef struct bz_service {
    bizid_store *store;
    bz_server_options options;
    bz_access access;
    bz_pool *pool;
    bz_health *health;
    atomic_bool draining;
    bz_meter meters[BZ_PROTOCOLS];
} bz_service;

/* How long a connection may go without finishing a request. One that has shown no token, or has
 * stopped reading, is not `trusted` to stay for long. */
int64_t bz_service_patience_ms(const bz_service *service, bool trusted);

/* How long requests get to finish after SIGTERM. */
int64_t bz_service_drain_ms(const bz_service *service);

/* Never waits. */
bizid_status bz_service_readiness(bz_service *service, bizid_error *error);

/* bizid_submit() for a series that is not cached yet, so it may wait. Only an administrator's
 * bare template is registered. */
void bz_service_find_and_submit(const bz_service *service, bz_role role, const char *name,
                                const bizid_request *request, uint64_t count,
                                bizid_callback *callback, void *context);

/* May wait. */
bizid_status bz_service_peek(const bz_service *service, const char *name, const bz_query *query,
                             bizid_number *number, bizid_error *error);

#endif
