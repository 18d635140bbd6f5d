/* Request keys: the same key gives the same numbers again. */
#ifndef BZ_ISSUE_REQUEST_KEY_H
#define BZ_ISSUE_REQUEST_KEY_H

#include "issue/call.h"

/* What the store knows a key by, for g_free(). Refuses an unfit key. */
bizid_status bz_request_key_digest(const char *scope, const char *key, const char **digest,
                           bizid_error *error);

/* Gives the job of a bound call its key and note. */
bizid_status bz_request_key_attach(bz_call *call, const bizid_request *request, bizid_error *error);

/* Where the store knew the key, makes the call print what it printed then. */
bizid_status bz_request_key_replay(bz_call *call, bizid_error *error);

/* Frees what `attach` and the store put in the job. */
void bz_request_key_detach(bz_call *call);

#endif
