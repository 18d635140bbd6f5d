/* Redis's commands for counters, with Redis's replies, except that nothing lowers a counter. */
#include "base/error.h"
#include "server/resp/commands.h"
#include "server/resp/key_order.h"
#include "server/resp/keys.h"

#include <inttypes.h>

#define AMOUNT_MAX INT64_C(1000000000000000)
#define EXPIRY_MAX_MS (INT64_MAX / 2)

enum { KEEP_EXPIRY = -1, MINUTE_MS = 60000, LONGEST_LOCK_MS = 10 * MINUTE_MS };

typedef struct counter {
    bool exists;
    int64_t value;
    int64_t expires_at_ms; /* 0 for never */
} counter;

typedef struct assignment {
    int64_t value;
    bool only_if_new;
    bool only_if_old;
    bool reply_with_old;
    int64_t expires_at_ms; /* 0 for never, or KEEP_EXPIRY */
} assignment;

static int64_t now_ms(void)
{
    return g_get_real_time() / 1000;
}

static bizid_status read_integer(const bz_resp_request *request, size_t index, int64_t *value,
                                 bizid_error *error)
{
    return bz_word_to_integer(request, index, value)
               ? BIZID_OK
               : bz_fail(error, BIZID_INVALID, BZ_NOT_AN_INTEGER);
}

static bizid_status read_amount(const bz_resp_request *request, int64_t *amount, bizid_error *error)
{
    *amount = 1;
    if (request->count == 3) {
        BZ_TRY(read_integer(request, 2, amount, error));
    }
    if (*amount < 1 || *amount > AMOUNT_MAX) {
        return bz_fail(error, BIZID_INVALID,
                       "bizid never lowers a counter, and raises it by at most 10^15 at once");
    }
    return BIZID_OK;
}

static void submit_increments(bz_pending *pending, const bz_resp_request *request)
{
    char key[BZ_RESP_KEY_SIZE];
    bz_key_escape(request, 1, key);
    bizid_counter_submit(pending->client->hub->service->store, key,
                         (int64_t)(pending->amount * pending->requests), bz_pending_finish,
                         pending);
}

static void start_increments(bz_pending *pending)
{
    bz_resp_request request;
    (void)bz_resp_parse(pending->request, pending->size, &request);
    submit_increments(pending, &request);
}

size_t bz_run_incr(bz_client *client, bz_resp_request *request, size_t repeats)
{
    bz_hub *hub = client->hub;
    int64_t amount = 0;
    bizid_error error;
    if (read_amount(request, &amount, &error) != BIZID_OK) {
        bz_resp_redis_failure(bz_reply_buffer(client), &error);
        bz_meter_finish(hub->meter, 0, error.status, 1);
        return 1;
    }
    bz_pending *pending = bz_pending_merge(client, BZ_PENDING_INCREMENTS, request, "(INCR)",
                                           MIN(repeats, (size_t)(AMOUNT_MAX / amount)));
    pending->amount = (uint64_t)amount;
    pending->started = bz_meter_start(hub->meter, (int64_t)uv_now(&hub->loop));
    if (bz_key_order_enter(pending, request, start_increments)) {
        submit_increments(pending, request);
    }
    return pending->requests;
}

/* "No key was deleted" is true, and lets code that tidies up old keys go on. */
void bz_run_del(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)client;
    (void)request;
    bz_resp_integer(out, 0);
}

static bizid_status fetch_counter(const bz_resp_call *call, size_t index, counter *found,
                                  bizid_error *error)
{
    char key[BZ_RESP_KEY_SIZE];
    bz_key_escape(call->request, index, key);
    *found = (counter){0};
    bizid_status status =
        bizid_counter_get(call->service->store, key, &found->value, &found->expires_at_ms, error);
    found->exists = status == BIZID_OK;
    return status == BIZID_NOT_FOUND ? BIZID_OK : status;
}

static bizid_status raise_to(const bz_resp_call *call, int64_t value, bool only_if_new,
                             bool *created, bizid_error *error)
{
    char key[BZ_RESP_KEY_SIZE];
    bz_key_escape(call->request, 1, key);
    return bizid_counter_raise(call->service->store, key, value, only_if_new, created, error);
}

static bizid_status record_expiry(const bz_resp_call *call, int64_t expires_at_ms,
                                  bizid_error *error)
{
    char key[BZ_RESP_KEY_SIZE];
    bz_key_escape(call->request, 1, key);
    return bizid_counter_expire(call->service->store, key, expires_at_ms, error);
}

static void reply_value(const bz_resp_call *call, const counter *found)
{
    if (found->exists) {
        g_autofree char *text = g_strdup_printf("%" PRId64, found->value);
        bz_resp_text(call->out, text);
    } else {
        bz_resp_null(call->out, call->resp3);
    }
}

bizid_status bz_run_incr_by_zero(const bz_resp_call *call, bizid_error *error)
{
    counter found;
    bool created = false;
    BZ_TRY(raise_to(call, 0, true, &created, error));
    BZ_TRY(fetch_counter(call, 1, &found, error));
    bz_resp_integer(call->out, found.value);
    return BIZID_OK;
}

bizid_status bz_run_get(const bz_resp_call *call, bizid_error *error)
{
    for (size_t i = 1; i < call->request->count; i++) {
        counter found;
        BZ_TRY(fetch_counter(call, i, &found, error));
        reply_value(call, &found);
    }
    return BIZID_OK;
}

bizid_status bz_run_mget(const bz_resp_call *call, bizid_error *error)
{
    bz_resp_array(call->out, call->request->count - 1);
    return bz_run_get(call, error);
}

bizid_status bz_run_exists(const bz_resp_call *call, bizid_error *error)
{
    int64_t existing = 0;
    for (size_t i = 1; i < call->request->count; i++) {
        counter found;
        BZ_TRY(fetch_counter(call, i, &found, error));
        existing += found.exists;
    }
    bz_resp_integer(call->out, existing);
    return BIZID_OK;
}

bizid_status bz_run_type(const bz_resp_call *call, bizid_error *error)
{
    counter found;
    BZ_TRY(fetch_counter(call, 1, &found, error));
    bz_resp_status(call->out, found.exists ? "string" : "none");
    return BIZID_OK;
}

static bool is_in_milliseconds(const char *name)
{
    return g_ascii_toupper(name[0]) == 'P';
}

/* The command or option `name` gives the unit and the origin: P… is milliseconds, …AT is since
 * 1970. SET and its kin want a `positive` time. */
static bizid_status read_expiry(const bz_resp_request *request, size_t index, const char *name,
                                bool positive, int64_t now, int64_t *expires_at_ms,
                                bizid_error *error)
{
    int64_t time = 0;
    BZ_TRY(read_integer(request, index, &time, error));
    int64_t unit = is_in_milliseconds(name) ? 1 : 1000;
    if ((positive && time <= 0) || time > EXPIRY_MAX_MS / unit || time < -EXPIRY_MAX_MS / unit) {
        g_autofree char *command = g_ascii_strdown(request->words[0], -1);
        return bz_fail(error, BIZID_INVALID, "invalid expire time in '%s' command", command);
    }
    int64_t origin = g_ascii_toupper(name[strlen(name) - 1]) == 'T' ? 0 : now;
    *expires_at_ms = MAX(origin + time * unit, 1);
    return BIZID_OK;
}

static bizid_status read_value(const bz_resp_request *request, size_t index, int64_t *value,
                               bizid_error *error)
{
    if (!bz_word_to_integer(request, index, value) || *value < 0) {
        return bz_fail(error, BIZID_INVALID,
                       BZ_NOT_AN_INTEGER ": bizid holds counters from 0 up, and nothing else");
    }
    return BIZID_OK;
}

static bizid_status assign_counter(const bz_resp_call *call, const assignment *wanted,
                                   bizid_error *error)
{
    counter old;
    BZ_TRY(fetch_counter(call, 1, &old, error));
    bool done = old.exists ? !wanted->only_if_new : !wanted->only_if_old;
    if (done) {
        bool created = false;
        BZ_TRY(raise_to(call, wanted->value, wanted->only_if_new, &created, error));
        done = created || !wanted->only_if_new;
        if (!done) {
            BZ_TRY(fetch_counter(call, 1, &old, error));
        }
    }
    if (done && wanted->expires_at_ms != KEEP_EXPIRY &&
        wanted->expires_at_ms != old.expires_at_ms) {
        BZ_TRY(record_expiry(call, wanted->expires_at_ms, error));
    }
    if (wanted->reply_with_old) {
        reply_value(call, &old);
    } else if (done) {
        bz_resp_status(call->out, "OK");
    } else {
        bz_resp_null(call->out, call->resp3);
    }
    return BIZID_OK;
}

static bool is_expiry_option(const bz_resp_request *request, size_t index)
{
    return bz_word_is(request, index, "EX") || bz_word_is(request, index, "PX") ||
           bz_word_is(request, index, "EXAT") || bz_word_is(request, index, "PXAT");
}

/* SET NX with a short expiry takes a lock, unless it seeds a counter for a minute. */
static bizid_status refuse_lock(const bz_resp_request *request, const assignment *wanted,
                                int64_t now, bizid_error *error)
{
    int64_t life_ms = wanted->expires_at_ms - now;
    bool seeds = bz_word_is(request, 2, "0") && life_ms > MINUTE_MS;
    if (!wanted->only_if_new || wanted->expires_at_ms <= 0 || life_ms >= LONGEST_LOCK_MS || seeds) {
        return BIZID_OK;
    }
    return bz_fail(error, BIZID_INVALID,
                   "SET NX with an expiry under 10 minutes looks like a lock, which bizid would "
                   "never release; keep locks on the application's own Redis, and give bizid a "
                   "connection that only counts");
}

bizid_status bz_run_set(const bz_resp_call *call, bizid_error *error)
{
    const bz_resp_request *request = call->request;
    int64_t now = now_ms();
    assignment wanted = {0};
    for (size_t i = 3; i < request->count; i++) {
        bool no_expiry_yet = wanted.expires_at_ms == 0;
        if (bz_word_is(request, i, "NX") && !wanted.only_if_old) {
            wanted.only_if_new = true;
        } else if (bz_word_is(request, i, "XX") && !wanted.only_if_new) {
            wanted.only_if_old = true;
        } else if (bz_word_is(request, i, "GET")) {
            wanted.reply_with_old = true;
        } else if (bz_word_is(request, i, "KEEPTTL") && no_expiry_yet) {
            wanted.expires_at_ms = KEEP_EXPIRY;
        } else if (is_expiry_option(request, i) && no_expiry_yet && i + 1 < request->count) {
            BZ_TRY(read_expiry(request, i + 1, request->words[i], true, now, &wanted.expires_at_ms,
                               error));
            i++;
        } else {
            return bz_fail(error, BIZID_INVALID, "syntax error");
        }
    }
    BZ_TRY(refuse_lock(request, &wanted, now, error));
    BZ_TRY(read_value(request, 2, &wanted.value, error));
    return assign_counter(call, &wanted, error);
}

bizid_status bz_run_setex(const bz_resp_call *call, bizid_error *error)
{
    const bz_resp_request *request = call->request;
    assignment wanted = {0};
    BZ_TRY(
        read_expiry(request, 2, request->words[0], true, now_ms(), &wanted.expires_at_ms, error));
    BZ_TRY(read_value(request, 3, &wanted.value, error));
    return assign_counter(call, &wanted, error);
}

bizid_status bz_run_getset(const bz_resp_call *call, bizid_error *error)
{
    assignment wanted = {.reply_with_old = true};
    BZ_TRY(read_value(call->request, 2, &wanted.value, error));
    return assign_counter(call, &wanted, error);
}

bizid_status bz_run_setnx(const bz_resp_call *call, bizid_error *error)
{
    int64_t value = 0;
    bool created = false;
    BZ_TRY(read_value(call->request, 2, &value, error));
    BZ_TRY(raise_to(call, value, true, &created, error));
    bz_resp_integer(call->out, created);
    return BIZID_OK;
}

/* Applies EXPIRE's NX, XX, GT and LT, for which no expiry is later than any. */
static bizid_status allows_expiry(const bz_resp_request *request, int64_t old, int64_t wanted,
                                  bool *allowed, bizid_error *error)
{
    *allowed = true;
    for (size_t i = 3; i < request->count; i++) {
        if (bz_word_is(request, i, "NX")) {
            *allowed &= old == 0;
        } else if (bz_word_is(request, i, "XX")) {
            *allowed &= old != 0;
        } else if (bz_word_is(request, i, "GT")) {
            *allowed &= old != 0 && wanted > old;
        } else if (bz_word_is(request, i, "LT")) {
            *allowed &= old == 0 || wanted < old;
        } else {
            return bz_fail(error, BIZID_INVALID, "Unsupported option %.64s", request->words[i]);
        }
    }
    return BIZID_OK;
}

bizid_status bz_run_expire(const bz_resp_call *call, bizid_error *error)
{
    const bz_resp_request *request = call->request;
    int64_t wanted = 0;
    counter found;
    bool allowed = false;
    BZ_TRY(read_expiry(request, 2, request->words[0], false, now_ms(), &wanted, error));
    BZ_TRY(fetch_counter(call, 1, &found, error));
    BZ_TRY(allows_expiry(request, found.expires_at_ms, wanted, &allowed, error));
    /* Recipes renew the expiry after every INCR, and a write for each would cut their rate to a
     * ninth on a file. */
    enum { NEAR_ENOUGH_MS = 100 };
    bool near_enough = found.expires_at_ms != 0 && wanted >= found.expires_at_ms &&
                       wanted - found.expires_at_ms < NEAR_ENOUGH_MS;
    if (found.exists && allowed && !near_enough) {
        BZ_TRY(record_expiry(call, wanted, error));
    }
    bz_resp_integer(call->out, found.exists && allowed);
    return BIZID_OK;
}

bizid_status bz_run_persist(const bz_resp_call *call, bizid_error *error)
{
    counter found;
    BZ_TRY(fetch_counter(call, 1, &found, error));
    if (found.expires_at_ms != 0) {
        BZ_TRY(record_expiry(call, 0, error));
    }
    bz_resp_integer(call->out, found.expires_at_ms != 0);
    return BIZID_OK;
}

bizid_status bz_run_ttl(const bz_resp_call *call, bizid_error *error)
{
    counter found;
    BZ_TRY(fetch_counter(call, 1, &found, error));
    if (found.expires_at_ms == 0) {
        bz_resp_integer(call->out, found.exists ? -1 : -2);
    } else {
        int64_t left = MAX(found.expires_at_ms - now_ms(), 0);
        bool exact = is_in_milliseconds(call->request->words[0]);
        bz_resp_integer(call->out, exact ? left : (left + 500) / 1000);
    }
    return BIZID_OK;
}
