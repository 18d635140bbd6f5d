/* The life of a request, as libmicrohttpd's callbacks. */
#ifndef BZ_SERVER_HTTP_REQUEST_H
#define BZ_SERVER_HTTP_REQUEST_H

#include "server/http/exchange.h"

size_t bz_request_unescape(void *context, struct MHD_Connection *connection, char *text);

enum MHD_Result bz_request_advance(void *context, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *body, size_t *body_size, void **state);

void bz_request_end(void *context, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason);

#endif
