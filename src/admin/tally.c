#include "admin/tally.h"

#include "admin/records.h"
#include "format/parse/counter_name.h"

bz_tally bz_tally_new(int64_t now_ms)
{
    return (bz_tally){.counters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                      .strings = g_string_chunk_new(4096),
                      .now_ms = now_ms};
}

void bz_tally_clear(bz_tally *tally)
{
    g_clear_pointer(&tally->counters, g_hash_table_unref);
    g_clear_pointer(&tally->strings, g_string_chunk_free);
}

static bz_tallied *add_counter(bz_tally *tally, const bz_definition *definition,
                               const bz_counter *counter)
{
    bz_record record = {.kind = BZ_RECORD_COUNTER,
                        .shard = counter->shard,
                        .name = counter->name,
                        .groups = counter->groups,
                        .period = counter->period,
                        .next = counter->start,
                        .gapless = definition && definition->settings.mode == BZ_GAPLESS,
                        .ends_at_ms = counter->ends_at_ms,
                        .keep_days = counter->keep_days,
                        .used_at_ms = tally->now_ms};
    bz_tallied *tallied = g_new(bz_tallied, 1);
    *tallied = (bz_tallied){bz_record_keep(&record, tally->strings), definition, UINT64_MAX};
    g_hash_table_insert(tally->counters, (char *)tallied->record.name, tallied);
    tally->shards |= bz_shard_bit(counter->shard);
    return tallied;
}

void bz_tally_add(bz_tally *tally, const bz_definition *definition, const bz_counter *counter,
                  uint64_t lowest, uint64_t highest)
{
    bz_tallied *tallied = g_hash_table_lookup(tally->counters, counter->name);
    tallied = tallied ? tallied : add_counter(tally, definition, counter);
    tallied->lowest = MIN(tallied->lowest, lowest);
    tallied->record.next = MAX(tallied->record.next, highest + 1);
    tallied->record.ledger_first = tallied->record.next;
}

char *bz_tallied_label(const bz_tallied *tallied)
{
    return bz_counter_label(tallied->definition ? tallied->definition->template : NULL,
                            tallied->record.name);
}
