#include "store/redis/packing.h"

#include "base/digits.h"
#include "store/redis/net/reply.h"

#include <string.h>

enum {
    WORD = 8,
    SERIAL_DIGITS = 19,
    EXACT_BITS = 53,
    DAY_BITS = 20,
    SHORT_ASK_SIZE = 5 * WORD + BZ_REPL_ID_DIGITS + 2, /* these two are without their texts */
    DETAILS_SIZE = 2 + 2 * SERIAL_DIGITS + 7 * WORD + 1,
    QUICK_ANSWER_SIZE = 1 + 6 * WORD,
    ANSWER_SIZE = 1 + 5 * WORD + SERIAL_DIGITS + 1
};

/* Lua's numbers are doubles. */
typedef union word {
    uint64_t bits;
    double number;
} word;

static char *put_double(char *out, double number)
{
    uint64_t bits = GUINT64_TO_LE((word){.number = number}.bits);
    return mempcpy(out, &bits, WORD);
}

static char *put_serial(char *out, uint64_t serial)
{
    bz_put_decimal(out, SERIAL_DIGITS, serial);
    return out + SERIAL_DIGITS;
}

static uint64_t take_double(const char **in)
{
    word read;
    memcpy(&read.bits, *in, WORD);
    read.bits = GUINT64_FROM_LE(read.bits);
    *in += WORD;
    return read.number > 0 && read.number < 0x1p63 ? (uint64_t)read.number : 0;
}

static uint64_t take_serial(const char **in)
{
    uint64_t serial = 0;
    for (const char *end = *in + SERIAL_DIGITS; *in < end; ++*in) {
        serial = serial * 10 + (uint64_t)(**in - '0');
    }
    return serial;
}

static char *put_text(char *out, const char *text)
{
    return stpcpy(out, text) + 1;
}

static char *put_details(char *out, const bz_reservation *reservation, int64_t now_ms)
{
    static const char purposes[] = {
        [BZ_FOR_NUMBERS] = 'n', [BZ_FOR_BLOCK] = 'b', [BZ_FOR_LEDGER] = 'g', [BZ_FOR_LEASE] = 'l'};
    const bz_counter *counter = &reservation->counter;
    *out++ = purposes[reservation->purpose];
    *out++ = counter->daily ? 'd' : '-';
    out = put_serial(out, counter->start);
    out = put_serial(out, counter->end);
    out = put_double(out, (double)reservation->count);
    out = put_double(out, (double)reservation->least);
    out = put_double(out, (double)counter->headroom);
    out = put_double(out, counter->period);
    out = put_double(out, (double)counter->ends_at_ms);
    out = put_double(out, counter->keep_days);
    return put_double(out, (double)now_ms);
}

static bool is_quick(const bz_reservation *reservation)
{
    return reservation->purpose == BZ_FOR_NUMBERS && reservation->least == reservation->count;
}

/* Whether the script can do with the details of the ask before. */
static bool is_like(const bz_ask *ask, const bz_ask *before)
{
    const bz_counter *one = &ask->reservation->counter;
    const bz_counter *other = &before->reservation->counter;
    return is_quick(ask->reservation) && is_quick(before->reservation) &&
           one->groups == other->groups && one->period == other->period &&
           one->daily == other->daily && one->start == other->start && one->end == other->end &&
           one->headroom == other->headroom && one->ends_at_ms == other->ends_at_ms &&
           one->keep_days == other->keep_days;
}

/* What a counter's head was worked out for. Only the bounds are hashed, so that under the same ones
 * each generation and day has terms of its own. */
static uint64_t terms_of(const bz_ask *ask, int64_t now_ms)
{
    const uint64_t mixer = 0x9E3779B97F4A7C15;
    const bz_counter *counter = &ask->reservation->counter;
    uint64_t bounds = (counter->start * mixer + counter->end) * mixer >> (64 - EXACT_BITS);
    uint64_t era = ask->seen.generation << DAY_BITS | (uint64_t)(now_ms / BZ_DAY_MS);
    return bounds ^ era;
}

void bz_ask_pack(bz_script_call *call, const bz_shard *shard, const bz_ask *ask,
                 const bz_ask *before, int64_t now_ms)
{
    const bz_reservation *reservation = ask->reservation;
    const bz_counter *counter = &reservation->counter;
    bz_script_call_add_key(call, shard->key, "");

    const char *key = reservation->key;
    const char *note = reservation->details ? reservation->details : "";
    size_t request = key ? strlen("k") + strlen(key) + strlen(note) + 2 : 0;
    size_t details = ask->brief || (before && is_like(ask, before))
                         ? 0
                         : DETAILS_SIZE + strlen(counter->groups);
    char *out =
        bz_script_call_add_blank(call, SHORT_ASK_SIZE + strlen(counter->name) + request + details);
    out = put_double(out, is_quick(reservation) ? (double)reservation->count : 0);
    out = put_double(out, (double)ask->seen.count);
    out = put_double(out, (double)shard->token);
    out = put_double(out, (double)terms_of(ask, now_ms));
    out = put_double(out, key ? (double)(now_ms + BZ_KEY_LIFE_MS) : 0);
    out = mempcpy(out, shard->repl_id, BZ_REPL_ID_DIGITS);
    *out++ = 'c';
    out = put_text(out, counter->name);
    if (key) {
        out = put_text(put_text(stpcpy(out, "k"), key), note);
    }
    if (details) {
        /* To the second, so that the asks of one second are alike. */
        out = put_details(out, reservation, is_quick(reservation) ? now_ms / 1000 * 1000 : now_ms);
        put_text(out, counter->groups);
    }
}

bool bz_answer_is_quick(const redisReply *reply)
{
    return *bz_reply_text(reply) == 'q';
}

bz_answer bz_answer_unpack(const redisReply *reply, size_t *offset, uint64_t asked)
{
    const char *answers = bz_reply_text(reply);
    size_t left = *answers ? reply->len - *offset : 0;
    const char *in = answers + (left ? *offset : 0);
    bool quick = *in == 'q';
    if (*in == 't' || left < (quick ? QUICK_ANSWER_SIZE : ANSWER_SIZE)) {
        *offset += *in == 't' ? MIN(left, 1) : left;
        return (bz_answer){0};
    }
    bz_answer got = {.outcome = *in++};
    got.count = take_double(&in);
    got.confirmed = take_double(&in);
    if (quick) {
        uint64_t billions = take_double(&in);
        got.first = billions * 1000000000 + take_double(&in) - asked;
        in += WORD + WORD; /* the most, and the terms */
        got.outcome = BZ_ANSWER_ISSUED;
        got.granted = asked;
    } else {
        got.first = take_serial(&in);
        got.granted = take_double(&in);
        got.wait_for = take_double(&in);
        got.wishes = take_double(&in);
        got.note = in;
        in += strlen(in) + 1;
    }
    *offset = MIN((size_t)(in - answers), reply->len);
    return got;
}
