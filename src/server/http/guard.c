#include "server/http/guard.h"

#include "server/address.h"
#include "server/http/routes.h"
#include "server/text.h"

#include <strings.h>

enum { BODY_MAX = 64 << 10, ADMIN_BODY_MAX = 4 << 20 };

enum { HOST, LENGTH, ENCODING, AUTHORIZATION, ORIGIN, FETCH_SITE, KEY, HEADER_COUNT };

static const char *const header_names[HEADER_COUNT] = {
    "Host",   "Content-Length", "Transfer-Encoding", "Authorization",
    "Origin", "Sec-Fetch-Site", "Idempotency-Key"};

typedef struct headers {
    const char *values[HEADER_COUNT];
    const char *repeated; /* the name of one that came twice */
} headers;

static enum MHD_Result note_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    headers *seen = context;
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (strcasecmp(name, header_names[i]) == 0) {
            if (seen->values[i] != NULL) {
                seen->repeated = header_names[i];
            }
            seen->values[i] = value;
        }
    }
    return MHD_YES;
}

/* A proxy that found another end to the body than ours would see other requests than we do. */
static bool check_framing(bz_exchange *exchange, const headers *seen)
{
    const char *encoding = seen->values[ENCODING];
    if (seen->repeated != NULL) {
        bz_answer_problem(exchange, MHD_HTTP_BAD_REQUEST, "invalid",
                          "the header %s is given twice; give it once", seen->repeated);
    } else if (encoding != NULL &&
               (seen->values[LENGTH] != NULL || strcasecmp(encoding, "chunked") != 0)) {
        bz_answer_problem(exchange, MHD_HTTP_BAD_REQUEST, "invalid",
                          "send either Content-Length or Transfer-Encoding: chunked");
    }
    return exchange->response == NULL;
}

/* Older browsers send Origin alone. Its scheme is ignored, since a proxy may have ended TLS. */
static bool is_cross_origin(const headers *seen)
{
    const char *site = seen->values[FETCH_SITE];
    const char *origin = seen->values[ORIGIN];
    if (site != NULL && strcmp(site, "none") != 0) {
        return strcmp(site, "same-origin") != 0;
    }
    if (origin == NULL) {
        return false;
    }
    const char *authority = strstr(origin, "://");
    return authority == NULL || seen->values[HOST] == NULL ||
           strcasecmp(authority + strlen("://"), seen->values[HOST]) != 0;
}

static bool check_origin(bz_exchange *exchange, const headers *seen)
{
    const char *host = seen->values[HOST];
    bool followed_link =
        exchange->route != NULL && exchange->route->kind == BZ_PAGE && seen->values[ORIGIN] == NULL;
    const char *problem = NULL;
    if (is_cross_origin(seen) && !followed_link) {
        problem = "a page on another site may not call this server; call it from your back end";
    } else if (host != NULL && bz_access_is_open(&exchange->site->service->access) &&
               !bz_host_is_loopback(host)) {
        /* Any site can point its own name at 127.0.0.1. */
        problem = "with no token set, the Host header must be localhost or a loopback address; "
                  "use one of those, or set BIZID_TOKEN";
    }
    if (problem != NULL) {
        g_clear_pointer(&exchange->response, MHD_destroy_response);
        bz_answer_problem(exchange, MHD_HTTP_FORBIDDEN, "forbidden", "%s", problem);
    }
    return problem == NULL;
}

static bz_role role_of(const bz_access *access, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    const char *token = "";
    if (authorization != NULL && strncasecmp(authorization, scheme, strlen(scheme)) == 0) {
        token = authorization + strlen(scheme);
        token += strspn(token, " ");
    }
    return bz_access_role(access, token, strlen(token));
}

static void check_role(bz_exchange *exchange)
{
    if (exchange->role >= exchange->route->role) {
        return;
    }
    if (exchange->role == BZ_STRANGER) {
        bz_answer_problem(exchange, MHD_HTTP_UNAUTHORIZED, "unauthorized",
                          "the token is missing or wrong; send \"Authorization: Bearer TOKEN\"");
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    } else {
        bz_answer_problem(exchange, MHD_HTTP_FORBIDDEN, "forbidden",
                          "the issuing token cannot change definitions; use the --admin-token");
    }
}

static bool check_size(bz_exchange *exchange, uint64_t size)
{
    bool admin = exchange->route != NULL && exchange->route->role == BZ_ADMIN;
    unsigned most = admin ? ADMIN_BODY_MAX : BODY_MAX;
    if (size > most && exchange->response == NULL) {
        bz_answer_problem(exchange, MHD_HTTP_CONTENT_TOO_LARGE, "too-large",
                          "the body of this request may have at most %u bytes", most);
        bz_count_add(&exchange->site->meter->refusals, 1);
    }
    return size <= most;
}

bool bz_guard_admit(bz_exchange *exchange, const char *method, const char *path)
{
    headers seen = {0};
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, note_header, &seen);
    exchange->role = role_of(&exchange->site->service->access, seen.values[AUTHORIZATION]);
    exchange->trusted |= exchange->role != BZ_STRANGER;
    bool framed = check_framing(exchange, &seen);
    bool routed = framed && bz_route_find(exchange, method, path);
    if (framed && check_origin(exchange, &seen) && routed) {
        check_role(exchange);
    }
    if (exchange->response == NULL && exchange->saw_nul) {
        bz_answer_problem(exchange, MHD_HTTP_BAD_REQUEST, "invalid", "the URL holds %%00");
    }
    if (exchange->response != NULL) {
        bz_count_add(&exchange->site->meter->refusals, 1);
    }
    const char *length = seen.values[LENGTH];
    return framed && (length == NULL || check_size(exchange, strtoull(length, NULL, 10)));
}

void bz_guard_take_body(bz_exchange *exchange, const char *bytes, size_t size)
{
    if (exchange->response == NULL && check_size(exchange, exchange->body->len + size)) {
        bz_append(exchange->body, bytes, size);
    }
}
