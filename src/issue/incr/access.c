/* The calls on INCR keys that may wait: reading, raising, expiring and listing. */
#include "admin/records.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/glob.h"
#include "client/handle.h"
#include "issue/incr/move.h"
#include "issue/incr/view.h"

#include <inttypes.h>

typedef struct key_call {
    const char *key;
    bz_counter_rule *rule; /* NULL to read it */
    int64_t value;
    int64_t expires_at_ms;
    bool found;
} key_call;

static bizid_status await_target(bz_runtime *runtime, const char *key, bz_incr_target *target,
                                 bizid_error *error)
{
    bz_incr_view view;
    int64_t now = bz_uptime_us();
    if (bz_incr_view_take(runtime, &view, NULL) == BIZID_OK &&
        bz_incr_view_covers(&view, key, now) &&
        bz_incr_view_target(&view, runtime, key, target, NULL) == BIZID_OK) {
        return BIZID_OK;
    }
    for (;;) {
        BZ_TRY(bz_incr_view_read(runtime, &view, error));
        bizid_status status = bz_incr_view_target(&view, runtime, key, target, error);
        if (status != BIZID_NOT_READY) {
            return status;
        }
        BZ_TRY(bz_incr_finish_move(runtime, error));
    }
}

static bizid_status use_counter(bz_runtime *runtime, const bz_incr_target *target, key_call *call,
                                bizid_error *error)
{
    const bz_definition *series = target->bound.definition;
    /* A series' counter ends with its period, whatever a caller asks. */
    if (!call->rule || (series && call->rule == bz_rule_set_expiry)) {
        bz_counter stored;
        BZ_TRY(BZ_ASK(runtime, get_counter, &target->counter, &stored, error));
        call->found = !stored.is_new;
        if (!call->rule) {
            call->value = bz_incr_key_value(&stored);
            call->expires_at_ms = series ? 0 : stored.ends_at_ms;
        }
        return BIZID_OK;
    }
    if (series && (uint64_t)call->value >= target->counter.end) {
        return bz_fail(error, BIZID_INVALID,
                       "%s: %" PRId64 " does not fit the serial, which ends at %" PRIu64
                       "; widen it with \"bizid series set\"",
                       series->name, call->value, target->counter.end - 1);
    }
    bz_counter given = bz_counter_at(&target->counter, (uint64_t)call->value + 1);
    given.ends_at_ms = series ? given.ends_at_ms : call->expires_at_ms;
    return BZ_ASK(runtime, update_counters, call->rule, &given, 1, &call->found, error);
}

/* What was done to a key that has turned out not to be plain is done again. */
static bizid_status run_call(bizid_store *store, key_call *call, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    bz_incr_view view;
    do {
        bz_incr_target target;
        BZ_TRY(await_target(runtime, call->key, &target, error));
        BZ_TRY(use_counter(runtime, &target, call, error));
        if (target.bound.definition) {
            return BIZID_OK;
        }
        int64_t now = bz_uptime_us();
        BZ_TRY(bz_incr_view_take(runtime, &view, error));
        BZ_TRY(bz_incr_view_covers(&view, call->key, now)
                   ? BIZID_OK
                   : bz_incr_view_read(runtime, &view, error));
    } while (!bz_incr_view_allows_plain(&view, call->key));
    return BIZID_OK;
}

static bizid_status run_on_existing(bizid_store *store, key_call *call, bizid_error *error)
{
    BZ_TRY(run_call(store, call, error));
    return call->found ? BIZID_OK
                       : bz_fail(error, BIZID_NOT_FOUND, "there is no counter with the key \"%s\"",
                                 call->key);
}

bizid_status bizid_counter_get(bizid_store *store, const char *key, int64_t *value,
                               int64_t *expires_at_ms, bizid_error *error)
{
    key_call call = {.key = key};
    BZ_TRY(run_on_existing(store, &call, error));
    if (value) {
        *value = call.value;
    }
    if (expires_at_ms) {
        *expires_at_ms = call.expires_at_ms;
    }
    return BIZID_OK;
}

bizid_status bizid_counter_raise(bizid_store *store, const char *key, int64_t value,
                                 bool only_if_new, bool *created, bizid_error *error)
{
    if (value < 0) {
        return bz_fail(error, BIZID_INVALID, "a counter cannot be negative, as %" PRId64 " is",
                       value);
    }
    key_call call = {key, only_if_new ? bz_rule_create : bz_rule_adopt, .value = value};
    BZ_TRY(run_call(store, &call, error));
    if (created) {
        *created = !call.found;
    }
    return BIZID_OK;
}

bizid_status bizid_counter_expire(bizid_store *store, const char *key, int64_t expires_at_ms,
                                  bizid_error *error)
{
    if (expires_at_ms < 0) {
        return bz_fail(error, BIZID_INVALID, "the expiry %" PRId64 " is before 1970",
                       expires_at_ms);
    }
    key_call call = {key, bz_rule_set_expiry, .expires_at_ms = expires_at_ms};
    return run_on_existing(store, &call, error);
}

typedef struct listing {
    const bz_routes *routes;
    const char *pattern;
    bool (*visit)(void *context, const char *key, int64_t value);
    void *context;
} listing;

static bool list_key(void *context, const bz_record *record)
{
    const listing *self = context;
    char key[BZ_COUNTER_NAME_MAX + 1];
    if (!bz_incr_key_of(record->counter.name, key) ||
        bz_routes_match(self->routes, key) < self->routes->count ||
        !bz_glob_matches(self->pattern, strlen(self->pattern), key, strlen(key))) {
        return true;
    }
    return self->visit(self->context, key, bz_incr_key_value(&record->counter));
}

bizid_status bizid_counter_list(bizid_store *store, const char *pattern,
                                bool (*visit)(void *context, const char *key, int64_t value),
                                void *context, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    bz_incr_view view;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    BZ_TRY(bz_incr_view_read(runtime, &view, error));
    listing self = {view.routes, pattern ? pattern : "*", visit, context};
    bz_scan scan = {BZ_RECORD_COUNTER, BZ_INCR_GROUP, .visit = list_key, .context = &self};
    return bz_read_records(runtime, scan, error);
}
