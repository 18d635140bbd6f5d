/* From a definition and a request to the counter that a store is asked for. */
#ifndef BZ_CATALOG_COUNTER_H
#define BZ_CATALOG_COUNTER_H

#include "catalog/definition.h"

/* The wall clock of the definition's zone at that second. */
bizid_status bz_definition_minute(const bz_definition *definition, int64_t seconds,
                                  bz_minute *minute, bizid_error *error);

/* The first second after `now` at which the date that it prints or counts by changes. */
int64_t bz_text_holds_until(const bz_definition *definition, int64_t now);

/* A request with its date worked out: which counter it reaches, and how its numbers print. */
typedef struct bz_bound_request {
    const bz_definition *definition;
    bz_minute minute;
    bool dated; /* the request gave the date */
    bz_binding binding;
} bz_bound_request;

/* Binds the request's parameters and date, or `now_seconds` if it has none. */
bizid_status bz_request_bind(const bz_definition *definition, const bizid_request *request,
                             int64_t now_seconds, bz_bound_request *bound, bizid_error *error);

/* `binding` was bound at `minute`. The result borrows from `definition` and `binding`. */
bz_counter_spec bz_counter_spec_of(const bz_definition *definition, const bz_binding *binding,
                                   bz_minute minute);

/* How to get more serials for the binding's counter, for g_free(). */
char *bz_room_advice(const bz_definition *definition, const bz_binding *binding);

/* Says that `asked` serials do not fit in the `left` that remain, and how to make room. */
void bz_explain_exhaustion(const bz_definition *definition, const bz_binding *binding,
                           uint64_t left, uint64_t asked, bizid_error *error);

/* How many serials of the binding's counter remain, if its value is `next`. */
uint64_t bz_serials_left(const bz_definition *definition, const bz_binding *binding, uint64_t next);

/* Notes that the series is in use, and so worth a head start for tomorrow. */
void bz_definition_note_use(const bz_definition *definition, int64_t now_seconds);

/* Notes a date beyond tomorrow. Maintenance keeps the furthest in the catalog, so that a recovery
 * knows which future periods may have had counters. */
void bz_definition_note_lead(const bz_definition *definition, bz_minute minute,
                             int64_t now_seconds);
void bz_request_note_lead(const bz_bound_request *bound, int64_t now_seconds);

/* How many days `minute` was ahead at that second; 0 unless it was beyond tomorrow. */
int32_t bz_lead_days(const bz_definition *definition, bz_minute minute, int64_t seconds);

/* The name of the catalog's property that holds the definition's lead, for g_free(). */
char *bz_lead_property(const bz_definition *definition);

bool bz_takes_head_start(const bz_definition *definition, const bz_store *backend);

/* Lets a series' new counters, of the day or longer period that holds `minute`, issue at once. */
bizid_status bz_head_start(const bz_definition *definition, bz_store *backend, bz_minute minute,
                           bizid_error *error);

#endif
