#include "server/service.h"

#include "base/error.h"

#include <string.h>

enum { SHORT_PATIENCE_MS = 10000, LAST_WRITES_MS = 2000 };

int64_t bz_service_patience_ms(const bz_service *service, bool trusted)
{
    int64_t idle = service->options.idle_timeout_ms;
    return trusted ? idle : MIN(idle, SHORT_PATIENCE_MS);
}

int64_t bz_service_drain_ms(const bz_service *service)
{
    return (int64_t)service->options.store_timeout_ms + LAST_WRITES_MS;
}

bizid_status bz_service_readiness(bz_service *service, bizid_error *error)
{
    if (service->draining) {
        return bz_fail(error, BIZID_UNAVAILABLE, "the server is shutting down");
    }
    return bz_health_readiness(service->health, error);
}

static bizid_status find_series(const bz_service *service, bz_role role, const char *name,
                                bizid_series **series, bizid_error *error)
{
    if (role == BZ_ADMIN) {
        return bizid_series_get(service->store, name, series, error);
    }
    bizid_status status = bizid_series_find(service->store, name, series, error);
    if (status == BIZID_NOT_FOUND && strchr(name, '{') != NULL) {
        return bz_fail(error, status,
                       "%.300s is not registered, and the issuing token cannot define series; "
                       "define it with \"bizid series add\", or use it once with the admin token",
                       name);
    }
    return status;
}

void bz_service_find_and_submit(const bz_service *service, bz_role role, const char *name,
                                const bizid_request *request, uint64_t count,
                                bizid_callback *callback, void *context)
{
    bizid_series *series = NULL;
    bizid_error error;
    if (find_series(service, role, name, &series, &error) == BIZID_OK) {
        bizid_submit(series, request, count, callback, context);
    } else {
        callback(context, NULL, &error);
    }
}

bizid_status bz_service_peek(const bz_service *service, const char *name, const bz_query *query,
                             bizid_number *number, bizid_error *error)
{
    bizid_series *series = NULL;
    BZ_TRY(bizid_series_find(service->store, name, &series, error));
    return bizid_peek(series, &query->request, number, error);
}
