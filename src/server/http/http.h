/* HTTP, on one thread that runs libmicrohttpd. */
#ifndef BZ_SERVER_HTTP_HTTP_H
#define BZ_SERVER_HTTP_HTTP_H

#include "server/address.h"
#include "server/service.h"
#include "server/tls.h"

typedef struct bz_http bz_http;

/* The loop closes the port when the service starts to drain. */
bizid_status bz_http_start(bz_service *service, bz_port *port, const bz_tls *tls, bz_http **http,
                           bizid_error *error);

/* Waits for the drain to end, and frees everything. */
void bz_http_finish(bz_http *http);

#endif
