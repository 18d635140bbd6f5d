#ifndef BZ_SERVER_TELEMETRY_METRICS_H
#define BZ_SERVER_TELEMETRY_METRICS_H

#include "server/service.h"

/* Appends every metric in Prometheus's text format. Waits a moment at most. */
void bz_metrics_write(bz_service *service, GString *out);

#endif
