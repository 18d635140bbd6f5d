#include "store/redis/packing.h"

#include "base/digits.h"
#include "store/redis/net/reply.h"

enum {
    WORD = 8,
    ASK_SIZE = 16 * WORD + 1 + 2 * BZ_SERIAL_DIGITS + 6, /* without its six texts */
    QUICK_ANSWER_SIZE = 1 + 3 * WORD,
    ANSWER_SIZE = 1 + 5 * WORD + BZ_SERIAL_DIGITS + 1
};

/* Lua's numbers are doubles, and so exact only below this. */
#define EXACT_END (UINT64_C(1) << 53)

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
    bz_put_decimal(out, BZ_SERIAL_DIGITS, serial);
    return out + BZ_SERIAL_DIGITS;
}

static char *put_text(char *out, const char *prefix, const char *text)
{
    return stpcpy(stpcpy(out, prefix), text) + 1;
}

void bz_ask_pack(bz_script_call *call, const bz_shard *shard, const bz_seen *seen,
                 const char *machine, const bz_reservation *reservation, int64_t now_ms)
{
    static const char purposes[] = {[BZ_FOR_NUMBERS] = 'n',
                                    [BZ_FOR_BLOCK] = 'b',
                                    [BZ_FOR_LEDGER] = 'g',
                                    [BZ_FOR_LEASE] = 'l',
                                    [BZ_FOR_KEY] = 'k'};
    const bz_counter_spec *counter = &reservation->counter;
    bz_request_record request = {.key = "", .details = ""};
    if (reservation->key) {
        request = bz_request_record_of(reservation, now_ms);
    }
    const char *groups = counter->groups ? counter->groups : "";
    const char *key_letter = reservation->key ? "k" : "";
    bool quick = reservation->purpose == BZ_FOR_NUMBERS && !*machine;
    int64_t day = now_ms / BZ_DAY_MS;
    bz_script_call_add_key(call, shard->key, "");
    char *out = bz_script_call_add_blank(call, ASK_SIZE + strlen(shard->version) + strlen("c") +
                                                   strlen(counter->name) + strlen(key_letter) +
                                                   strlen(request.key) + strlen(request.details) +
                                                   strlen(groups) + strlen(machine));

    /* What lua/quick.lua reads. */
    out = put_double(out, quick ? (double)reservation->count : 0);
    out = put_double(out, (double)seen->count);
    out = put_double(out, (double)MIN(counter->start, EXACT_END));
    out = put_double(out, (double)MIN(counter->end, EXACT_END));
    out = put_double(out, (double)seen->generation);
    out = put_double(out, (double)day);
    out = put_double(out, counter->keep_days);
    out = put_double(out, (double)request.expires_at_ms);
    out = put_text(out, "", shard->version);
    out = put_text(out, "c", counter->name);
    out = put_text(out, key_letter, request.key);
    out = put_text(out, "", request.details);

    /* What only lua/reserve.lua does. */
    *out++ = purposes[reservation->purpose];
    out = put_serial(out, counter->start);
    out = put_serial(out, counter->end);
    out = put_double(out, (double)reservation->count);
    out = put_double(out, (double)reservation->least);
    out = put_double(out, (double)counter->headroom);
    out = put_double(out, (double)counter->head_start);
    out = put_double(out, counter->period);
    out = put_double(out, (double)counter->ends_at_ms);
    out = put_double(out, (double)now_ms);
    out = put_double(out, (double)seen->visited);
    out = put_text(out, "", groups);
    put_text(out, "", machine);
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
    for (const char *end = *in + BZ_SERIAL_DIGITS; *in < end; ++*in) {
        serial = serial * 10 + (uint64_t)(**in - '0');
    }
    return serial;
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
        got.outcome = BZ_ANSWER_ISSUED;
        got.first = take_double(&in);
        got.granted = asked;
    } else {
        got.first = take_serial(&in);
        got.granted = take_double(&in);
        got.wait_for = take_double(&in);
        got.wishes = take_double(&in);
        got.details = in;
        in += strlen(in) + 1;
    }
    *offset = MIN((size_t)(in - answers), reply->len);
    return got;
}
