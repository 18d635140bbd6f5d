/* The store as a whole: its life, its catalog, and stopping it. */
#include "store/sql/engine.h"

#include "base/error.h"
#include "store/sql/burst.h"
#include "store/sql/operations.h"

/* Any write creates a file store, so one is new until it is initialised or holds something. */
static bizid_status claim_new_store(bz_sql_store *store, void *secret, bizid_error *error)
{
    if (store->state.successor ||
        bz_sql_run(store->sql,
                   "SELECT 1 FROM bizid_store WHERE initialised <> 0 OR EXISTS"
                   " (SELECT 1 FROM bizid_catalog) OR EXISTS (SELECT 1 FROM bizid_counters)",
                   "")) {
        return bz_fail(error, BIZID_CONFLICT,
                       "the store %s exists already, and needs no init; use it as it is",
                       store->base.address);
    }
    bz_sql_run(store->sql, "UPDATE bizid_store SET initialised = 1, secret = coalesce(?, secret)",
               "s", secret);
    return BIZID_OK;
}

static bizid_status init_store(bz_store *store, G_GNUC_UNUSED bool fresh, const uint8_t *secret,
                               bizid_error *error)
{
    g_autofree char *text = secret ? g_base64_encode(secret, BZ_SECRET_SIZE) : NULL;
    return bz_sql_transact(store, BZ_CREATE_QUIETLY, claim_new_store, text, error);
}

static void close_store(bz_store *base)
{
    bz_sql_store *store = bz_sql_store_of(base);
    bz_burst_close(store);
    store->sql->driver->close(store->sql);
    g_free(store->state.successor);
    g_free(store->wanted_id);
    g_free(base->address);
    g_free(store);
}

static bizid_status print_address(bz_sql_store *store, void *address,
                                  G_GNUC_UNUSED bizid_error *error)
{
    g_autofree char *id = g_uri_escape_string(store->memory->id, NULL, false);
    *(char **)address = g_strconcat(store->base.address, "?id=", id, NULL);
    return BIZID_OK;
}

static bizid_status address_with_id(bz_store *store, char **address, bizid_error *error)
{
    g_autofree char *found = NULL;
    BZ_TRY(bz_sql_transact(store, BZ_SKIP_WORK, print_address, &found, error));
    *address = g_steal_pointer(&found);
    return *address ? BIZID_OK
                    : bz_fail(error, BIZID_UNINITIALISED,
                              "there is no store at %s yet, and so no id; run \"bizid init\"",
                              store->address);
}

/* ---- The catalog ---- */

typedef struct catalog_read {
    size_t since;
    GPtrArray *entries;
    uint8_t *secret;
    bz_damage *damage; /* when assessing */
} catalog_read;

static void read_secret(bz_sql *sql, uint8_t secret[BZ_SECRET_SIZE])
{
    bool found = bz_sql_run(sql, "SELECT secret FROM bizid_store", "");
    gsize size = 0;
    g_autofree uint8_t *bytes = g_base64_decode(found ? bz_sql_text(sql) : "", &size);
    sql->damaged |= size != BZ_SECRET_SIZE;
    memcpy(secret, bytes, MIN(size, BZ_SECRET_SIZE));
}

static bizid_status read_entries(bz_sql_store *store, void *context, bizid_error *error)
{
    const catalog_read *read = context;
    const bz_sql_state *state = &store->state;
    bz_sql *sql = store->sql;
    if (read->damage) {
        *read->damage = (bz_damage){.stopped = state->halted || store->memory->went_back,
                                    .rolled_back = store->memory->went_back,
                                    .lost_writes = state->halted || store->memory->went_back,
                                    .copy_unfinished = state->copy_unfinished,
                                    .parts_in_doubt = BZ_PARTS,
                                    .retired = state->successor != NULL};
        g_strlcpy(read->damage->successor, state->successor ? state->successor : "",
                  sizeof read->damage->successor);
        sql->driver->load_receipt(&store->base, read->damage->receipt);
    } else {
        BZ_TRY(bz_sql_check_not_retired(store, error));
    }
    read_secret(sql, read->secret);
    for (bool row = bz_sql_run(sql, "SELECT entry FROM bizid_catalog WHERE line >= ? ORDER BY line",
                               "l", (int64_t)read->since);
         row; row = bz_sql_next_row(sql)) {
        g_ptr_array_add(read->entries, g_strdup(bz_sql_text(sql)));
    }
    return BIZID_OK;
}

static bizid_status read_catalog(bz_store *store, size_t since, GPtrArray *entries,
                                 uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    memset(secret, 0, BZ_SECRET_SIZE);
    return bz_sql_transact(store, BZ_SKIP_WORK, read_entries,
                           &(catalog_read){since, entries, secret, NULL}, error);
}

typedef struct catalog_write {
    size_t length;
    const char *const *entries;
    size_t count;
} catalog_write;

static bizid_status write_entries(bz_sql_store *store, void *context, bizid_error *error)
{
    const catalog_write *write = context;
    bz_sql *sql = store->sql;
    BZ_TRY(store->state.copy_unfinished ? bz_sql_check_writable(store, error)
                                        : bz_sql_check_not_retired(store, error));
    if (bz_sql_run(sql, "SELECT coalesce(max(line) + 1, 0) FROM bizid_catalog", "") &&
        bz_sql_integer(sql) != (int64_t)write->length) {
        return bz_fail(error, BIZID_CONFLICT, "the series were changed meanwhile; try again");
    }
    for (size_t i = 0; i < write->count; i++) {
        bz_sql_run(sql, "INSERT INTO bizid_catalog VALUES (?, ?)", "ls",
                   (int64_t)(write->length + i), write->entries[i]);
    }
    return BIZID_OK;
}

static bizid_status append_catalog(bz_store *store, size_t length, const char *const *entries,
                                   size_t count, bizid_error *error)
{
    return bz_sql_transact(store, BZ_CREATE, write_entries,
                           &(catalog_write){length, entries, count}, error);
}

/* ---- Stopping ---- */

static bizid_status assess_store(bz_store *store, bz_damage *damage, GPtrArray *catalog,
                                 uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    *damage = (bz_damage){.absent = true, .secret_lost = true, .parts_in_doubt = BZ_PARTS};
    memset(secret, 0, BZ_SECRET_SIZE);
    return bz_sql_transact(store, BZ_SKIP_TO_RECOVER, read_entries,
                           &(catalog_read){0, catalog, secret, damage}, error);
}

/* The new epoch tells a process that never saw the stop to drop its blocks. It is the time, so that
 * a restored backup, once it is recovered, is later than any state that a process remembers. */
static void write_state(bz_sql_store *store)
{
    bz_sql_state *state = &store->state;
    int64_t epoch = MAX(MAX(state->epoch, store->memory->epoch) + 1, g_get_real_time());
    bz_sql_run(store->sql,
               "UPDATE bizid_store SET epoch = ?, halted = ?, copy_unfinished = ?, successor = ?",
               "liis", epoch, (int)state->halted, (int)state->copy_unfinished, state->successor);
}

/* `reason` is NULL to resume. */
static bizid_status set_halted(bz_sql_store *store, void *reason, bizid_error *error)
{
    BZ_TRY(bz_sql_check_not_retired(store, error));
    store->halted_here = store->state.halted = reason != NULL;
    store->state.copy_unfinished =
        reason && (store->state.copy_unfinished || *(bz_halt_reason *)reason == BZ_HALT_TO_COPY);
    write_state(store);
    return BIZID_OK;
}

static bizid_status halt_store(bz_store *store, bz_halt_reason reason, bizid_error *error)
{
    return bz_sql_transact(store, reason == BZ_HALT_TO_RECOVER ? BZ_CREATE_TO_RECOVER : BZ_CREATE,
                           set_halted, &reason, error);
}

/* Other processes may have added entries since the store was assessed, and those stay. */
static void complete_catalog(bz_sql *sql, const GPtrArray *catalog)
{
    int64_t length = 0;
    guint found = 0;
    for (bool row = bz_sql_run(sql, "SELECT entry FROM bizid_catalog ORDER BY line", ""); row;
         row = bz_sql_next_row(sql)) {
        found += found < catalog->len && g_str_equal(bz_sql_text(sql), catalog->pdata[found]);
        length++;
    }
    for (guint i = found; i < catalog->len; i++) {
        bz_sql_run(sql, "INSERT INTO bizid_catalog VALUES (?, ?)", "ls", length++,
                   catalog->pdata[i]);
    }
}

static bizid_status set_running(bz_sql_store *store, void *catalog, bizid_error *error)
{
    if (catalog) {
        complete_catalog(store->sql, catalog);
    }
    return set_halted(store, NULL, error);
}

static bizid_status resume_store(bz_store *store, const bz_resumption *resumption,
                                 bizid_error *error)
{
    return bz_sql_transact(store, BZ_CREATE, set_running, (void *)resumption->catalog, error);
}

static bizid_status keep_receipt(bz_store *store, const char *receipt,
                                 G_GNUC_UNUSED bizid_error *error)
{
    bz_sql_store_of(store)->sql->driver->save_receipt(store, receipt);
    return BIZID_OK;
}

static bizid_status name_successor(bz_sql_store *store, void *successor,
                                   G_GNUC_UNUSED bizid_error *error)
{
    if (!store->state.successor) {
        store->state.successor = g_strdup(successor);
        write_state(store);
    }
    return BIZID_OK;
}

static bizid_status retire_store(bz_store *store, const char *successor, bizid_error *error)
{
    return bz_sql_transact(store, BZ_CREATE, name_successor, (void *)successor, error);
}

/* ---- Watching ---- */

static bizid_status examine_store(bz_store *store, json_t *findings, bizid_error *error)
{
    return bz_sql_store_of(store)->sql->driver->examine(store, findings, error);
}

static bizid_status tell_health(bz_store *base, unsigned *parts_stopped, bizid_error *error)
{
    bz_sql_store *store = bz_sql_store_of(base);
    pthread_mutex_lock(&store->health_lock);
    bizid_status status = store->health.status;
    if (status != BIZID_OK && error) {
        *error = store->health;
    }
    pthread_mutex_unlock(&store->health_lock);
    *parts_stopped = status == BIZID_STOPPED ? BZ_PARTS : 0;
    return status;
}

static const bz_store_ops operations = {
    .init = init_store,
    .close = close_store,
    .address_with_id = address_with_id,
    .reserve = bz_sql_reserve,
    .get_counter = bz_sql_get_counter,
    .update_counters = bz_sql_update_counters,
    .add_records = bz_sql_add_records,
    .scan = bz_sql_scan,
    .prune = bz_sql_prune,
    .read_catalog = read_catalog,
    .append_catalog = append_catalog,
    .assess = assess_store,
    .halt = halt_store,
    .resume = resume_store,
    .keep_receipt = keep_receipt,
    .retire = retire_store,
    .examine = examine_store,
    .health = tell_health,
};

bz_store *bz_sql_store_new(bz_store base, bz_sql *sql, const char *wanted_id,
                           bz_store_memory *memory)
{
    bz_sql_store *store = g_new(bz_sql_store, 1);
    *store = (bz_sql_store){
        .base = base, .sql = sql, .wanted_id = g_strdup(wanted_id), .memory = memory};
    store->base.ops = &operations;
    pthread_mutex_init(&store->next_in_line, NULL);
    pthread_mutex_init(&store->turn, NULL);
    pthread_mutex_init(&store->health_lock, NULL);
    bz_burst_open(store);
    return &store->base;
}
