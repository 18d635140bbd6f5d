#include "issue/ids/uuid7.h"

#include "base/error.h"
#include "issue/ids/id_call.h"
#include "issue/issuer.h"

#include <openssl/rand.h>
#include <pthread.h>

enum { COUNTER_BITS = 42, LOW_COUNTER_BITS = 30, TAILS = 128, TEXT_LENGTH = 36 };

static const char uuid_shape[] = "xxxxxxxx-xxxx-7xxx-xxxx-xxxxxxxxxxxx";

/* The words of a call's state. */
enum { TIME, COUNTER, TAIL, LEFT };

/* A call to OpenSSL costs far more than a UUID, so random words are drawn many at a time. */
typedef struct random_pool {
    uint32_t words[TAILS];
    size_t left;
} random_pool;

/* It belongs to a runtime, so a child of fork() draws its own. */
typedef struct source {
    pthread_mutex_t lock;
    int64_t time_ms;
    uint64_t counter;
    random_pool pool;
} source;

static bool draw(random_pool *pool, uint32_t *word)
{
    if (pool->left == 0) {
        if (RAND_bytes((unsigned char *)pool->words, sizeof pool->words) != 1) {
            return false;
        }
        pool->left = TAILS;
    }
    *word = pool->words[--pool->left];
    return true;
}

static char *put_hex(char *out, unsigned digits, uint64_t value)
{
    for (unsigned i = digits; i-- > 0; value >>= 4) {
        out[i] = "0123456789abcdef"[value & 15];
    }
    return out + digits + 1;
}

static void print(const uint64_t *state, bizid_number *number)
{
    uint64_t variant = UINT64_C(2) << 62;
    uint64_t low = variant | (state[COUNTER] & ((1U << LOW_COUNTER_BITS) - 1)) << 32 | state[TAIL];
    memcpy(number->text, uuid_shape, sizeof uuid_shape);
    char *out = put_hex(number->text, 8, state[TIME] >> 16);
    out = put_hex(out, 4, state[TIME]);
    out = put_hex(out + 1, 3, state[COUNTER] >> LOW_COUNTER_BITS);
    put_hex(put_hex(out, 4, low >> 48), 12, low);
    number->length = TEXT_LENGTH;
    number->serial = 0;
}

bool bz_uuid7_read(const char *text, size_t length, int64_t *time_ms)
{
    enum { TIME_END = 13, VARIANT_AT = 19 };
    *time_ms = 0;
    for (size_t i = 0; length == TEXT_LENGTH && i < length; i++) {
        int digit = g_ascii_xdigit_value(text[i]);
        if (uuid_shape[i] == 'x' ? digit < 0 : text[i] != uuid_shape[i]) {
            return false;
        }
        *time_ms = i < TIME_END && digit >= 0 ? *time_ms * 16 + digit : *time_ms;
    }
    return length == TEXT_LENGTH && g_ascii_xdigit_value(text[VARIANT_AT]) >> 2 == 2;
}

/* While the clock is behind the last UUID, the counter runs on, and at last carries into the time.
 */
static bool reserve_locked(source *shared, int64_t now_ms, uint64_t count, uint64_t *state)
{
    uint32_t high = 0;
    uint32_t low = 0;
    if (now_ms > shared->time_ms || (shared->counter + count) >> COUNTER_BITS) {
        if (!draw(&shared->pool, &high) || !draw(&shared->pool, &low)) {
            return false;
        }
        /* The top bit is left clear, as room to count. */
        shared->counter = ((uint64_t)high << 32 | low) >> (64 - COUNTER_BITS + 1);
        shared->time_ms = MAX(now_ms, shared->time_ms + 1);
    }
    if (!draw(&shared->pool, &low)) {
        return false;
    }
    state[TIME] = (uint64_t)shared->time_ms;
    state[COUNTER] = shared->counter;
    state[TAIL] = low;
    state[LEFT] = count;
    shared->counter += count;
    return true;
}

static bizid_status reserve(bz_runtime *runtime, uint64_t count, uint64_t *state,
                            bizid_error *error)
{
    source *shared = runtime->issuers[BZ_UUID7];
    int64_t now_ms = bz_now_ms(&runtime->store->options);
    pthread_mutex_lock(&shared->lock);
    bool reserved = reserve_locked(shared, now_ms, count, state);
    pthread_mutex_unlock(&shared->lock);
    return reserved ? BIZID_OK
                    : bz_fail(error, BIZID_FAILED,
                              "OpenSSL gives no random bytes for a UUID; check its configuration");
}

/* A batch that must come out the same again keeps its first tail: the counter tells its ids apart.
 */
static bool produce_alike(bz_call *call, bizid_number *number)
{
    if (call->state[LEFT] == 0) {
        return false;
    }
    print(call->state, number);
    call->state[COUNTER]++;
    call->state[LEFT]--;
    return true;
}

/* A batch without a key has no use for its binding's name, and keeps its random words there. */
static bool produce(bz_call *call, bizid_number *number)
{
    enum { UNUSED_TAILS = BZ_REMEMBERED_WORDS };
    bool produced = produce_alike(call, number);
    uint64_t *unused = &call->state[UNUSED_TAILS];
    unsigned char *tails = (unsigned char *)call->binding.name;
    if (call->state[LEFT] && !*unused && RAND_bytes(tails, TAILS * sizeof(uint32_t)) == 1) {
        *unused = TAILS;
    }
    if (*unused) {
        uint32_t tail = 0;
        memcpy(&tail, tails + --*unused * sizeof tail, sizeof tail);
        call->state[TAIL] = tail;
    }
    return produced;
}

static bizid_status start(bz_call *call, const bizid_request *request, bizid_error *error)
{
    BZ_TRY(reserve(call->runtime, call->count, call->state, error));
    BZ_TRY(bz_id_begin(call, request, error));
    call->produce = request->key ? produce_alike : produce;
    bz_id_finish(call, NULL);
    return BIZID_OK;
}

static bizid_status peek(bz_runtime *runtime, const bz_definition *definition,
                         const bizid_request *request, bizid_number *number, bizid_error *error)
{
    uint64_t state[BZ_REMEMBERED_WORDS];
    BZ_TRY(bz_id_check(definition, request, error));
    BZ_TRY(reserve(runtime, 1, state, error));
    print(state, number);
    return BIZID_OK;
}

/* UUIDs never run out, so a peek may as well be a real one. */
static bool take(bz_runtime *runtime, const bz_definition *definition, const bizid_request *request,
                 bizid_number *number)
{
    return !request->key && peek(runtime, definition, request, number, NULL) == BIZID_OK;
}

static bizid_status prepare(G_GNUC_UNUSED bz_runtime *runtime, const bz_definition *definition,
                            const bizid_request *request, bizid_error *error)
{
    return bz_id_check(definition, request, error);
}

static void *open_source(G_GNUC_UNUSED bz_runtime *runtime)
{
    source *shared = g_new0(source, 1);
    pthread_mutex_init(&shared->lock, NULL);
    shared->time_ms = -1;
    return shared;
}

static void close_source(void *state)
{
    pthread_mutex_destroy(&((source *)state)->lock);
    g_free(state);
}

const bz_issuer bz_uuid7_issuer = {.start = start,
                                   .peek = peek,
                                   .take = take,
                                   .prepare = prepare,
                                   .open = open_source,
                                   .close = close_source};
