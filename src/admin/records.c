#include "admin/records.h"

#include "base/error.h"

#include <string.h>

enum { RECORDS_IN_A_WRITE = 2000 };

bizid_status bz_read_records(bz_runtime *runtime, bz_scan scan, bizid_error *error)
{
    bizid_status status = BZ_ASK(runtime, scan, &scan, error);
    bz_scan_clear(&scan);
    return status;
}

static bizid_status assess_once(bz_store *backend, bz_assessment *assessment, bizid_error *error)
{
    bz_assessment_clear(assessment);
    assessment->entries = g_ptr_array_new_with_free_func(g_free);
    return backend->ops->assess(backend, &assessment->damage, assessment->entries,
                                assessment->secret, error);
}

bizid_status bz_assess(bz_runtime *runtime, bz_assessment *assessment, bizid_error *error)
{
    return BZ_RETRY(runtime, assess_once(runtime->backend, assessment, error));
}

void bz_assessment_clear(bz_assessment *assessment)
{
    g_clear_pointer(&assessment->entries, g_ptr_array_unref);
    *assessment = (bz_assessment){0};
}

bizid_status bz_writer_add(bz_writer *writer, const bz_record *record, bizid_error *error)
{
    if (!writer->records) {
        writer->records = g_array_new(false, false, sizeof(bz_record));
        writer->strings = g_string_chunk_new(4096);
    }
    bz_record kept = bz_record_copy(record, writer->strings);
    g_array_append_val(writer->records, kept);
    return writer->records->len < RECORDS_IN_A_WRITE ? BIZID_OK : bz_writer_flush(writer, error);
}

bizid_status bz_writer_flush(bz_writer *writer, bizid_error *error)
{
    if (!writer->records) {
        return BIZID_OK;
    }
    const bz_record *records = &g_array_index(writer->records, bz_record, 0);
    guint count = writer->records->len;
    bizid_status status = BIZID_OK;
    if (records->kind == BZ_RECORD_COUNTER) {
        g_autofree bz_counter *counters = g_new(bz_counter, count);
        for (guint i = 0; i < count; i++) {
            counters[i] = records[i].counter;
        }
        status =
            BZ_ASK(writer->runtime, update_counters, writer->rule, counters, count, NULL, error);
    } else {
        status = BZ_ASK(writer->runtime, add_records, records, count, error);
    }
    bz_writer_clear(writer);
    return status;
}

void bz_writer_clear(bz_writer *writer)
{
    g_clear_pointer(&writer->records, g_array_unref);
    g_clear_pointer(&writer->strings, g_string_chunk_free);
}
