/* Taking a Snowflake id apart. */
#ifndef BZ_MANAGE_SNOWFLAKE_ID_H
#define BZ_MANAGE_SNOWFLAKE_ID_H

#include "format/digits.h"
#include "issue/definition.h"

#define BZ_SLOT_FAMILY "5f"
#define BZ_LONGEST_LEASE_MS INT64_C(300000)

typedef struct bz_snowflake_id {
    int64_t time_ms;
    uint64_t worker;
    uint64_t sequence;
} bz_snowflake_id;

static inline bool bz_snowflake_read(const bz_definition *definition, const char *text,
                                     size_t length, bz_snowflake_id *id)
{
    const bz_layout *bits = &definition->settings.bits;
    uint64_t value = 0;
    if (definition->settings.mode != BZ_SNOWFLAKE || length == 0 || *text == '0' ||
        !bz_read_digits(text, length, 10, &value)) {
        return false;
    }
    id->sequence = value % (UINT64_C(1) << bits->sequence);
    id->worker = (value >> bits->sequence) % (UINT64_C(1) << bits->worker);
    id->time_ms =
        definition->settings.epoch_ms + (int64_t)(value >> bits->sequence >> bits->worker);
    return id->time_ms < bz_snowflake_end_ms(&definition->settings);
}

#endif
