/* A cursor takes chunks of serials from a block series' shared block, and serves them with no lock.
 * For any other series it makes the ordinary call. */
#include "base/clock.h"
#include "base/digits.h"
#include "base/error.h"
#include "base/thread.h"
#include "catalog/counter.h"
#include "client/handle.h"
#include "issue/issuer.h"

enum { CHUNK_MAX = 65536, LINE_PAIR = 2 * BZ_CACHE_LINE };

struct bizid_cursor {
    _Alignas(LINE_PAIR) bz_range chunk; /* aligned, so that two threads share no cache line */
    uint64_t chunk_size;

    /* The chunk holds while these stay as they were, and during these seconds. */
    uint64_t revocations;
    const bz_definition *definition;
    int64_t from;
    int64_t until;
    bool timeless; /* its text does not follow the clock */

    bz_layout layout;
    bizid_number number;
    bz_hundred hundred; /* the serials that print like `number` */

    bizid_series *series;
    bizid_store *store;
    bizid_request request;
    bizid_pair params[BZ_PARAMS_MAX + 1];
};

static bizid_status check_request(bizid_series *series, const bizid_request *request,
                                  bizid_error *error)
{
    const bz_definition *definition = NULL;
    BZ_TRY(bz_series_definition(series, &definition, error));
    if (request->key || definition->settings.mode == BZ_GAPLESS) {
        return bz_fail(error, BIZID_INVALID,
                       "%s: a cursor takes no request key, and so serves no gapless series; use "
                       "bizid_next()",
                       series->name);
    }
    if (!definition->template) {
        return request->date || (request->params && request->params->name)
                   ? bz_fail(error, BIZID_INVALID, "%s takes no parameters or date", series->name)
                   : BIZID_OK;
    }
    bz_bound_request bound;
    return bz_request_bind(definition, request, bz_now_seconds(&series->store->options), &bound,
                           error);
}

bizid_status bizid_cursor_open(bizid_series *series, const bizid_request *request,
                               bizid_cursor **cursor, bizid_error *error)
{
    bizid_request given = request ? *request : (bizid_request){0};
    *cursor = NULL;
    BZ_TRY(check_request(series, &given, error));
    bizid_cursor *opened = g_aligned_alloc0(1, sizeof *opened, LINE_PAIR);
    for (size_t i = 0; given.params && given.params[i].name; i++) {
        opened->params[i].name = g_strdup(given.params[i].name);
        opened->params[i].value = g_strdup(given.params[i].value);
    }
    opened->request = (bizid_request){.params = opened->params, .date = g_strdup(given.date)};
    opened->series = series;
    opened->store = series->store;
    *cursor = opened;
    return BIZID_OK;
}

void bizid_cursor_free(bizid_cursor *cursor)
{
    if (!cursor) {
        return;
    }
    for (const bizid_pair *pair = cursor->params; pair->name; pair++) {
        g_free((char *)pair->name);
        g_free((char *)pair->value);
    }
    g_free((char *)cursor->request.date);
    g_aligned_free(cursor);
}

static inline bool has_serial(const bizid_cursor *cursor)
{
    if (cursor->chunk.next == cursor->chunk.end ||
        cursor->revocations != cursor->store->revocations ||
        cursor->definition != cursor->series->definition) {
        return false;
    }
    if (cursor->timeless) {
        return true;
    }
    int64_t now = bz_now_seconds(&cursor->store->options);
    return now >= cursor->from && now < cursor->until;
}

/* Takes a new chunk, twice the size of the last if the block can spare that, and prints its first
 * number. */
static bizid_status take_chunk(bizid_cursor *cursor, bizid_error *error)
{
    const bz_definition *definition = cursor->definition;
    bizid_batch batch;
    bz_call call = {.definition = definition,
                    .count = CLAMP(cursor->chunk_size * 2, 1, CHUNK_MAX),
                    .partial = true,
                    .batch = &batch};
    BZ_TRY(bz_runtime_get(cursor->store, &call.runtime, error));
    int64_t now = bz_now_seconds(&cursor->store->options);
    BZ_TRY(bz_call_wait(&call, bz_block_issuer.start, &cursor->request, error));
    bizid_batch_next(&batch, &cursor->number);

    cursor->chunk = batch.ranges[0];
    cursor->chunk_size = cursor->chunk.end - cursor->chunk.next + 1;
    cursor->layout = batch.layout;
    cursor->from = now;
    cursor->until = bz_text_holds_until(definition, now);
    cursor->timeless = cursor->request.date || definition->facts->finest == BZ_NEVER;
    return BIZID_OK;
}

/* Gives the serial alone if `serial` is not NULL, and otherwise the cursor's number. */
G_GNUC_NO_INLINE static bizid_status next_without_chunk(bizid_cursor *cursor, int64_t *serial,
                                                        bizid_error *error)
{
    /* Read first, so that a revocation at any later moment voids the new chunk. */
    cursor->revocations = cursor->store->revocations;
    if (cursor->chunk.next != cursor->chunk.end) {
        cursor->chunk_size = 0; /* it may double only what it has issued */
    }
    cursor->chunk = (bz_range){0};
    cursor->hundred = (bz_hundred){0};
    BZ_TRY(bz_series_definition(cursor->series, &cursor->definition, error));
    if (cursor->definition->settings.mode != BZ_BLOCK || cursor->store->options.one_shot) {
        return serial ? bizid_next_integer(cursor->series, &cursor->request, serial, error)
                      : bizid_next(cursor->series, &cursor->request, &cursor->number, error);
    }
    BZ_TRY(take_chunk(cursor, error));
    if (serial) {
        *serial = cursor->number.serial;
    }
    return BIZID_OK;
}

bizid_status bizid_cursor_next(bizid_cursor *cursor, const bizid_number **number,
                               bizid_error *error)
{
    *number = &cursor->number;
    if (!has_serial(cursor)) {
        return next_without_chunk(cursor, NULL, error);
    }
    uint64_t serial = cursor->chunk.next++;
    if (serial < cursor->hundred.end) {
        /* Only the last two digits differ. Printing all of it would double the call's time. */
        cursor->number.serial = (int64_t)serial;
        bz_put_pair(cursor->number.text + cursor->hundred.pair_at,
                    (unsigned)(serial - cursor->hundred.first));
    } else {
        bz_layout_print(&cursor->layout, cursor->definition->scrambler, serial, &cursor->number);
        cursor->hundred = bz_layout_hundred(&cursor->layout, &cursor->number);
    }
    return BIZID_OK;
}

bizid_status bizid_cursor_next_integer(bizid_cursor *cursor, int64_t *serial, bizid_error *error)
{
    if (!has_serial(cursor)) {
        return next_without_chunk(cursor, serial, error);
    }
    *serial = (int64_t)cursor->chunk.next++;
    return BIZID_OK;
}
