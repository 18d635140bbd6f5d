#include "store/redis/packing.h"

#include "base/digits.h"
#include "store/redis/reply.h"

#include <string.h>

enum {
    WORD = 8,
    SERIAL_DIGITS = 19,
    QUICK_ASK_SIZE = 5 * WORD,
    DETAILS_SIZE = 2 + 2 * SERIAL_DIGITS + 7 * WORD,
    QUICK_ANSWER_SIZE = 1 + 3 * WORD + SERIAL_DIGITS,
    ANSWER_SIZE = QUICK_ANSWER_SIZE + 3 * WORD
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

static void pack_details(bz_script_call *call, const bz_reservation *reservation, int64_t now_ms)
{
    static const char purposes[] = {
        [BZ_FOR_NUMBERS] = 'n', [BZ_FOR_BLOCK] = 'b', [BZ_FOR_LEDGER] = 'g', [BZ_FOR_LEASE] = 'l'};
    const bz_counter *counter = &reservation->counter;
    const char *key = reservation->key ? reservation->key : "";
    const char *note = reservation->note ? reservation->note : "";
    char *out = bz_script_call_add_blank(call, DETAILS_SIZE + strlen(counter->families) +
                                                   strlen(key) + strlen(note) + 3);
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
    out = put_double(out, (double)now_ms);
    stpcpy(stpcpy(stpcpy(out, counter->families) + 1, key) + 1, note);
}

void bz_ask_pack(bz_script_call *call, const bz_shard *shard, const bz_seen *seen,
                 const bz_reservation *reservation, int64_t now_ms)
{
    const bz_counter *counter = &reservation->counter;
    bz_script_call_add_key(call, shard->key, "");
    bz_script_call_add(call, shard->token, strlen(shard->token));

    size_t length = strlen(counter->name);
    char *out = bz_script_call_add_blank(call, 1 + length);
    *out = 'c';
    mempcpy(out + 1, counter->name, length);

    bool quick = reservation->purpose == BZ_FOR_NUMBERS && !reservation->key;
    out = bz_script_call_add_blank(call, QUICK_ASK_SIZE);
    out = put_double(out, quick ? (double)reservation->count : 0);
    out = put_double(out, (double)seen->count);
    out = put_bits(out, seen->generation << 32 | (uint32_t)(now_ms / BZ_DAY_MS));
    put_bits(put_bits(out, counter->start), counter->end);
    pack_details(call, reservation, now_ms);
}

bz_answer bz_answer_unpack(const redisReply *reply, uint64_t asked)
{
    const char *in = bz_reply_text(reply);
    bool quick = *in == 'q';
    if (!*in || reply->len < (quick ? QUICK_ANSWER_SIZE : ANSWER_SIZE)) {
        return (bz_answer){0};
    }
    bz_answer got = {.outcome = *in++};
    got.count = take_double(&in);
    got.confirmed = take_double(&in);
    uint64_t offset = take_double(&in);
    for (const char *end = in + SERIAL_DIGITS; in < end; in++) {
        got.first = got.first * 10 + (uint64_t)(*in - '0');
    }
    got.first += offset;
    if (quick) {
        got.outcome = BZ_ANSWER_ISSUED;
        got.granted = asked;
        return got;
    }
    got.granted = take_double(&in);
    got.wait_for = take_double(&in);
    got.wishes = take_double(&in);
    got.note = in;
    return got;
}
