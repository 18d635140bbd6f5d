#include "catalog/routes.h"

#include "base/error.h"
#include "base/glob.h"
#include "catalog/counter.h"
#include "format/parse/parse.h"

bz_routes *bz_routes_copy(const bz_routes *routes)
{
    bz_routes *copy = g_memdup2(routes, sizeof *routes);
    copy->at = g_memdup2(routes->at, routes->count * sizeof *routes->at);
    return copy;
}

void bz_routes_free(bz_routes *routes)
{
    g_free(routes->at);
    g_free(routes);
}

static bool succeeds(const bz_definition *later, const bz_definition *earlier)
{
    return g_str_equal(later->name, earlier->name) && later->settings.mode <= BZ_BLOCK &&
           (g_str_equal(later->facts->canonical, earlier->facts->canonical) ||
            bz_template_widens(earlier->template, later->template));
}

void bz_routes_add(bz_routes *routes, const bz_definition *definition)
{
    const char *pattern = definition->settings.given[BZ_OPTION_INCR_MATCH];
    bool is_new = pattern != NULL;
    for (size_t i = 0; i < routes->count; i++) {
        bz_route *route = &routes->at[i];
        if (succeeds(definition, route->definition)) {
            route->definition = definition;
            is_new = is_new && !g_str_equal(pattern, route->pattern);
        }
    }
    if (is_new) {
        routes->at = g_renew(bz_route, routes->at, routes->count + 1);
        routes->at[routes->count++] = (bz_route){pattern, definition};
    }
}

bool bz_routes_lead_to(const bz_routes *routes, size_t first, const char *name)
{
    for (size_t i = first; i < routes->count; i++) {
        if (g_str_equal(routes->at[i].definition->name, name)) {
            return true;
        }
    }
    return false;
}

static size_t next_match(const bz_routes *routes, size_t index, const char *key)
{
    for (; index < routes->count; index++) {
        const char *pattern = routes->at[index].pattern;
        if (bz_glob_matches(pattern, strlen(pattern), key, strlen(key))) {
            break;
        }
    }
    return index;
}

size_t bz_routes_match(const bz_routes *routes, const char *key)
{
    return next_match(routes, 0, key);
}

static bizid_status read_key(const bz_definition *definition, const char *key, int64_t now_seconds,
                             bz_binding *binding, bizid_error *error)
{
    bz_parser parser = {.template = definition->template};
    BZ_TRY(bz_definition_minute(definition, now_seconds, &parser.today, error));
    return bz_parse_key(&parser, key, binding, error);
}

bizid_status bz_routes_follow(const bz_routes *routes, const char *key, int64_t now_seconds,
                              size_t *index, bz_binding *binding, bizid_error *error)
{
    bizid_error cause;
    const bz_route *tried = NULL;
    size_t i = *index;
    do {
        tried = &routes->at[i];
        if (read_key(tried->definition, key, now_seconds, binding, &cause) == BIZID_OK) {
            *index = i;
            return BIZID_OK;
        }
        i = next_match(routes, i + 1, key);
    } while (i < routes->count);
    return bz_fail(error, BIZID_INVALID, "%s: %s, though it matches --incr-match \"%s\"",
                   tried->definition->name, cause.message, BZ_SHOWN(tried->pattern));
}
