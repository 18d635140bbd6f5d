/* Request keys: the same key gives the same numbers again. */
#ifndef BZ_ISSUE_REQUEST_KEY_H
#define BZ_ISSUE_REQUEST_KEY_H

#include "catalog/counter.h"

/* What the store knows a key by, for g_free(). Refuses an unfit key. */
bizid_status bz_request_key_digest(const char *scope, const char *key, const char **digest,
                                   bizid_error *error);

/* Gives a reservation the request's key, and the details to keep with it. */
bizid_status bz_request_key_attach(bz_reservation *reservation, const bz_bound_request *bound,
                                   const bizid_request *request, int64_t now_ms,
                                   bizid_error *error);

/* Where the store knew the key, binds the request as it was bound then. */
bizid_status bz_request_key_replay(const bz_reservation *reservation, bz_bound_request *bound,
                                   bizid_error *error);

/* Frees what `attach` and the store put in the reservation. */
void bz_request_key_detach(bz_reservation *reservation);

#endif
