/* Reading and writing a store's records in bulk, with retries. */
#ifndef BZ_ADMIN_RECORDS_H
#define BZ_ADMIN_RECORDS_H

#include "client/runtime.h"

/* Runs the scan to its end, and clears it. */
bizid_status bz_read_records(bz_runtime *runtime, bz_scan scan, bizid_error *error);

/* What `assess` found. */
typedef struct bz_assessment {
    bz_damage damage;
    GPtrArray *entries; /* of the catalog */
    uint8_t secret[BZ_SECRET_SIZE];
} bz_assessment;

/* Clear `assessment` afterwards, even on failure. It may be made again. */
bizid_status bz_assess(bz_runtime *runtime, bz_assessment *assessment, bizid_error *error);
void bz_assessment_clear(bz_assessment *assessment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_assessment, bz_assessment_clear)

/* Gathers records of one kind into writes that are large enough to share a sync, and small enough
 * not to keep other callers waiting. Set the first two members. */
typedef struct bz_writer {
    bz_runtime *runtime;
    bz_counter_rule *rule; /* for counters */
    GArray *records;
    GStringChunk *strings;
} bz_writer;

bizid_status bz_writer_add(bz_writer *writer, const bz_record *record, bizid_error *error);
bizid_status bz_writer_flush(bz_writer *writer, bizid_error *error);
void bz_writer_clear(bz_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_writer, bz_writer_clear)

#endif
