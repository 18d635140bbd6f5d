#include "issue/ids/uuid7.h"

#include "base/clock.h"
#include "base/error.h"
#include "issue/ids/id_call.h"
#include "issue/issuer.h"

#include <openssl/rand.h>
#include <pthread.h>

enum { COUNTER_BITS = 42, LOW_COUNTER_BITS = 30, TEXT_LENGTH = 36 };

static const char uuid_shape[] = "xxxxxxxx-xxxx-7xxx-xxxx-xxxxxxxxxxxx";

/* It belongs to a runtime, so a child of fork() draws its own. */
typedef struct source {
    pthread_mutex_t lock;
    int64_t time_ms;
    uint64_t counter;
    bz_random_pool pool;
} source;

static bool draw_word(bz_random_pool *pool, uint32_t *word)
{
    if (pool->left == 0) {
        if (RAND_bytes((unsigned char *)pool->words, sizeof pool->words) != 1) {
            return false;
        }
        pool->left = BZ_RANDOM_WORDS;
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

static void print_uuid(const bz_id_run *ids, bizid_number *number)
{
    uint64_t variant = UINT64_C(2) << 62;
    uint64_t low =
        variant | (ids->uuid.counter & ((1U << LOW_COUNTER_BITS) - 1)) << 32 | ids->uuid.tail;
    memcpy(number->text, uuid_shape, sizeof uuid_shape);
    char *out = put_hex(number->text, 8, ids->uuid.time_ms >> 16);
    out = put_hex(out, 4, ids->uuid.time_ms);
    out = put_hex(out + 1, 3, ids->uuid.counter >> LOW_COUNTER_BITS);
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
static bool reserve_locked(source *shared, int64_t now_ms, uint64_t count, bz_id_run *ids)
{
    uint32_t high = 0;
    uint32_t low = 0;
    if (now_ms > shared->time_ms || (shared->counter + count) >> COUNTER_BITS) {
        if (!draw_word(&shared->pool, &high) || !draw_word(&shared->pool, &low)) {
            return false;
        }
        /* The top bit is left clear, as room to count. */
        shared->counter = ((uint64_t)high << 32 | low) >> (64 - COUNTER_BITS + 1);
        shared->time_ms = MAX(now_ms, shared->time_ms + 1);
    }
    if (!draw_word(&shared->pool, &low)) {
        return false;
    }
    ids->uuid.time_ms = (uint64_t)shared->time_ms;
    ids->uuid.counter = shared->counter;
    ids->uuid.tail = low;
    ids->uuid.left = count;
    shared->counter += count;
    return true;
}

static bizid_status reserve_uuids(bz_runtime *runtime, uint64_t count, bz_id_run *ids,
                                  bizid_error *error)
{
    source *shared = runtime->issuers[BZ_UUID7];
    int64_t now_ms = bz_now_ms(&runtime->store->options);
    pthread_mutex_lock(&shared->lock);
    bool reserved = reserve_locked(shared, now_ms, count, ids);
    pthread_mutex_unlock(&shared->lock);
    return reserved ? BIZID_OK
                    : bz_fail(error, BIZID_FAILED,
                              "OpenSSL gives no random bytes for a UUID; check its configuration");
}

/* A batch that must come out the same again keeps its first tail. The counter tells its ids apart.
 */
static bool next_repeatable_uuid(bz_id_run *ids, bizid_number *number)
{
    if (ids->uuid.left == 0) {
        return false;
    }
    print_uuid(ids, number);
    ids->uuid.counter++;
    ids->uuid.left--;
    return true;
}

static bool next_uuid(bz_id_run *ids, bizid_number *number)
{
    bool printed = next_repeatable_uuid(ids, number);
    uint32_t tail = 0;
    if (ids->uuid.left > 0 && draw_word(&ids->tails, &tail)) {
        ids->uuid.tail = tail;
    }
    return printed;
}

static bizid_status start_call(bz_call *call, const bizid_request *request, bizid_error *error)
{
    bz_id_call *self = NULL;
    BZ_TRY(reserve_uuids(call->runtime, call->count, &call->batch->ids, error));
    BZ_TRY(bz_id_call_new(call, request, &self, error));
    call->batch->ids.tails.left = 0;
    call->batch->next_id = request->key ? next_repeatable_uuid : next_uuid;
    bz_id_call_finish(self, NULL);
    return BIZID_OK;
}

static bizid_status peek_id(bz_runtime *runtime, const bz_definition *definition,
                            const bizid_request *request, bizid_number *number, bizid_error *error)
{
    bz_id_run ids;
    BZ_TRY(bz_id_check(definition, request, error));
    BZ_TRY(reserve_uuids(runtime, 1, &ids, error));
    print_uuid(&ids, number);
    return BIZID_OK;
}

/* UUIDs never run out, so a peek may as well be a real one. */
static bool take_id(bz_runtime *runtime, const bz_definition *definition,
                    const bizid_request *request, bizid_number *number)
{
    return !request->key && peek_id(runtime, definition, request, number, NULL) == BIZID_OK;
}

static bizid_status prepare_ids(G_GNUC_UNUSED bz_runtime *runtime, const bz_definition *definition,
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

const bz_issuer bz_uuid7_issuer = {.start = start_call,
                                   .peek = peek_id,
                                   .take = take_id,
                                   .prepare = prepare_ids,
                                   .open = open_source,
                                   .close = close_source};
