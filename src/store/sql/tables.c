#include "store/sql/tables.h"

#include <assert.h>

static void read_counter(bz_sql *sql, bz_counter *counter)
{
    counter->name = bz_sql_text(sql);
    counter->groups = bz_sql_text(sql);
    counter->period = (int32_t)bz_sql_integer(sql);
    counter->next = counter->ceiling = bz_sql_serial(sql);
    counter->gapless = bz_sql_integer(sql) != 0;
    counter->ledger_first = bz_sql_serial(sql);
    counter->block_first = bz_sql_serial(sql);
    counter->block_end = bz_sql_serial(sql);
    counter->ends_at_ms = bz_sql_integer(sql);
    counter->keep_days = (uint32_t)bz_sql_integer(sql);
    counter->used_on_day = (int32_t)bz_sql_integer(sql);
    counter->created_at_ms = bz_sql_integer(sql);
    counter->created_next = bz_sql_serial(sql);
    counter->skips = bz_sql_optional_text(sql);
}

bz_record bz_sql_read_record(bz_sql *sql, bz_record_kind kind)
{
    bz_record record;
    memset(&record, 0, sizeof record);
    record.kind = kind;
    switch (kind) {
    case BZ_RECORD_COUNTER:
        read_counter(sql, &record.counter);
        break;
    case BZ_RECORD_GROUP:
        record.group.name = bz_sql_text(sql);
        record.group.pruned_through = (int32_t)bz_sql_integer(sql);
        record.group.floor_through = (int32_t)bz_sql_integer(sql);
        record.group.floor = record.group.ceiling = bz_sql_serial(sql);
        record.group.floor_set_at_ms = bz_sql_integer(sql);
        break;
    case BZ_RECORD_REQUEST:
        record.request.key = bz_sql_text(sql);
        record.request.placement = (unsigned)bz_sql_integer(sql) % BZ_PARTS;
        record.request.first = (uint64_t)bz_sql_integer(sql);
        record.request.expires_at_ms = bz_sql_integer(sql);
        record.request.details = bz_sql_text(sql);
        break;
    case BZ_RECORD_ENTRY:
        record.entry.counter = bz_sql_text(sql);
        record.entry.serial = (uint64_t)bz_sql_integer(sql);
        record.entry.details = bz_sql_text(sql);
        record.entry.void_details = bz_sql_optional_text(sql);
    }
    return record;
}

/* A floor that ends sooner is higher, or it would have been dropped. */
static bool select_group(bz_sql *sql, const char *name)
{
    return bz_sql_run(sql, "SELECT * FROM bizid_groups WHERE name = ? ORDER BY floor_through", "s",
                      name);
}

bool bz_sql_load_counter(bz_sql *sql, const bz_counter *wanted, bz_counter *counter,
                         GStringChunk *strings)
{
    if (bz_sql_run(sql, "SELECT * FROM bizid_counters WHERE name = ?", "s", wanted->name)) {
        bz_record row = bz_sql_read_record(sql, BZ_RECORD_COUNTER);
        *counter = bz_record_copy(&row, strings).counter;
        return true;
    }
    *counter = (bz_counter){wanted->name, wanted->groups, wanted->period, .is_new = true};
    g_auto(GStrv) names = g_strsplit(wanted->groups, ",", -1);
    for (char **name = names; *name; name++) {
        for (bool row = select_group(sql, *name); row; row = bz_sql_next_row(sql)) {
            bz_group group = bz_sql_read_record(sql, BZ_RECORD_GROUP).group;
            if (!bz_counter_join_group(counter, &group, strings)) {
                return false;
            }
        }
    }
    counter->ceiling = counter->next;
    return true;
}

static bool differs_only_in_next(const bz_counter *a, const bz_counter *b)
{
    return a->gapless == b->gapless && a->ledger_first == b->ledger_first &&
           a->block_first == b->block_first && a->block_end == b->block_end &&
           a->ends_at_ms == b->ends_at_ms && a->keep_days == b->keep_days &&
           a->used_on_day == b->used_on_day && a->created_at_ms == b->created_at_ms &&
           a->created_next == b->created_next && a->skips == b->skips;
}

void bz_sql_save_counter(bz_sql *sql, const bz_counter *counter, const bz_counter *loaded)
{
    assert(counter->next >= loaded->next);
    if (!loaded->is_new && differs_only_in_next(counter, loaded)) {
        /* This rewrites no index. */
        bz_sql_run(sql, "UPDATE bizid_counters SET last_serial = ? WHERE name = ?", "ns",
                   counter->next, counter->name);
        return;
    }
    /* Nearly all counters are in one group. The rest are listed together, under "". */
    const char *listed_under = strchr(counter->groups, ',') ? "" : counter->groups;
    bz_sql_run(sql,
               loaded->is_new
                   ? "INSERT INTO bizid_counters (group_ids, period, last_serial, gapless,"
                     " ledger_after, blocks_after, blocks_last, ends_at_ms, keep_days, used_on_day,"
                     " created_at_ms, created_after, skips, prune_at_ms, listed_under, name)"
                     " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                   : "UPDATE bizid_counters SET group_ids = ?, period = ?, last_serial = ?,"
                     " gapless = ?, ledger_after = ?, blocks_after = ?, blocks_last = ?,"
                     " ends_at_ms = ?, keep_days = ?, used_on_day = ?, created_at_ms = ?,"
                     " created_after = ?, skips = ?, prune_at_ms = ?, listed_under = ?"
                     " WHERE name = ?",
               "sininnnllilnslss", counter->groups, counter->period, counter->next,
               (int)counter->gapless, counter->ledger_first, counter->block_first,
               counter->block_end, counter->ends_at_ms, (int64_t)counter->keep_days,
               counter->used_on_day, counter->created_at_ms, counter->created_next, counter->skips,
               bz_counter_prune_at(counter), listed_under, counter->name);
}

void bz_sql_raise_group(bz_sql *sql, const bz_group *given)
{
    bz_group group = *given;
    group.floor_through = given->floor ? given->floor_through : BZ_NO_PERIOD;
    g_autoptr(GArray) replaced = g_array_new(false, false, sizeof(int32_t));
    for (bool row = select_group(sql, given->name); row; row = bz_sql_next_row(sql)) {
        bz_group stored = bz_sql_read_record(sql, BZ_RECORD_GROUP).group;
        if (bz_group_covers(&stored, given)) {
            return;
        }
        if (stored.floor_through == group.floor_through) {
            bz_group_raise(&group, &stored);
        }
        if (bz_group_covers(&group, &stored)) {
            g_array_append_val(replaced, stored.floor_through);
        }
    }
    for (guint i = 0; i < replaced->len; i++) {
        bz_sql_run(sql, "DELETE FROM bizid_groups WHERE name = ? AND floor_through = ?", "si",
                   given->name, g_array_index(replaced, int32_t, i));
    }
    bz_sql_run(sql, "INSERT INTO bizid_groups VALUES (?, ?, ?, ?, ?)", "siinl", given->name,
               group.pruned_through, group.floor_through, group.floor, group.floor_set_at_ms);
}

bool bz_sql_find_request(bz_sql *sql, const char *key, bz_request_record *request)
{
    bool found = bz_sql_run(sql, "SELECT * FROM bizid_requests WHERE digest = ?", "s", key);
    if (found) {
        *request = bz_sql_read_record(sql, BZ_RECORD_REQUEST).request;
    }
    return found;
}

void bz_sql_insert_request(bz_sql *sql, const bz_request_record *request)
{
    bz_sql_run(sql, "INSERT INTO bizid_requests VALUES (?, ?, ?, ?, ?)", "sills", request->key,
               (int)request->placement, (int64_t)request->first, request->expires_at_ms,
               request->details);
}

void bz_sql_delete_request(bz_sql *sql, const char *key)
{
    bz_sql_run(sql, "DELETE FROM bizid_requests WHERE digest = ?", "s", key);
}

void bz_sql_insert_entry(bz_sql *sql, const bz_ledger_entry *entry)
{
    bz_sql_run(sql, "INSERT INTO bizid_entries VALUES (?, ?, ?, ?)", "slss", entry->counter,
               (int64_t)entry->serial, entry->details, entry->void_details);
}
