/* The paths, and what serves each. openapi.json describes them. */
#ifndef BZ_SERVER_HTTP_ROUTES_H
#define BZ_SERVER_HTTP_ROUTES_H

#include "server/http/answer.h"

/* Puts the answer in place, or fails. One that runs on the loop may suspend the exchange instead.
 */
typedef bizid_status bz_handler(bz_exchange *exchange, bizid_error *error);

typedef enum bz_route_kind {
    BZ_INSTANT,  /* runs on the loop */
    BZ_PAGE,     /* the same, and other sites may link to it */
    BZ_NUMBERS,  /* the same, and it issues */
    BZ_LEAF,     /* the same, in Leaf's form, and only with --leaf */
    BZ_WAITING,  /* runs on the service's pool */
    BZ_SPOOLING, /* the same, and it fills a temporary file */
    BZ_SCRAPE    /* runs on a pool of its own */
} bz_route_kind;

struct bz_route {
    const char *method;
    const char *path;
    const char *after_name; /* NULL if the path holds no series' name */
    bz_role role;
    bz_route_kind kind;
    bz_handler *handle;
};

/* Sets the exchange's route and name, or answers 404 or 405 and returns false. */
bool bz_route_find(bz_exchange *exchange, const char *method, const char *path);

/* numbers.c. The second turns the exchange's batch into its answer, and counts the request. */
bz_handler bz_serve_next, bz_serve_leaf;
void bz_finish_numbers(bz_exchange *exchange);

/* series.c */
bz_handler bz_serve_peek, bz_serve_parse, bz_serve_void, bz_serve_list, bz_serve_show,
    bz_serve_define, bz_serve_change, bz_serve_remove, bz_serve_export, bz_serve_apply,
    bz_serve_preview, bz_serve_status, bz_serve_doctor;

/* audit.c */
bz_handler bz_serve_audit;

/* site.c */
bz_handler bz_serve_page, bz_serve_style, bz_serve_script, bz_serve_openapi, bz_serve_health,
    bz_serve_readiness, bz_serve_metrics, bz_serve_activity;

#endif
