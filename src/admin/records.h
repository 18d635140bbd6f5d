/* Reading and writing a store's records in bulk. */
#ifndef BZ_ADMIN_RECORDS_H
#define BZ_ADMIN_RECORDS_H

#include "client/runtime.h"

static inline bz_shards bz_shard_bit(unsigned shard)
{
    return UINT64_C(1) << shard;
}

/* A scan that visits each counter exactly once, and remembers only one shard's names to do so. */
bizid_status bz_each_counter(bz_runtime *runtime, bz_shards shards, bz_record_visitor *visit,
                             void *context, bizid_error *error);

/* What `assess` found. */
typedef struct bz_assessment {
    bz_damage damage;
    GPtrArray *entries; /* of the catalog */
    uint8_t secret[BZ_SECRET_SIZE];
} bz_assessment;

/* Clear `assessment` afterwards, even on failure. It may be taken again. */
bizid_status bz_assess(bz_runtime *runtime, bz_assessment *assessment, bizid_error *error);
void bz_assessment_clear(bz_assessment *assessment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_assessment, bz_assessment_clear)

/* Adds the assessed entries from `length` on to a catalog that has that many. */
bizid_status bz_assessment_append(const bz_assessment *assessment, guint length, bz_runtime *runtime,
                              bizid_error *error);

/* Gathers records into puts that are large enough to share a sync, and small enough not to keep
 * other callers waiting. Set the first two members. */
typedef struct bz_writer {
    bz_runtime *runtime;
    bz_put_mode mode;
    GArray *records;
    GStringChunk *strings;
} bz_writer;

bizid_status bz_writer_add(bz_writer *writer, const bz_record *record, bizid_error *error);
bizid_status bz_writer_flush(bz_writer *writer, bizid_error *error);
void bz_writer_clear(bz_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_writer, bz_writer_clear)

/* The values of a table, which are or begin with records, by shard and name: the order in which a
 * file store writes fastest. */
GPtrArray *bz_records_in_order(GHashTable *records);

/* Copies the strings that a put reads into `strings`. */
bz_record bz_record_keep(const bz_record *record, GStringChunk *strings);

#endif
