#include "issue/incr_key.h"

#include "base/error.h"
#include "issue/call.h"
#include "client/handle.h"
#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum { KEY_BYTES_MAX = 250, HEADROOM = 1000, KEEP_DAYS = 400 };

G_STATIC_ASSERT(1 + KEY_BYTES_MAX * 4 <= BZ_COUNTER_NAME_MAX);

bizid_status bz_incr_key_counter(const char *key, char name[BZ_COUNTER_NAME_MAX + 1],
                              bz_counter *counter, bizid_error *error)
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
    *counter = (bz_counter){
        .name = name,
        .shard = bz_shard_of(name, length),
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
    bz_counter counter;
    BZ_TRY(bz_incr_key_counter(request->key, self->name, &counter, error));
    self->call = call;
    bz_job_init(&self->job, g_str_hash(counter.name), bz_retry_begin(&call->runtime->store->options), on_added);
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

static bool copy_record(void *copy, const bz_record *record)
{
    *(bz_record *)copy = *record;
    return true;
}

bizid_status bizid_counter_get(bizid_store *store, const char *key, int64_t *value,
                               int64_t *expires_at_ms, bizid_error *error)
{
    char name[BZ_COUNTER_NAME_MAX + 1];
    bz_counter counter;
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_incr_key_counter(key, name, &counter, error));
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    bz_record record = {.kind = BZ_RECORD_FLOOR};
    BZ_TRY(BZ_ASK(runtime, get, &counter, copy_record, &record, error));
    if (record.kind != BZ_RECORD_COUNTER) {
        return no_such_key(key, error);
    }
    if (value) {
        *value = (int64_t)(MAX(record.next, 1) - 1);
    }
    if (expires_at_ms) {
        *expires_at_ms = record.ends_at_ms;
    }
    return BIZID_OK;
}

/* `record` comes with its value or expiry. */
static bizid_status put(bizid_store *store, const char *key, bz_put_mode mode, bz_record record,
                        bool *found, bizid_error *error)
{
    char name[BZ_COUNTER_NAME_MAX + 1];
    bz_counter counter;
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_incr_key_counter(key, name, &counter, error));
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    record.kind = BZ_RECORD_COUNTER;
    record.shard = counter.shard;
    record.name = counter.name;
    record.groups = counter.groups;
    record.period = counter.period;
    record.keep_days = counter.keep_days;
    record.used_at_ms = record.created_at_ms = bz_now_ms(&store->options);
    record.created_next = record.next;
    return BZ_ASK(runtime, put, mode, &record, 1, found, error);
}

bizid_status bizid_counter_raise(bizid_store *store, const char *key, int64_t value,
                                 bool only_if_new, bool *created, bizid_error *error)
{
    if (value < 0) {
        return bz_fail(error, BIZID_INVALID, "a counter cannot be negative, as %" PRId64 " is",
                       value);
    }
    bool found = false;
    /* Unlike a plain raise, an adoption is refused by a stopped shard. */
    BZ_TRY(put(store, key, only_if_new ? BZ_PUT_IF_NEW : BZ_PUT_ADOPT,
               (bz_record){.next = (uint64_t)value + 1}, &found, error));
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
    BZ_TRY(put(store, key, BZ_PUT_EXPIRY, (bz_record){.ends_at_ms = expires_at_ms}, &found, error));
    return found ? BIZID_OK : no_such_key(key, error);
}
