#include "issue/incr_key.h"

#include "base/error.h"

#include <stdio.h>

enum { KEY_BYTES_MAX = 250, HEADROOM = 1000, KEEP_DAYS = 400 };

G_STATIC_ASSERT(1 + KEY_BYTES_MAX * 4 <= BZ_COUNTER_NAME_MAX);

bizid_status bz_incr_key_counter(const char *key, char name[BZ_COUNTER_NAME_MAX + 1],
                                 bz_counter_spec *counter, bizid_error *error)
{
    if (strnlen(key, KEY_BYTES_MAX + 1) > KEY_BYTES_MAX) {
        return bz_fail(error, BIZID_INVALID, "the key \"%.40s...\" is longer than %d bytes", key,
                       KEY_BYTES_MAX);
    }
    size_t length = 0;
    name[length++] = '=';
    const char *valid_end = key;
    for (const char *at = key; *at; at++) {
        if (at >= valid_end) {
            g_utf8_validate(at, -1, &valid_end);
        }
        if (at == valid_end || *at == '\\' || g_ascii_iscntrl(*at)) {
            length += (size_t)snprintf(name + length, 5, "\\x%02X", (unsigned char)*at);
        } else {
            name[length++] = *at;
        }
    }
    name[length] = '\0';
    *counter = (bz_counter_spec){
        .name = name,
        .groups = BZ_INCR_GROUP,
        .period = BZ_NO_PERIOD,
        .start = 1,
        .end = BZ_SERIAL_END,
        .headroom = HEADROOM,
        .keep_days = KEEP_DAYS,
    };
    return BIZID_OK;
}

bool bz_incr_key_of(const char *name, char key[BZ_COUNTER_NAME_MAX + 1])
{
    if (*name != '=' || strlen(name) > BZ_COUNTER_NAME_MAX) {
        return false;
    }
    for (const char *at = name + 1; *at; at++) {
        if (at[0] == '\\' && at[1] == 'x' && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3])) {
            *key++ = (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3]));
            at += 3;
        } else {
            *key++ = *at;
        }
    }
    *key = '\0';
    return true;
}

bizid_status bz_incr_key_target(const bz_routes *routes, const char *key, int64_t now_seconds,
                                bz_incr_target *target, bizid_error *error)
{
    bz_bound_request *bound = &target->bound;
    bound->definition = NULL;
    BZ_TRY(bz_incr_key_counter(key, bound->binding.name, &target->counter, error));
    target->route = bz_routes_match(routes, key);
    if (target->route < routes->count) {
        BZ_TRY(bz_routes_follow(routes, key, now_seconds, &target->route, &bound->binding, error));
        bound->definition = routes->at[target->route].definition;
        bound->minute = MAX(bound->binding.period, 0);
        bound->dated = true;
        target->counter = bz_counter_spec_of(bound->definition, &bound->binding, bound->minute);
    }
    return BIZID_OK;
}

bizid_status bz_fail_incr_stopped(bizid_error *error)
{
    return bz_fail(error, BIZID_STOPPED,
                   "the last recovery did not cover INCR keys; run \"bizid recover --incr-values "
                   "FILE\" with a line of key and value for each, or \"bizid recover --skip "
                   "INCR=N\", or, if none was ever used, \"bizid recover --unused INCR\"");
}
