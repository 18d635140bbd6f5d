/* From a definition and a request to the counter that a store is asked for. */
#ifndef BZ_ISSUE_COUNTER_H
#define BZ_ISSUE_COUNTER_H

#include "issue/definition.h"

/* The wall clock of the definition's zone at that second. */
bizid_status bz_definition_minute(const bz_definition *definition, int64_t seconds,
                                  bz_minute *minute, bizid_error *error);

/* Binds the request's parameters and date, or `now_seconds` if it has none. */
bizid_status bz_request_bind(const bz_definition *definition, const bizid_request *request,
                             int64_t now_seconds, bz_minute *minute, bz_frame *frame,
                             bizid_error *error);

/* `frame` was bound at `minute`. The result borrows from `definition` and `frame`. */
bz_counter bz_counter_of(const bz_definition *definition, const bz_frame *frame, bz_minute minute);

/* The counter that stands for a daily series' whole family in a head start. */
bizid_status bz_head_start(const bz_definition *definition, bz_store *backend, bz_minute minute,
                           bizid_error *error);

#endif
