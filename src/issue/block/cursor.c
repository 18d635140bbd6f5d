/* A cursor carves chunks from a block series' shared cache, and then writes nothing shared. For
 * any other series it makes the ordinary call. */
#include "base/digits.h"
#include "base/error.h"
#include "base/thread.h"
#include "client/process.h"
#include "issue/block/alarm.h"
#include "issue/counter.h"
#include "issue/issuer.h"

enum { CHUNK_MAX = 65536, CHUNK_WORTH_AN_ALARM = 4096, LINE_PAIR = 2 * BZ_CACHE_LINE };
_Static_assert(CHUNK_MAX <= BZ_PULSE_STEP, "a pulse must put any chunk out of reach");

struct bizid_cursor {
    _Alignas(LINE_PAIR) bz_range chunk; /* aligned, so that two threads share no cache line */
    /* While the bell is silent, serials below `sure_end` need no other check, and those below
     * `pair_end` differ from `number` only in their last two digits. Both have `pulse` added, so
     * that one comparison also finds a later pulse. */
    bz_bell bell;
    uint64_t sure_end;
    uint64_t pair_end;
    uint64_t hundred;
    char *pair;
    bizid_number number;

    uint64_t pulse;
    uint64_t epoch;
    bool timeless; /* its text does not follow the clock */
    int64_t from;  /* otherwise, the seconds for which the chunk holds */
    int64_t until;
    int64_t refused_at;
    const bizid_options *options;
    bz_scrambler *scrambler;
    bz_layout layout;

    uint64_t chunk_size;
    bizid_series *series;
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
    bz_minute minute = 0;
    bz_binding binding;
    int64_t now = bz_now_seconds(&series->store->options);
    return bz_request_bind(definition, request, now, &minute, &binding, error);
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
    opened->options = &series->store->options;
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

/* The pulse comes first: after fork(), the parent's bell may not be mapped. */
static inline bool is_open(const bizid_cursor *cursor, uint64_t serial, uint64_t end)
{
    return G_LIKELY(serial + atomic_load_explicit(&bz_pulse, memory_order_relaxed) < end) &&
           G_LIKELY(bz_bell_is_silent(&cursor->bell));
}

/* Whether something will say when the date changes. */
static bool find_bell(bizid_cursor *cursor, int64_t now)
{
    static const _Atomic unsigned never_rung;
    if (cursor->timeless) {
        cursor->bell = (bz_bell){&never_rung, 0};
        return true;
    }
    if (cursor->options->clock || cursor->chunk_size < CHUNK_WORTH_AN_ALARM ||
        cursor->refused_at == now) {
        return false;
    }
    int64_t second = bz_alarm_second(&cursor->bell);
    bool found = second >= cursor->from && second < cursor->until;
    cursor->refused_at = found ? 0 : now;
    return found;
}

/* Checks all that the short ways do not, and opens them if it can. */
static bool has_number(bizid_cursor *cursor)
{
    if (is_open(cursor, cursor->chunk.next, cursor->sure_end)) {
        return true;
    }
    /* The pulse is read first: a change at any later moment closes them again. */
    cursor->pulse = bz_pulse;
    cursor->sure_end = cursor->pair_end = 0;
    int64_t now = cursor->timeless ? 0 : bz_now_seconds(cursor->options);
    if (cursor->chunk.next == cursor->chunk.end || cursor->epoch != bz_epoch ||
        (!cursor->timeless && (now < cursor->from || now >= cursor->until))) {
        return false;
    }
    cursor->sure_end = find_bell(cursor, now) ? cursor->chunk.end + cursor->pulse : 0;
    return true;
}

/* Takes a new chunk, and prints its first number. */
static bizid_status carve(bizid_cursor *cursor, const bz_definition *definition, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(cursor->series->store, &runtime, error));
    int64_t now = bz_now_seconds(cursor->options);
    bz_call call;
    bz_call_init(&call, runtime, definition, CLAMP(cursor->chunk_size * 2, 1, CHUNK_MAX));
    call.partial = true;
    BZ_TRY(bz_call_run(&call, bz_block_issuer.start, &cursor->request, error));

    cursor->chunk = call.ranges[0];
    cursor->chunk_size = cursor->chunk.end - cursor->chunk.next;
    cursor->scrambler = call.scrambler;
    cursor->layout = call.binding.layout;
    cursor->from = now;
    cursor->until = bz_text_holds_until(definition, now);
    cursor->timeless = cursor->request.date || definition->facts->finest == BZ_NEVER;
    bz_layout_print(&cursor->layout, cursor->scrambler, cursor->chunk.next++, &cursor->number);
    return BIZID_OK;
}

__attribute__((noinline, cold)) static bizid_status
next_without_chunk(bizid_cursor *cursor, int64_t *serial, bizid_error *error)
{
    /* The epoch is read first: a change at any later moment voids the chunk. */
    cursor->epoch = bz_epoch;
    cursor->chunk = (bz_range){0};
    const bz_definition *definition = NULL;
    BZ_TRY(bz_series_definition(cursor->series, &definition, error));
    if (definition->settings.mode != BZ_BLOCK || cursor->options->one_shot) {
        return serial ? bizid_next_integer(cursor->series, &cursor->request, serial, error)
                      : bizid_next(cursor->series, &cursor->request, &cursor->number, error);
    }
    BZ_TRY(carve(cursor, definition, error));
    if (serial) {
        *serial = cursor->number.serial;
    }
    return BIZID_OK;
}

G_GNUC_NO_INLINE static bizid_status next_printed(bizid_cursor *cursor, bizid_error *error)
{
    if (!has_number(cursor)) {
        return next_without_chunk(cursor, NULL, error);
    }
    uint64_t serial = cursor->chunk.next++;
    bizid_number *number = &cursor->number;
    bz_layout_print(&cursor->layout, cursor->scrambler, serial, number);
    bz_hundred like = bz_layout_hundred(&cursor->layout, number);
    cursor->hundred = like.first;
    cursor->pair_end = MIN(like.end + cursor->pulse, cursor->sure_end);
    cursor->pair = number->text + like.pair_at;
    return BIZID_OK;
}

bizid_status bizid_cursor_next(bizid_cursor *cursor, const bizid_number **number,
                               bizid_error *error)
{
    uint64_t serial = cursor->chunk.next;
    *number = &cursor->number;
    if (!is_open(cursor, serial, cursor->pair_end)) {
        return next_printed(cursor, error);
    }
    cursor->chunk.next = serial + 1;
    cursor->number.serial = (int64_t)serial;
    bz_put_pair(cursor->pair, (unsigned)(serial - cursor->hundred));
    return BIZID_OK;
}

__attribute__((noinline, cold)) static bizid_status
next_checked(bizid_cursor *cursor, int64_t *serial, bizid_error *error)
{
    if (!has_number(cursor)) {
        return next_without_chunk(cursor, serial, error);
    }
    *serial = (int64_t)cursor->chunk.next++;
    return BIZID_OK;
}

bizid_status bizid_cursor_next_integer(bizid_cursor *cursor, int64_t *serial, bizid_error *error)
{
    uint64_t next = cursor->chunk.next;
    if (!is_open(cursor, next, cursor->sure_end)) {
        int64_t checked = 0; /* so that, inlined, the caller's variable may stay in a register */
        BZ_TRY(next_checked(cursor, &checked, error));
        *serial = checked;
        return BIZID_OK;
    }
    cursor->chunk.next = next + 1;
    *serial = (int64_t)next;
    return BIZID_OK;
}
