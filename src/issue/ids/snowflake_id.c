#include "issue/ids/snowflake_id.h"

#include "base/digits.h"
#include "base/error.h"
#include "client/handle.h"

enum { HEADROOM_MS = 300000 };

bool bz_snowflake_read(const bz_definition *definition, const char *text, size_t length,
                       bz_snowflake_id *id)
{
    const bz_id_bits *bits = &definition->settings.bits;
    uint64_t value = 0;
    if (definition->settings.mode != BZ_SNOWFLAKE || !bz_read_digits(text, length, 10, &value) ||
        (*text == '0' && length > 1) || value >> (bits->time + bits->worker + bits->sequence)) {
        return false;
    }
    *id = (bz_snowflake_id){
        .time_ms =
            definition->settings.epoch_ms + (int64_t)(value >> (bits->worker + bits->sequence)),
        .worker = (uint32_t)(value >> bits->sequence) & ((1U << bits->worker) - 1),
        .sequence = (uint32_t)value & ((1U << bits->sequence) - 1),
    };
    return true;
}

bz_counter_spec bz_slot_counter(const bz_settings *settings, unsigned slot,
                                char name[BZ_SLOT_NAME_SIZE])
{
    const char *given = settings->printing.namespace_name;
    g_autofree char *space = g_ascii_strdown(given ? given : "", -1);
    if (slot == BZ_FLOOR_SLOT) {
        g_snprintf(name, BZ_SLOT_NAME_SIZE, "!slot:%.64s:mark", space);
    } else {
        g_snprintf(name, BZ_SLOT_NAME_SIZE, "!slot:%.64s:%u", space, slot);
    }
    return (bz_counter_spec){.name = name,

                             .groups = BZ_SLOT_GROUP,
                             .period = BZ_NO_PERIOD,
                             .many_stems = true,
                             .end = BZ_SERIAL_END,
                             .headroom = HEADROOM_MS};
}

bizid_status bz_snowflake_adopt(bz_runtime *runtime, const bz_definition *definition,
                                int64_t latest_ms, size_t *slots, bizid_error *error)
{
    *slots = (size_t)1 << definition->settings.bits.worker;
    size_t count = *slots + 1;
    g_autofree bz_counter *counters = g_new(bz_counter, count);
    g_autofree char *names = g_malloc(count * BZ_SLOT_NAME_SIZE);
    for (size_t i = 0; i < count; i++) {
        bz_counter_spec counter =
            bz_slot_counter(&definition->settings, i < *slots ? (unsigned)i : BZ_FLOOR_SLOT,
                            names + i * BZ_SLOT_NAME_SIZE);
        counters[i] = bz_counter_at(&counter, (uint64_t)latest_ms + 1);
    }
    BZ_TRY(BZ_ASK(runtime, update_counters, bz_rule_adopt, counters, count, NULL, error));
    bz_runtime_revoke(runtime);
    return BIZID_OK;
}
