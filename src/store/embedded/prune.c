/* Pruning is not synced: a crash that loses a mark brings back the counters deleted with it. */
#include "store/embedded/counter.h"
#include "store/embedded/operations.h"

enum { PRUNED_AT_ONCE = 200 };

typedef struct pruning {
    int64_t now_ms;
    bool more;
} pruning;

static void delete_counter(bz_embedded *store, const bz_record *counter)
{
    g_auto(GStrv) groups = g_strsplit(counter->groups, ",", -1);
    for (char **group = groups; *group && counter->period != BZ_NO_PERIOD; group++) {
        bz_mark_raise(store, &(bz_record){.kind = BZ_RECORD_PRUNED,
                                          .shard = counter->shard,
                                          .name = *group,
                                          .period = counter->period});
    }
    bz_sql_run(&store->sql, "DELETE FROM counters WHERE shard = ? AND name = ?", "is",
               (int)counter->shard, counter->name);
}

static bizid_status prune_some(bz_embedded *store, void *context, G_GNUC_UNUSED bizid_error *error)
{
    pruning *pass = context;
    bz_sql *sql = &store->sql;
    if (bz_check_running(store, BZ_ALL_SHARDS, NULL) != BIZID_OK) {
        return BIZID_OK; /* a recovery or a copy is reading it */
    }
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    int counters = 0;
    for (; counters < PRUNED_AT_ONCE &&
           bz_sql_run(sql, "SELECT * FROM counters WHERE prune_at_ms > 0 AND prune_at_ms < ?", "l",
                      pass->now_ms);
         counters++) {
        bz_record counter;
        bz_counter_from_row(store, strings, &counter);
        delete_counter(store, &counter);
    }
    bz_sql_run(sql,
               "DELETE FROM keys WHERE (shard, name) IN"
               " (SELECT shard, name FROM keys WHERE ends_at_ms > 0 AND ends_at_ms < ? LIMIT ?)",
               "li", pass->now_ms, PRUNED_AT_ONCE);
    pass->more = counters == PRUNED_AT_ONCE || sqlite3_changes(sql->connection) == PRUNED_AT_ONCE;
    return BIZID_OK;
}

bizid_status bz_embedded_prune(bz_store *store, int64_t now_ms, bool *more, bizid_error *error)
{
    pruning pass = {.now_ms = bz_cautious_ms(now_ms)};
    bizid_status status = bz_transact(store, BZ_UNSYNCED, prune_some, &pass, error);
    *more = status == BIZID_OK && pass.more;
    return status;
}
