/* What a request must pass before it is served. */
#ifndef BZ_SERVER_HTTP_GUARD_H
#define BZ_SERVER_HTTP_GUARD_H

#include "server/http/exchange.h"

/* Finds the route and the role from the headers, or puts a refusal in place. Returns false if the
 * body must not even be read, so that the connection has to close. */
bool bz_guard_admit(bz_exchange *exchange, const char *method, const char *path);

/* Keeps part of the body, unless the request has been refused or it is too much. */
void bz_guard_take_body(bz_exchange *exchange, const char *bytes, size_t size);

#endif
