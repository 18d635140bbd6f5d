#include "admin/records.h"

#include "base/error.h"

#include <string.h>

enum { RECORDS_IN_A_PUT = 2000 };

typedef struct sieve {
    GHashTable *seen;
    bz_record_visitor *visit;
    void *context;
    bool wanted;
} sieve;

static bool visit_if_unseen(void *context, const bz_record *record)
{
    sieve *once = context;
    if (g_hash_table_add(once->seen, g_strdup(record->name))) {
        once->wanted = once->visit(once->context, record);
    }
    return once->wanted;
}

bizid_status bz_each_counter(bz_runtime *runtime, bz_shards shards, bz_record_visitor *visit,
                             void *context, bizid_error *error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sieve once = {seen, visit, context, true};
    for (unsigned shard = 0; once.wanted && shard < BZ_SHARDS; shard++) {
        if (shards & bz_shard_bit(shard)) {
            g_hash_table_remove_all(seen);
            BZ_TRY(BZ_ASK(runtime, scan, bz_shard_bit(shard), BZ_RECORD_COUNTER, visit_if_unseen,
                          &once, error));
        }
    }
    return BIZID_OK;
}

static bizid_status assessment_once(bz_store *backend, bz_assessment *assessment, bizid_error *error)
{
    bz_assessment_clear(assessment);
    assessment->entries = g_ptr_array_new_with_free_func(g_free);
    return backend->ops->assess(backend, &assessment->damage, assessment->entries, assessment->secret, error);
}

bizid_status bz_assess(bz_runtime *runtime, bz_assessment *assessment, bizid_error *error)
{
    return BZ_RETRY(runtime, assessment_once(runtime->backend, assessment, error));
}

void bz_assessment_clear(bz_assessment *assessment)
{
    g_clear_pointer(&assessment->entries, g_ptr_array_unref);
    *assessment = (bz_assessment){0};
}

bizid_status bz_assessment_append(const bz_assessment *assessment, guint length, bz_runtime *runtime,
                              bizid_error *error)
{
    const GPtrArray *entries = assessment->entries;
    if (length >= entries->len) {
        return BIZID_OK;
    }
    return BZ_ASK(runtime, append_catalog, length, (const char *const *)entries->pdata + length,
                  entries->len - length, error);
}

static int compare_records(const void *left, const void *right)
{
    const bz_record *a = *(const bz_record *const *)left;
    const bz_record *b = *(const bz_record *const *)right;
    return a->shard != b->shard ? (int)a->shard - (int)b->shard : strcmp(a->name, b->name);
}

GPtrArray *bz_records_in_order(GHashTable *records)
{
    GPtrArray *sorted = g_ptr_array_sized_new(g_hash_table_size(records));
    GHashTableIter each;
    void *record = NULL;
    g_hash_table_iter_init(&each, records);
    while (g_hash_table_iter_next(&each, NULL, &record)) {
        g_ptr_array_add(sorted, record);
    }
    g_ptr_array_sort(sorted, compare_records);
    return sorted;
}

static const char *keep_text(const char *text, GStringChunk *strings)
{
    return text ? g_string_chunk_insert(strings, text) : NULL;
}

bz_record bz_record_keep(const bz_record *record, GStringChunk *strings)
{
    bz_record kept = *record;
    kept.name = keep_text(record->name, strings);
    kept.groups = g_string_chunk_insert_const(strings, record->groups ? record->groups : "");
    kept.details = keep_text(record->details, strings);
    kept.void_details = keep_text(record->void_details, strings);
    kept.skips = NULL;
    return kept;
}

bizid_status bz_writer_add(bz_writer *writer, const bz_record *record, bizid_error *error)
{
    if (!writer->records) {
        writer->records = g_array_new(false, false, sizeof(bz_record));
        writer->strings = g_string_chunk_new(4096);
    }
    bz_record kept = bz_record_keep(record, writer->strings);
    g_array_append_val(writer->records, kept);
    return writer->records->len < RECORDS_IN_A_PUT ? BIZID_OK : bz_writer_flush(writer, error);
}

bizid_status bz_writer_flush(bz_writer *writer, bizid_error *error)
{
    if (!writer->records) {
        return BIZID_OK;
    }
    bizid_status status =
        BZ_ASK(writer->runtime, put, writer->mode, &g_array_index(writer->records, bz_record, 0),
               writer->records->len, NULL, error);
    bz_writer_clear(writer);
    return status;
}

void bz_writer_clear(bz_writer *writer)
{
    g_clear_pointer(&writer->records, g_array_unref);
    g_clear_pointer(&writer->strings, g_string_chunk_free);
}
