#include "store/redis/packing.h"

#include "base/digits.h"
#include "store/redis/reply.h"

#include <string.h>

enum {
    WORD = 8,
    SERIAL_DIGITS = 19,
    STAMP_DIGITS = 15,
    TERMS_SIZE = 3 * WORD,
    SHORT_ASK_SIZE = 2 * WORD + 3, /* these two are without the characters of their texts */
    DETAILS_SIZE = STAMP_DIGITS + TERMS_SIZE + 2 + 2 * SERIAL_DIGITS + 7 * WORD + 3,
    QUICK_ANSWER_SIZE = 1 + 5 * WORD + TERMS_SIZE + SERIAL_DIGITS,
    ANSWER_SIZE = 1 + 5 * WORD + SERIAL_DIGITS + 1
};

/* Lua's numbers are doubles. */
typedef union word {
    uint64_t bits;
    double number;
} word;

static char *put_bits(char *out, uint64_t bits)
{
    bits = GUINT64_TO_LE(bits);
    return mempcpy(out, &bits, WORD);
}

static char *put_double(char *out, double number)
{
    return put_bits(out, (word){.number = number}.bits);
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
    return reservation->purpose == BZ_FOR_NUMBERS && !reservation->key &&
           reservation->least == reservation->count;
}

/* Whether the script can do with the details of the ask before. */
static bool is_like(const bz_ask *ask, const bz_ask *before)
{
    const bz_counter *one = &ask->reservation->counter;
    const bz_counter *other = &before->reservation->counter;
    return is_quick(ask->reservation) && is_quick(before->reservation) &&
           ask->seen.stamp == before->seen.stamp &&
           ask->seen.generation == before->seen.generation && one->families == other->families &&
           one->period == other->period && one->daily == other->daily &&
           one->start == other->start && one->end == other->end &&
           one->headroom == other->headroom && one->ends_at_ms == other->ends_at_ms &&
           one->keep_days == other->keep_days;
}

void bz_ask_pack(bz_script_call *call, const bz_shard *shard, const bz_ask *ask,
                 const bz_ask *before, int64_t now_ms)
{
    const bz_reservation *reservation = ask->reservation;
    const bz_counter *counter = &reservation->counter;
    bz_script_call_add_key(call, shard->key, "");

    const char *key = reservation->key ? reservation->key : "";
    const char *note = reservation->note ? reservation->note : "";
    size_t details = before && is_like(ask, before)
                         ? 0
                         : DETAILS_SIZE + strlen(counter->families) + strlen(key) + strlen(note);
    char *out = bz_script_call_add_blank(call, SHORT_ASK_SIZE + strlen(shard->token) +
                                                   strlen(counter->name) + details);
    out = put_double(out, is_quick(reservation) ? (double)reservation->count : 0);
    out = put_text(put_double(out, (double)ask->seen.count), shard->token);
    *out++ = 'c';
    out = put_text(out, counter->name);
    if (details) {
        out = mempcpy(out, shard->token, STAMP_DIGITS);
        out = put_bits(out, ask->seen.generation << 32 | (uint32_t)(now_ms / BZ_DAY_MS));
        out = put_bits(put_bits(out, counter->start), counter->end);
        /* To the second, so that the asks of one second are alike. */
        out = put_details(out, reservation, is_quick(reservation) ? now_ms / 1000 * 1000 : now_ms);
        put_text(put_text(put_text(out, counter->families), key), note);
    }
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
        in += WORD; /* the dirty count */
        uint64_t taken = take_double(&in);
        in += WORD + TERMS_SIZE; /* what is allowed, and on which terms */
        got.first = take_serial(&in) + taken;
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
