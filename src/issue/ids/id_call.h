/* What calls for Snowflake ids and for UUIDs have in common. Their numbers come from the call's
 * `state`, so a request key need only remember that. */
#ifndef BZ_ISSUE_IDS_ID_CALL_H
#define BZ_ISSUE_IDS_ID_CALL_H

#include "issue/call.h"

/* A key keeps this many words of `state`. The rest are for the call alone. */
enum { BZ_REMEMBERED_WORDS = 4 };

static inline bool bz_request_is_empty(const bizid_request *request)
{
    return !request->key && !request->date && !(request->params && request->params->name);
}

/* Refuses parameters and dates. */
bizid_status bz_id_check(const bz_definition *definition, const bizid_request *request,
                         bizid_error *error);

/* Checks the request. On BIZID_OK the call must go to bz_id_finish(); until then its job may stand
 * in a list of the issuer's. */
bizid_status bz_id_begin(bz_call *call, const bizid_request *request, bizid_error *error);

/* bz_call_finish(), once the store has recorded the request key or given its earlier state. */
void bz_id_finish(bz_call *call, const bizid_error *error);

#endif
