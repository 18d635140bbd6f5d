#include "base/clock.h"
#include "base/error.h"
#include "store/embedded/counter.h"
#include "store/embedded/operations.h"

typedef struct batch {
    bz_put_mode mode;
    const bz_record *records;
    size_t count;
    bool *found;
    GStringChunk *strings;
} batch;

static bool has_entries(const bz_record *counter)
{
    return counter->gapless && counter->ledger_first < counter->next;
}

static void describe_new(bz_record *counter, const bz_record *given, int64_t now_ms)
{
    counter->ends_at_ms = given->ends_at_ms;
    counter->keep_days = given->keep_days;
    counter->used_at_ms = given->used_at_ms ? given->used_at_ms : now_ms;
    counter->created_at_ms = given->created_at_ms ? given->created_at_ms : now_ms;
    counter->created_next =
        given->created_at_ms ? given->created_next : MAX(counter->next, given->next);
}

static void raise_counter(const batch *all, bz_record *counter, const bz_record *given, bool is_new,
                          int64_t now_ms)
{
    uint64_t next = MAX(counter->next, given->next);
    uint64_t ledger_first = has_entries(counter) ? counter->ledger_first : next;
    if (!is_new && counter->created_next == counter->next) {
        counter->created_next = next;
    }
    if (all->mode == BZ_PUT_RECOVER && !is_new && next > counter->next) {
        bz_counter_skip_to(counter, next, "recovery", now_ms, all->strings);
    }
    counter->next = next;
    counter->gapless |= given->gapless;
    if (counter->gapless) {
        counter->ledger_first =
            has_entries(given) ? MIN(ledger_first, given->ledger_first) : ledger_first;
    }
    counter->ceiling = counter->gapless ? next : MAX(counter->ceiling, next);
    counter->used_at_ms = MAX(counter->used_at_ms, given->used_at_ms);
    bz_counter_cover_block(counter, given->block_first, given->block_end);
}

static bizid_status put_counter(bz_embedded *store, const batch *all, const bz_record *given,
                                bool *found, bizid_error *error)
{
    bz_record counter = {.shard = given->shard,
                         .name = given->name,
                         .groups = given->groups,
                         .period = given->period};
    bz_counter_presence presence = bz_counter_load(store, all->strings, &counter);
    *found = presence == BZ_COUNTER_STORED || presence == BZ_COUNTER_JUMPED;
    if (presence == BZ_COUNTER_PRUNED || all->mode == (*found ? BZ_PUT_IF_NEW : BZ_PUT_EXPIRY)) {
        return BIZID_OK;
    }
    if (all->mode == BZ_PUT_ADOPT && has_entries(&counter) && given->next > counter.next) {
        return bz_fail_hole(error);
    }
    int64_t now_ms = bz_now_ms(&store->base.options);
    if (!*found) {
        describe_new(&counter, given, now_ms);
    }
    if (all->mode == BZ_PUT_EXPIRY) {
        counter.ends_at_ms = given->ends_at_ms;
    } else {
        raise_counter(all, &counter, given, !*found, now_ms);
    }
    bz_counter_save(store, &counter);
    return BIZID_OK;
}

static bool put_key(bz_sql *sql, const bz_record *key)
{
    bz_sql_run(sql, "INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?, ?)", "isuls", (int)key->shard,
               key->name, key->next, key->ends_at_ms, key->details ? key->details : "");
    return sqlite3_changes(sql->connection) == 0;
}

static bool put_entry(bz_sql *sql, const bz_record *entry)
{
    bz_sql_run(sql, "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?)", "isuss",
               (int)entry->shard, entry->name, entry->next, entry->details ? entry->details : "",
               entry->void_details);
    return sqlite3_changes(sql->connection) == 0;
}

static bool void_entry(bz_sql *sql, const bz_record *entry)
{
    bz_sql_run(sql,
               "UPDATE entries SET void_note = coalesce(void_note, ?)"
               " WHERE shard = ? AND name = ? AND serial = ?",
               "sisu", entry->void_details, (int)entry->shard, entry->name, entry->next);
    return sqlite3_changes(sql->connection) > 0;
}

static bizid_status put_one(bz_embedded *store, const batch *all, const bz_record *record,
                            bool *found, bizid_error *error)
{
    bool while_stopped = all->mode == BZ_PUT_RAISE || all->mode == BZ_PUT_RECOVER;
    BZ_TRY(bz_check_running(store, while_stopped ? 0 : UINT64_C(1) << record->shard, error));
    switch (record->kind) {
    case BZ_RECORD_COUNTER:
        return put_counter(store, all, record, found, error);
    case BZ_RECORD_KEY:
        *found = put_key(&store->sql, record);
        break;
    case BZ_RECORD_ENTRY:
        *found = (all->mode == BZ_PUT_VOID ? void_entry : put_entry)(&store->sql, record);
        break;
    default:
        *found = bz_mark_raise(store, record);
    }
    return BIZID_OK;
}

static bizid_status put_all(bz_embedded *store, void *context, bizid_error *error)
{
    const batch *all = context;
    for (size_t i = 0; i < all->count; i++) {
        bool found = false;
        BZ_TRY(put_one(store, all, &all->records[i], &found, error));
        if (all->found) {
            all->found[i] = found;
        }
    }
    return BIZID_OK;
}

bizid_status bz_embedded_put(bz_store *store, bz_put_mode mode, const bz_record *records,
                             size_t count, bool *found, bizid_error *error)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    batch all = {mode, records, count, found, strings};
    return bz_transact(store, BZ_SYNCED, put_all, &all, error);
}
