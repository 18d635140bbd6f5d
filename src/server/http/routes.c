#include "server/http/routes.h"

#include "server/text.h"

/* A name may be a bare template, slashes and all, so the paths that go on after it come first. */
static const bz_route routes[] = {
    {"POST", "/v1/series/", "/next", BZ_ISSUER, BZ_NUMBERS, bz_serve_next},
    {"GET", "/api/segment/get/", "", BZ_ISSUER, BZ_LEAF, bz_serve_leaf},
    {"GET", "/api/snowflake/get/", "", BZ_ISSUER, BZ_LEAF, bz_serve_leaf},
    {"GET", "/v1/series/", "/peek", BZ_ISSUER, BZ_WAITING, bz_serve_peek},
    {"GET", "/v1/series/", "/audit", BZ_ISSUER, BZ_SPOOLING, bz_serve_audit},
    {"GET", "/v1/series/", "/status", BZ_ISSUER, BZ_WAITING, bz_serve_status},
    {"GET", "/v1/series/", "", BZ_ISSUER, BZ_WAITING, bz_serve_show},
    {"PUT", "/v1/series/", "", BZ_ADMIN, BZ_WAITING, bz_serve_define},
    {"PATCH", "/v1/series/", "", BZ_ADMIN, BZ_WAITING, bz_serve_change},
    {"DELETE", "/v1/series/", "", BZ_ADMIN, BZ_WAITING, bz_serve_remove},
    {"GET", "/v1/series", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_list},
    {"GET", "/v1/definitions", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_export},
    {"POST", "/v1/definitions", NULL, BZ_ADMIN, BZ_WAITING, bz_serve_apply},
    {"GET", "/v1/parse", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_parse},
    {"POST", "/v1/void", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_void},
    {"POST", "/v1/preview", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_preview},
    {"GET", "/v1/status", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_status},
    {"GET", "/v1/doctor", NULL, BZ_ISSUER, BZ_WAITING, bz_serve_doctor},
    {"GET", "/v1/activity", NULL, BZ_ISSUER, BZ_SCRAPE, bz_serve_activity},
    {"GET", "/metrics", NULL, BZ_ISSUER, BZ_SCRAPE, bz_serve_metrics},
    {"GET", "/healthz", NULL, BZ_STRANGER, BZ_INSTANT, bz_serve_health},
    {"GET", "/readyz", NULL, BZ_STRANGER, BZ_INSTANT, bz_serve_readiness},
    {"GET", "/openapi.json", NULL, BZ_STRANGER, BZ_INSTANT, bz_serve_openapi},
    {"GET", "/", NULL, BZ_STRANGER, BZ_PAGE, bz_serve_page},
    {"GET", "/page.css", NULL, BZ_STRANGER, BZ_INSTANT, bz_serve_style},
    {"GET", "/page.js", NULL, BZ_STRANGER, BZ_INSTANT, bz_serve_script},
};

/* On a match, puts any series' name in `name`. */
static bool matches_path(const bz_route *route, const char *path, GString *name)
{
    if (route->after_name == NULL) {
        return strcmp(path, route->path) == 0;
    }
    size_t length = strlen(path);
    size_t before = strlen(route->path);
    size_t after = strlen(route->after_name);
    if (length <= before + after || memcmp(path, route->path, before) != 0 ||
        memcmp(path + length - after, route->after_name, after) != 0) {
        return false;
    }
    bz_append(name, path + before, length - before - after);
    return true;
}

/* HEAD would use a number up and show nothing. */
static bool accepts_method(const bz_route *route, const char *method)
{
    return strcmp(method, route->method) == 0 ||
           (strcmp(method, "HEAD") == 0 && strcmp(route->method, "GET") == 0 &&
            route->kind != BZ_LEAF);
}

static bool share_a_path(const bz_route *one, const bz_route *other)
{
    return strcmp(one->path, other->path) == 0 &&
           g_strcmp0(one->after_name, other->after_name) == 0;
}

/* The routes of one path stand together, from `first` on. */
static bool choose_method(bz_exchange *exchange, const bz_route *first, const char *method)
{
    const bz_route *end = first;
    for (; end < routes + G_N_ELEMENTS(routes) && (end == first || share_a_path(first, end));
         end++) {
        if (accepts_method(end, method)) {
            exchange->route = end;
            return true;
        }
    }
    g_autoptr(GString) allowed = g_string_new(first->method);
    for (const bz_route *route = first + 1; route < end; route++) {
        g_string_append_printf(allowed, ", %s", route->method);
    }
    bz_answer_problem(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "method-not-allowed",
                      "this path takes %s, not %.20s", allowed->str, method);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_ALLOW, allowed->str);
    return false;
}

bool bz_route_find(bz_exchange *exchange, const char *method, const char *path)
{
    const char *advice = "/openapi.json lists the paths";
    for (const bz_route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        if (!matches_path(route, path, exchange->name)) {
            continue;
        }
        if (route->kind != BZ_LEAF || exchange->site->service->options.leaf) {
            return choose_method(exchange, route, method);
        }
        advice = "start the server with --leaf";
    }
    bz_answer_problem(exchange, MHD_HTTP_NOT_FOUND, "not-found", "nothing is at %.200s; %s", path,
                      advice);
    return false;
}
