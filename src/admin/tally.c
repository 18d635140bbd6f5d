#include "admin/tally.h"

bz_tally bz_tally_new(void)
{
    return (bz_tally){.counters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                      .strings = g_string_chunk_new(4096)};
}

void bz_tally_clear(bz_tally *tally)
{
    g_clear_pointer(&tally->counters, g_hash_table_unref);
    g_clear_pointer(&tally->strings, g_string_chunk_free);
}

void bz_tally_add(bz_tally *tally, const bz_definition *definition, const bz_counter_spec *spec,
                  uint64_t lowest, uint64_t highest)
{
    bz_tallied *tallied = g_hash_table_lookup(tally->counters, spec->name);
    if (!tallied) {
        bz_record record = {BZ_RECORD_COUNTER, .counter = bz_counter_at(spec, spec->start)};
        record.counter.gapless = definition && definition->settings.mode == BZ_GAPLESS;
        tallied = g_new(bz_tallied, 1);
        *tallied = (bz_tallied){bz_record_copy(&record, tally->strings).counter, definition,
                                UINT64_MAX, false};
        g_hash_table_insert(tally->counters, (char *)tallied->counter.name, tallied);
    }
    tallied->lowest = MIN(tallied->lowest, lowest);
    tallied->counter.next = tallied->counter.ledger_first = MAX(tallied->counter.next, highest + 1);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(bz_tallied *const *)left)->counter.name,
                  (*(bz_tallied *const *)right)->counter.name);
}

GPtrArray *bz_tally_in_order(const bz_tally *tally)
{
    GPtrArray *sorted = g_ptr_array_sized_new(g_hash_table_size(tally->counters));
    GHashTableIter each;
    g_hash_table_iter_init(&each, tally->counters);
    for (void *tallied = NULL; g_hash_table_iter_next(&each, NULL, &tallied);) {
        g_ptr_array_add(sorted, tallied);
    }
    g_ptr_array_sort(sorted, compare_names);
    return sorted;
}
