/* A connection's current request and its answer. Each connection has one, for all its requests. */
#ifndef BZ_SERVER_HTTP_EXCHANGE_H
#define BZ_SERVER_HTTP_EXCHANGE_H

#include "server/service.h"

#include <microhttpd.h>

/* What the exchanges of one loop share. */
typedef struct bz_site {
    bz_service *service;
    bz_meter *meter;
    bz_pool *scrapers; /* apart from the service's pool, which a dead store can fill */
    int64_t now_ms;    /* a coarse clock, read once a turn */
    unsigned suspended;
    unsigned audits;
    atomic_uint resuming; /* suspended connections that another thread may still touch */
    int wake;             /* an eventfd, since libmicrohttpd wakes only loops of its own */
    atomic_bool woken;
} bz_site;

typedef enum bz_stage { BZ_IDLE, BZ_READING, BZ_SUSPENDED, BZ_SENDING } bz_stage;

typedef struct bz_route bz_route;

typedef struct bz_exchange {
    bz_site *site;
    struct MHD_Connection *connection;
    int socket;
    bz_stage stage;
    int64_t active_at;
    bool trusted; /* it has shown a token, or none is needed */
    bool saw_nul; /* in the path or the query */

    const bz_route *route;
    bz_role role;
    GString *name; /* the series in the path */
    GString *body;
    json_t *json;  /* the body, once it has been read as JSON */
    json_t *texts; /* keeps alive what the query points to */
    int64_t started;

    unsigned status;
    struct MHD_Response *response;
    bizid_batch *batch;   /* numbers that the loop has yet to answer with */
    bizid_status outcome; /* of a request for numbers */

    GList link;
    bz_query query;
} bz_exchange;

/* Sets the connection aside, until any thread has put the answer in place and resumed it. */
void bz_exchange_suspend(bz_exchange *exchange);
void bz_exchange_resume(bz_exchange *exchange);

/* Reads the query string into `query`. */
bizid_status bz_exchange_read_query(bz_exchange *exchange, uint64_t max_batch, bizid_error *error);

/* Reads the body, which may be empty, as a JSON object with no members but `allowed`. */
bizid_status bz_exchange_read_json(bz_exchange *exchange, const char *const *allowed,
                                   bizid_error *error);

/* A member of the body as text, or NULL if it is absent or null. Integers and booleans count. */
bizid_status bz_exchange_member(bz_exchange *exchange, const char *name, const char **text,
                                bizid_error *error);

/* Adds the body's "params", "count", "date" and "key" to `query`. */
bizid_status bz_exchange_add_body_to_query(bz_exchange *exchange, bizid_error *error);

/* The body's "options". */
bizid_status bz_exchange_options(bz_exchange *exchange, bz_pairs options, bizid_error *error);

/* Adds the Idempotency-Key header to `query`. */
bizid_status bz_exchange_add_key_to_query(bz_exchange *exchange, bizid_error *error);

#endif
