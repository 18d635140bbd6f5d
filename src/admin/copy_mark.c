#include "admin/copy_mark.h"

#include "admin/records.h"

#define NAME "!copy"

enum { SHARD = 0 };

bool bz_is_copy_mark(const bz_record *record)
{
    return record->kind == BZ_RECORD_COUNTER && g_str_equal(record->name, NAME);
}

bizid_status bz_copy_mark_write(bz_runtime *runtime, bz_copy_stage stage, bizid_error *error)
{
    const bz_record mark = {.kind = BZ_RECORD_COUNTER,
                            .shard = SHARD,
                            .name = NAME,
                            .groups = "",
                            .period = BZ_NO_PERIOD,
                            .next = stage};
    return BZ_ASK(runtime, put, BZ_PUT_RAISE, &mark, 1, NULL, error);
}

static bool find_mark(void *stage, const bz_record *record)
{
    if (bz_is_copy_mark(record)) {
        *(bz_copy_stage *)stage = (bz_copy_stage)MIN(record->next, BZ_COPY_WHOLE);
    }
    return !bz_is_copy_mark(record);
}

bizid_status bz_copy_mark_read(bz_runtime *runtime, bz_copy_stage *stage, bizid_error *error)
{
    *stage = BZ_NO_COPY;
    return BZ_ASK(runtime, scan, bz_shard_bit(SHARD), BZ_RECORD_COUNTER, find_mark, stage, error);
}
