#include "store/embedded/counter.h"

#include "base/error.h"

#include <stdlib.h>

enum { SKIPS_KEPT = 8 };

static json_t *serial_text(uint64_t serial)
{
    return json_sprintf("%" G_GUINT64_FORMAT, serial);
}

void bz_counter_skip_to(bz_record *counter, uint64_t next, const char *cause, int64_t at_ms,
                        GStringChunk *strings)
{
    json_t *skips = json_loads(counter->skips ? counter->skips : "[]", 0, NULL);
    json_array_append_new(skips,
                          json_pack("{so so ss sI}", "first", serial_text(counter->next), "end",
                                    serial_text(next), "cause", cause, "at_ms", (json_int_t)at_ms));
    if (json_array_size(skips) > SKIPS_KEPT) {
        json_array_remove(skips, 0);
    }
    char *text = json_dumps(skips, JSON_COMPACT);
    counter->skips = text ? g_string_chunk_insert(strings, text) : NULL;
    counter->next = next;
    free(text);
    json_decref(skips);
}

void bz_counter_cover_block(bz_record *counter, uint64_t first, uint64_t end)
{
    if (first < end) {
        counter->block_first = counter->block_end ? MIN(counter->block_first, first) : first;
        counter->block_end = MAX(counter->block_end, end);
    }
}

bool bz_counter_from_row(bz_embedded *store, GStringChunk *strings, bz_record *counter)
{
    bz_sql *sql = &store->sql;
    *counter = (bz_record){.kind = BZ_RECORD_COUNTER};
    counter->shard = (unsigned)bz_sql_integer(sql);
    counter->name = bz_sql_copy(sql, strings);
    counter->groups = bz_sql_copy(sql, strings);
    counter->period = (int32_t)bz_sql_integer(sql);
    counter->next = bz_sql_unsigned(sql);
    counter->ceiling = bz_sql_unsigned(sql);
    int64_t crashes = bz_sql_integer(sql);
    counter->gapless = bz_sql_integer(sql) != 0;
    counter->ledger_first = bz_sql_unsigned(sql);
    counter->block_first = bz_sql_unsigned(sql);
    counter->block_end = bz_sql_unsigned(sql);
    counter->ends_at_ms = bz_sql_integer(sql);
    counter->keep_days = (uint32_t)bz_sql_integer(sql);
    counter->used_at_ms = bz_sql_integer(sql);
    counter->created_at_ms = bz_sql_integer(sql);
    counter->created_next = bz_sql_unsigned(sql);
    counter->skips = bz_sql_copy(sql, strings);
    if (!counter->name || !counter->groups || counter->next > counter->ceiling) {
        bz_sql_check(sql, SQLITE_CORRUPT);
        counter->name = counter->groups = "";
    }
    bz_hot_recall(&store->hot, counter);
    if (crashes == store->state.crashes) {
        return true;
    }
    /* Jumping on sight, not all at once, keeps the first call after a crash as quick as any. */
    if (counter->next < counter->ceiling) {
        if (counter->block_end) {
            bz_counter_cover_block(counter, counter->next, counter->ceiling);
        }
        bz_counter_skip_to(counter, counter->ceiling,
                           "the machine stopped while the store was open",
                           store->state.crashed_at_ms, strings);
    }
    return false;
}

static bool find_mark(bz_embedded *store, bz_record *mark)
{
    bz_sql *sql = &store->sql;
    if (!bz_sql_run(sql, "SELECT period, next FROM marks WHERE kind = ? AND shard = ? AND name = ?",
                    "iis", (int)mark->kind, (int)mark->shard, mark->name)) {
        return false;
    }
    mark->period = (int32_t)bz_sql_integer(sql);
    mark->next = bz_sql_unsigned(sql);
    return true;
}

bool bz_mark_raise(bz_embedded *store, const bz_record *mark)
{
    bz_record stored = *mark;
    bool found = find_mark(store, &stored);
    bz_sql_run(&store->sql, "REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", "iisiu", (int)mark->kind,
               (int)mark->shard, mark->name, MAX(mark->period, stored.period),
               MAX(mark->next, stored.next));
    return found;
}

static bz_counter_presence load_unseen(bz_embedded *store, bz_record *counter)
{
    g_auto(GStrv) groups = g_strsplit(counter->groups, ",", -1);
    for (char **group = groups; *group; group++) {
        bz_record mark = {.kind = BZ_RECORD_PRUNED, .shard = counter->shard, .name = *group};
        if (counter->period != BZ_NO_PERIOD && find_mark(store, &mark) &&
            counter->period <= mark.period) {
            return BZ_COUNTER_PRUNED;
        }
        mark.kind = BZ_RECORD_FLOOR;
        if (find_mark(store, &mark) && counter->period <= mark.period) {
            counter->next = MAX(counter->next, mark.next);
        }
    }
    return BZ_COUNTER_UNSEEN;
}

bz_counter_presence bz_counter_load(bz_embedded *store, GStringChunk *strings, bz_record *counter)
{
    if (!bz_sql_run(&store->sql, "SELECT * FROM counters WHERE shard = ? AND name = ?", "is",
                    (int)counter->shard, counter->name)) {
        counter->kind = BZ_RECORD_COUNTER;
        counter->groups = counter->groups ? counter->groups : "";
        return load_unseen(store, counter);
    }
    return bz_counter_from_row(store, strings, counter) ? BZ_COUNTER_STORED : BZ_COUNTER_JUMPED;
}

/* 0 for never. The last use is known only to the day, so it counts as that day's end. */
static int64_t prune_at_ms(const bz_record *counter)
{
    if (counter->gapless || !counter->keep_days || !counter->ends_at_ms) {
        return 0;
    }
    int64_t idle_from = (counter->used_at_ms / BZ_DAY_MS + 1) * BZ_DAY_MS;
    int64_t at_ms = 0;
    bool overflows = __builtin_add_overflow(MAX(counter->ends_at_ms, idle_from),
                                            counter->keep_days * BZ_DAY_MS, &at_ms);
    return overflows ? 0 : at_ms;
}

void bz_counter_save(bz_embedded *store, const bz_record *counter)
{
    bz_sql_run(
        &store->sql,
        "REPLACE INTO counters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "issiuuliuuullllusl", (int)counter->shard, counter->name, counter->groups,
        counter->period, counter->next, counter->ceiling, store->state.crashes,
        (int)counter->gapless, counter->ledger_first, counter->block_first, counter->block_end,
        counter->ends_at_ms, (int64_t)counter->keep_days, counter->used_at_ms,
        counter->created_at_ms, counter->created_next, counter->skips, prune_at_ms(counter));
}
