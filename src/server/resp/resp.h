/* The Redis protocol, on one thread with a libuv loop. */
#ifndef BZ_SERVER_RESP_RESP_H
#define BZ_SERVER_RESP_RESP_H

#include "server/address.h"
#include "server/service.h"
#include "server/tls.h"

typedef struct bz_resp bz_resp;

/* The loop closes the port when the service starts to drain. */
bizid_status bz_resp_start(bz_service *service, bz_port *port, const bz_tls *tls, bz_resp **resp,
                           bizid_error *error);

/* Waits for the drain to end, and frees everything. */
void bz_resp_finish(bz_resp *resp);

#endif
