#include "server/query.h"

#include "base/error.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

static bizid_status given_twice(const char *name, bizid_error *error)
{
    return bz_fail(error, BIZID_INVALID, "%s is given twice; give it once", name);
}

static bizid_status set_once(const char **field, const char *name, const char *value,
                             bizid_error *error)
{
    if (*field != NULL) {
        return given_twice(name, error);
    }
    *field = value;
    return BIZID_OK;
}

static bizid_status set_count(bz_query *query, const char *value, bizid_error *error)
{
    guint64 count = 0;
    if (query->count != 0) {
        return given_twice("count", error);
    }
    if (!g_ascii_string_to_unsigned(value, 10, 1, query->max_batch, &count, NULL)) {
        return bz_fail(error, BIZID_INVALID,
                       "count \"%.40s\" is not a whole number from 1 to %" PRIu64
                       ", the server's --max-batch",
                       value, query->max_batch);
    }
    query->count = count;
    return BIZID_OK;
}

bizid_status bz_query_add(bz_query *query, const char *name, const char *value, bizid_error *error)
{
    if (g_str_equal(name, "date")) {
        return set_once(&query->request.date, name, value, error);
    }
    bool is_count = g_str_equal(name, "count");
    if (is_count || g_str_equal(name, "key")) {
        if (query->max_batch == 0) {
            return bz_fail(error, BIZID_INVALID, "this call issues nothing; leave out %s", name);
        }
        return is_count ? set_count(query, value, error)
                        : set_once(&query->request.key, name, value, error);
    }
    if (query->param_count == BZ_QUERY_PARAMS_MAX) {
        return bz_fail(error, BIZID_INVALID, "a request may have at most %d parameters",
                       BZ_QUERY_PARAMS_MAX);
    }
    query->params[query->param_count++] = (bizid_pair){name, value};
    query->params[query->param_count] = (bizid_pair){NULL, NULL};
    return BIZID_OK;
}
