#include "catalog/catalog.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"
#include "base/typed.h"
#include "format/template/characters.h"

#include <string.h>

typedef struct entry {
    char *name; /* owns `json` too */
    const char *json;
    _Atomic(bz_definition *) definition; /* NULL until it is needed */
} entry;

/* An entry never changes once it is compiled, and lasts as long as the catalog. So the lock guards
 * only the lists, and is never held while a template compiles. */
struct bz_catalog {
    bz_fork_lock lock;
    GPtrArray *log;
    GPtrArray *owned;    /* the log, and entries that a recovery has taken out of it */
    GHashTable *latest;  /* entries by name */
    GHashTable *handles; /* series by name */
    bizid_series *newest;
    uint8_t secret[BZ_SECRET_SIZE];
    unsigned replacements;             /* heard of */
    unsigned loaded;                   /* how many of those the log follows */
    unsigned changes;                  /* to the log */
    _Atomic(const bz_routes *) routes; /* NULL from a change until they are next needed */
    GPtrArray *owned_routes;
    _Atomic int64_t read_at;
    _Atomic int64_t doubted_at;
};

static entry *entry_new(char *line)
{
    entry *made = g_new0(entry, 1);
    char *tab = strchr(line, '\t');
    made->name = line;
    made->json = tab ? tab + 1 : "";
    if (tab) {
        *tab = '\0';
    }
    return made;
}

static void entry_free(void *pointer)
{
    entry *doomed = pointer;
    bz_definition_free(doomed->definition);
    g_free(doomed->name);
    g_free(doomed);
}

static bool is_property(const entry *stored)
{
    return *stored->name == BZ_PROPERTY_MARK && !bz_is_template(stored->name);
}

static bool is_definition(const entry *stored)
{
    return strcmp(stored->json, BZ_REMOVAL) != 0 && !is_property(stored);
}

static void forget_definition(bizid_series *series)
{
    bz_definition *old =
        series ? (bz_definition *)atomic_exchange(&series->definition, NULL) : NULL;
    if (old) {
        old->superseded = true;
        series->head_started_on = 0;
    }
}

static void note_change(bz_catalog *catalog)
{
    catalog->changes++;
    catalog->routes = NULL;
}

static void append_entry(bz_catalog *catalog, char *line)
{
    entry *added = entry_new(line);
    note_change(catalog);
    g_ptr_array_add(catalog->owned, added);
    g_ptr_array_add(catalog->log, added);
    g_hash_table_insert(catalog->latest, added->name, added);
    forget_definition(g_hash_table_lookup(catalog->handles, added->name));
}

static void start_again(bz_catalog *catalog)
{
    note_change(catalog);
    g_ptr_array_set_size(catalog->log, 0);
    g_hash_table_remove_all(catalog->latest);
    for (bizid_series *series = catalog->newest; series; series = series->older) {
        forget_definition(series);
    }
}

bz_catalog *bz_catalog_new(const GPtrArray *entries, const uint8_t *secret)
{
    bz_catalog *catalog = g_new0(bz_catalog, 1);
    bz_fork_lock_init(&catalog->lock);
    catalog->log = g_ptr_array_new();
    catalog->owned = g_ptr_array_new_with_free_func(entry_free);
    catalog->owned_routes = g_ptr_array_new_with_free_func((GDestroyNotify)bz_routes_free);
    catalog->latest = g_hash_table_new(g_str_hash, g_str_equal);
    catalog->handles = g_hash_table_new(g_str_hash, g_str_equal);
    if (secret) {
        memcpy(catalog->secret, secret, BZ_SECRET_SIZE);
    }
    for (guint i = 0; entries && i < entries->len; i++) {
        append_entry(catalog, g_strdup(entries->pdata[i]));
    }
    return catalog;
}

void bz_catalog_free(bz_catalog *catalog)
{
    if (!catalog) {
        return;
    }
    while (catalog->newest) {
        bizid_series *series = catalog->newest;
        catalog->newest = series->older;
        g_free(series->name);
        g_free(series);
    }
    g_hash_table_unref(catalog->handles);
    g_hash_table_unref(catalog->latest);
    g_ptr_array_unref(catalog->log);
    g_ptr_array_unref(catalog->owned_routes);
    g_ptr_array_unref(catalog->owned);
    bz_fork_lock_destroy(&catalog->lock);
    g_free(catalog);
}

/* Takes in what was read from `since` on, of which another thread may have added some meanwhile.
 * False if the catalog was replaced during the read. */
static bool merge_lines(bz_catalog *catalog, unsigned replacements, size_t since, GPtrArray *lines,
                        const uint8_t *secret)
{
    if (replacements != catalog->replacements) {
        return false;
    }
    if (catalog->loaded != replacements) {
        start_again(catalog);
        catalog->loaded = replacements;
    }
    memcpy(catalog->secret, secret, BZ_SECRET_SIZE);
    for (size_t i = catalog->log->len - since; i < lines->len; i++) {
        append_entry(catalog, g_steal_pointer(&lines->pdata[i]));
    }
    return true;
}

bizid_status bz_catalog_read(bz_catalog *catalog, bz_store *backend, bizid_error *error)
{
    for (bool merged = false; !merged;) {
        int64_t began = bz_uptime_us();
        bz_fork_lock_take(&catalog->lock);
        unsigned replacements = catalog->replacements;
        size_t since = catalog->loaded == replacements ? catalog->log->len : 0;
        bz_fork_lock_release(&catalog->lock);

        g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
        uint8_t secret[BZ_SECRET_SIZE];
        BZ_TRY(backend->ops->read_catalog(backend, since, lines, secret, error));

        bz_fork_lock_take(&catalog->lock);
        merged = merge_lines(catalog, replacements, since, lines, secret);
        if (merged && began > catalog->read_at) {
            catalog->read_at = began;
        }
        bz_fork_lock_release(&catalog->lock);
    }
    return BIZID_OK;
}

void bz_catalog_invalidate(bz_catalog *catalog)
{
    bz_fork_lock_take(&catalog->lock);
    catalog->replacements++;
    bz_catalog_doubt(catalog);
    bz_fork_lock_release(&catalog->lock);
}

int64_t bz_catalog_as_of(bz_catalog *catalog)
{
    int64_t read_at = catalog->read_at;
    return read_at > catalog->doubted_at ? read_at : 0;
}

void bz_catalog_doubt(bz_catalog *catalog)
{
    catalog->doubted_at = bz_uptime_us();
}

void bz_catalog_secret(bz_catalog *catalog, uint8_t secret[BZ_SECRET_SIZE])
{
    bz_fork_lock_take(&catalog->lock);
    memcpy(secret, catalog->secret, BZ_SECRET_SIZE);
    bz_fork_lock_release(&catalog->lock);
}

static bizid_status compile_entry(bz_catalog *catalog, entry *stored, bizid_error *error)
{
    if (stored->definition) {
        return BIZID_OK;
    }
    uint8_t secret[BZ_SECRET_SIZE];
    bz_catalog_secret(catalog, secret);
    bz_definition *compiled = NULL;
    bz_definition *earlier = NULL;
    BZ_TRY(bz_definition_load(stored->name, stored->json, secret, &compiled, error));
    if (!atomic_compare_exchange_strong(&stored->definition, &earlier, compiled)) {
        bz_definition_free(compiled); /* another thread was quicker */
    }
    return BIZID_OK;
}

static entry *live_entry(bz_catalog *catalog, const char *name)
{
    entry *stored = g_hash_table_lookup(catalog->latest, name);
    return stored && is_definition(stored) ? stored : NULL;
}

static bizid_status refuse_unknown(bz_catalog *catalog, const char *name, bizid_error *error)
{
    if (bz_is_template(name)) {
        return bz_fail(error, BIZID_NOT_FOUND,
                       "the template %s is not registered; define it with \"bizid series add\"",
                       BZ_SHOWN(name));
    }
    g_autofree const char **names = g_new0(const char *, catalog->log->len + 1);
    for (guint i = 0, count = 0; i < catalog->log->len; i++) {
        const entry *stored = catalog->log->pdata[i];
        if (stored == live_entry(catalog, stored->name)) {
            names[count++] = stored->name;
        }
    }
    const char *near = bz_nearest_word(name, names);
    if (near) {
        return bz_fail(error, BIZID_NOT_FOUND, "there is no series \"%s\"; did you mean \"%s\"?",
                       BZ_SHOWN(name), near);
    }
    return bz_fail(error, BIZID_NOT_FOUND,
                   "there is no series \"%s\"; see \"bizid series list\", or define it with "
                   "\"bizid series add\"",
                   BZ_SHOWN(name));
}

bizid_status bz_catalog_find(bz_catalog *catalog, const char *name,
                             const bz_definition **definition, bizid_error *error)
{
    bz_fork_lock_take(&catalog->lock);
    entry *stored = live_entry(catalog, name);
    bizid_status status = stored ? BIZID_OK : refuse_unknown(catalog, name, error);
    bz_fork_lock_release(&catalog->lock);
    BZ_TRY(status);
    BZ_TRY(compile_entry(catalog, stored, error));
    *definition = stored->definition;
    return BIZID_OK;
}

bizid_status bz_series_reload(bizid_series *series, const bz_definition **definition,
                              bizid_error *error)
{
    bz_catalog *catalog = series->catalog;
    BZ_TRY(bz_catalog_find(catalog, series->name, definition, error));
    bz_fork_lock_take(&catalog->lock);
    /* If it was replaced while it compiled, it serves this call alone. */
    const entry *latest = live_entry(catalog, series->name);
    if (latest && latest->definition == *definition) {
        series->definition = *definition;
    }
    bz_fork_lock_release(&catalog->lock);
    return BIZID_OK;
}

static bizid_status collect_definition(bz_catalog *catalog, entry *stored, GPtrArray *definitions,
                                       bizid_error *error)
{
    BZ_TRY(compile_entry(catalog, stored, error));
    g_ptr_array_add(definitions, stored->definition);
    return BIZID_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(bz_definition *const *)a)->name, (*(bz_definition *const *)b)->name);
}

bizid_status bz_catalog_live(bz_catalog *catalog, GPtrArray *definitions, bizid_error *error)
{
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    bz_fork_lock_take(&catalog->lock);
    for (guint i = 0; i < catalog->log->len; i++) {
        entry *stored = catalog->log->pdata[i];
        if (stored == live_entry(catalog, stored->name)) {
            g_ptr_array_add(live, stored);
        }
    }
    bz_fork_lock_release(&catalog->lock);
    for (guint i = 0; i < live->len; i++) {
        BZ_TRY(collect_definition(catalog, live->pdata[i], definitions, error));
    }
    g_ptr_array_sort(definitions, by_name);
    return BIZID_OK;
}

bizid_status bz_catalog_history(bz_catalog *catalog, GPtrArray *definitions, GHashTable *live,
                                size_t *length, bizid_error *error)
{
    bz_fork_lock_take(&catalog->lock);
    g_autoptr(GPtrArray) log = g_ptr_array_copy(catalog->log, NULL, NULL);
    bz_fork_lock_release(&catalog->lock);
    for (guint i = 0; i < log->len; i++) {
        entry *stored = log->pdata[i];
        if (is_definition(stored)) {
            BZ_TRY(collect_definition(catalog, stored, definitions, error));
        }
        if (live && stored->definition) {
            g_hash_table_insert(live, stored->name, stored->definition);
        } else if (live) {
            g_hash_table_remove(live, stored->name);
        }
    }
    if (length) {
        *length = log->len;
    }
    return BIZID_OK;
}

int64_t bz_catalog_property(bz_catalog *catalog, const char *name)
{
    g_autofree char *marked = g_strdup_printf("%c%s", BZ_PROPERTY_MARK, name);
    bz_fork_lock_take(&catalog->lock);
    const entry *stored = g_hash_table_lookup(catalog->latest, marked);
    bz_fork_lock_release(&catalog->lock);
    return stored ? g_ascii_strtoll(stored->json, NULL, 10) : 0;
}

char *bz_property_entry(const char *name, int64_t value)
{
    return g_strdup_printf("%c%s\t%" G_GINT64_FORMAT, BZ_PROPERTY_MARK, name, value);
}

/* Compiles only the definitions that can matter. */
static bizid_status add_routes(bz_catalog *catalog, const GPtrArray *log, bz_routes *routes,
                               bizid_error *error)
{
    for (guint i = 0; i < log->len; i++) {
        entry *stored = log->pdata[i];
        if (is_property(stored) && g_str_equal(stored->name + 1, BZ_INCR_MOVED)) {
            routes->moved = g_ascii_strtoull(stored->json, NULL, 10);
        } else if (is_property(stored) && g_str_equal(stored->name + 1, BZ_INCR_STOPPED)) {
            routes->stopped = g_ascii_strtoll(stored->json, NULL, 10) != 0;
        } else if (is_definition(stored) &&
                   (strstr(stored->json, bz_option_name(BZ_OPTION_INCR_MATCH)) ||
                    bz_routes_lead_to(routes, 0, stored->name))) {
            BZ_TRY(compile_entry(catalog, stored, error));
            bz_routes_add(routes, stored->definition);
        }
    }
    routes->catalog_length = log->len;
    return BIZID_OK;
}

bizid_status bz_catalog_routes(bz_catalog *catalog, const bz_routes **routes, bizid_error *error)
{
    *routes = catalog->routes;
    if (*routes) {
        return BIZID_OK;
    }
    bz_fork_lock_take(&catalog->lock);
    g_autoptr(GPtrArray) log = g_ptr_array_copy(catalog->log, NULL, NULL);
    unsigned changes = catalog->changes;
    bz_fork_lock_release(&catalog->lock);
    bz_routes *built = g_new0(bz_routes, 1);
    bizid_status status = add_routes(catalog, log, built, error);
    if (status != BIZID_OK) {
        bz_routes_free(built);
        return status;
    }
    *routes = built;
    bz_fork_lock_take(&catalog->lock);
    /* If the log changed meanwhile, they serve this call alone. */
    if (changes == catalog->changes) {
        catalog->routes = built;
    }
    g_ptr_array_add(catalog->owned_routes, built);
    bz_fork_lock_release(&catalog->lock);
    return BIZID_OK;
}

static bizid_series *add_handle(bz_catalog *catalog, bizid_store *store, const char *name)
{
    bizid_series *series = g_new0(bizid_series, 1);
    series->store = store;
    series->catalog = catalog;
    series->name = g_strdup(name);
    series->older = catalog->newest;
    catalog->newest = series;
    g_hash_table_insert(catalog->handles, series->name, series);
    return series;
}

bizid_series *bz_catalog_series(bz_catalog *catalog, bizid_store *store, const char *name)
{
    bz_fork_lock_take(&catalog->lock);
    bizid_series *series = g_hash_table_lookup(catalog->handles, name);
    bool settled = series && series->definition;
    if (!settled && !live_entry(catalog, name)) {
        series = NULL;
    } else if (!series) {
        series = add_handle(catalog, store, name);
    }
    bz_fork_lock_release(&catalog->lock);
    return series;
}

bizid_series *bz_catalog_handles(bz_catalog *catalog)
{
    bz_fork_lock_take(&catalog->lock);
    bizid_series *newest = catalog->newest;
    bz_fork_lock_release(&catalog->lock);
    return newest;
}
