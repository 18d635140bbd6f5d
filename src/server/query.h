/* What a client asks of a series, in either protocol. It points into the client's own text. */
#ifndef BZ_SERVER_QUERY_H
#define BZ_SERVER_QUERY_H

#include <bizid/bizid.h>

enum { BZ_QUERY_PARAMS_MAX = 32 };

typedef bizid_pair bz_pairs[BZ_QUERY_PARAMS_MAX + 1];

typedef struct bz_query {
    bizid_request request;
    uint64_t count;     /* 0 if none was given */
    uint64_t max_batch; /* 0 for a call that issues nothing, and so takes no count or key */
    size_t param_count;
    bz_pairs params;
} bz_query;

static inline void bz_query_init(bz_query *query, uint64_t max_batch)
{
    query->request = (bizid_request){.params = query->params};
    query->count = 0;
    query->max_batch = max_batch;
    query->param_count = 0;
    query->params[0] = (bizid_pair){NULL, NULL};
}

/* `name` is "count", "date", "key" or that of a parameter. */
bizid_status bz_query_add(bz_query *query, const char *name, const char *value, bizid_error *error);

/* Whether bizid_try_next() could answer it. */
static inline bool bz_query_is_simple(const bz_query *query)
{
    return query->count == 0 && query->request.key == NULL;
}

#endif
