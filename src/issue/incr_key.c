#include "issue/incr_key.h"

#include "base/clock.h"
#include "base/error.h"
#include "client/handle.h"
#include "issue/call.h"

#include <inttypes.h>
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

typedef struct incr_job {
    bz_job job; /* first, so that `done` can find the rest */
    bz_call *call;
    char name[BZ_COUNTER_NAME_MAX + 1];
} incr_job;

static void on_added(bz_job *job)
{
    incr_job *self = (incr_job *)job;
    bz_call *call = self->call;
    const bz_reservation *reserved = &job->reservation;
    if (reserved->status == BIZID_EXHAUSTED) {
        bz_error_set(&job->error, BIZID_EXHAUSTED, "adding %" PRIu64 " to \"%s\" would overflow",
                     call->count, self->name + 1);
    }
    uint64_t end = reserved->first + call->count;
    call->batch->ranges[0] = (bz_range){end - 1, end};
    bz_batch_print_with(call->batch, &bz_decimal_layout, NULL);
    bz_call_finish(call, reserved->status == BIZID_OK ? NULL : &job->error);
    g_free(self);
}

/* The request's key is the INCR key. */
static bizid_status start_adding(bz_call *call, const bizid_request *request, bizid_error *error)
{
    if (call->count < 1 || call->count > BZ_RESERVE_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "a counter only rises, by 1 to 10^15 at a time, and not by %" PRId64,
                       (int64_t)call->count);
    }
    g_autofree incr_job *self = g_new(incr_job, 1);
    bz_counter_spec counter;
    BZ_TRY(bz_incr_key_counter(request->key, self->name, &counter, error));
    self->call = call;
    bz_job_init(&self->job, g_str_hash(counter.name),
                bz_retry_begin(&call->runtime->store->options), on_added);
    self->job.reservation.counter = counter;
    self->job.reservation.count = self->job.reservation.least = call->count;
    bz_dispatch(call->runtime->dispatcher, &g_steal_pointer(&self)->job, false);
    return BIZID_OK;
}

void bizid_counter_submit(bizid_store *store, const char *key, int64_t amount,
                          bizid_callback *callback, void *context)
{
    bz_call call = {.count = (uint64_t)amount, .callback = callback, .context = context};
    bizid_error error;
    if (bz_runtime_get(store, &call.runtime, &error) == BIZID_OK) {
        bz_call_submit(&call, start_adding, &(bizid_request){.key = key});
    } else {
        callback(context, NULL, &error);
    }
}

static bizid_status no_such_key(const char *key, bizid_error *error)
{
    return bz_fail(error, BIZID_NOT_FOUND, "there is no counter with the key \"%s\"", key);
}

bizid_status bizid_counter_get(bizid_store *store, const char *key, int64_t *value,
                               int64_t *expires_at_ms, bizid_error *error)
{
    char name[BZ_COUNTER_NAME_MAX + 1];
    bz_counter_spec counter;
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_incr_key_counter(key, name, &counter, error));
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    bz_counter stored;
    BZ_TRY(BZ_ASK(runtime, get_counter, &counter, &stored, error));
    if (stored.is_new) {
        return no_such_key(key, error);
    }
    if (value) {
        *value = (int64_t)(MAX(stored.next, 1) - 1);
    }
    if (expires_at_ms) {
        *expires_at_ms = stored.ends_at_ms;
    }
    return BIZID_OK;
}

static bizid_status update_key(bizid_store *store, const char *key, bz_counter_rule *rule,
                               uint64_t next, int64_t expires_at_ms, bool *found,
                               bizid_error *error)
{
    char name[BZ_COUNTER_NAME_MAX + 1];
    bz_counter_spec spec;
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_incr_key_counter(key, name, &spec, error));
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    bz_counter given = bz_counter_at(&spec, next);
    given.ends_at_ms = expires_at_ms;
    return BZ_ASK(runtime, update_counters, rule, &given, 1, found, error);
}

bizid_status bizid_counter_raise(bizid_store *store, const char *key, int64_t value,
                                 bool only_if_new, bool *created, bizid_error *error)
{
    if (value < 0) {
        return bz_fail(error, BIZID_INVALID, "a counter cannot be negative, as %" PRId64 " is",
                       value);
    }
    bool found = false;
    BZ_TRY(update_key(store, key, only_if_new ? bz_rule_create : bz_rule_adopt, (uint64_t)value + 1,
                      0, &found, error));
    if (created) {
        *created = !found;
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
    bool found = false;
    BZ_TRY(update_key(store, key, bz_rule_set_expiry, 0, expires_at_ms, &found, error));
    return found ? BIZID_OK : no_such_key(key, error);
}
