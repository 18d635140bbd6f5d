/* What calls for Snowflake ids and for UUIDs have in common. The ids are made in this process, so
 * the store is needed only to remember a request key. */
#ifndef BZ_ISSUE_IDS_ID_CALL_H
#define BZ_ISSUE_IDS_ID_CALL_H

#include "issue/call.h"

typedef struct bz_id_call {
    bz_job job; /* first, so that `done` can find the rest. Until then it links waiting calls */
    bz_call *call;
    int64_t asked_at_ms;
    char *scope; /* of its request key */
} bz_id_call;

static inline bool bz_request_is_empty(const bizid_request *request)
{
    return !request->key && !request->date && !(request->params && request->params->name);
}

/* Refuses parameters and dates. */
bizid_status bz_id_check(const bz_definition *definition, const bizid_request *request,
                         bizid_error *error);

/* Checks the request. On BIZID_OK the result must go to bz_id_call_finish(). */
bizid_status bz_id_call_new(bz_call *call, const bizid_request *request, bz_id_call **result,
                            bizid_error *error);

/* Finishes the call, once the store has recorded its ids under the request key or given the earlier
 * ones. */
void bz_id_call_finish(bz_id_call *self, const bizid_error *error);

#endif
