#include "admin/status.h"

#include "admin/groups.h"
#include "admin/key_census.h"
#include "admin/records.h"
#include "admin/report.h"
#include "base/clock.h"
#include "base/error.h"
#include "catalog/series.h"
#include "client/handle.h"
#include "format/parse/counter_name.h"

#include <string.h>

/* A first few numbers are not a rate: it takes some time or some use to tell one. */
enum { SHORTEST_MEASURE_MS = 60000, TELLING_AGE_MS = 3600000, TELLING_PERCENT = 10 };
static const double FORESEEN_MS = 1000.0 * 365 * BZ_DAY_MS;

typedef struct row {
    bz_counter counter; /* it owns its name and skips */
    bool open;
    uint64_t next; /* within the series' range */
    uint64_t end;
    double percent;
} row;

typedef struct listing {
    GArray *rows;
    json_int_t count;
} listing;

typedef struct census {
    GHashTable *groups;
    GHashTable *listings; /* by definition */
    GPtrArray *owners;
    size_t limit;
    int64_t now_ms;
    bz_key_census *keys; /* NULL for a report on one series */
} census;

static void clear_row(void *data)
{
    row *it = data;
    g_free((char *)it->counter.name);
    g_free((char *)it->counter.skips);
}

static void free_listing(void *data)
{
    g_array_unref(((listing *)data)->rows);
    g_free(data);
}

/* Open ones by how full they are, then finished ones from the latest. */
static int compare_rows(const void *left, const void *right)
{
    const row *a = left;
    const row *b = right;
    if (a->open != b->open) {
        return a->open ? -1 : 1;
    }
    if (!a->open && a->counter.period != b->counter.period) {
        return a->counter.period > b->counter.period ? -1 : 1;
    }
    if (a->percent != b->percent) {
        return a->percent > b->percent ? -1 : 1;
    }
    return strcmp(a->counter.name, b->counter.name);
}

static void keep_the_first(GArray *rows, size_t limit)
{
    g_array_sort(rows, compare_rows);
    if (limit && rows->len > limit) {
        g_array_set_size(rows, (guint)limit);
    }
}

static row row_of(const bz_definition *definition, const bz_counter *counter, int64_t now_ms)
{
    bz_binding binding;
    uint64_t start = definition->settings.start;
    uint64_t end = definition->facts->end;
    if (definition->settings.printing.max_length &&
        bz_counter_binding(definition->template, counter->name, &binding)) {
        end = MAX(binding.end, start + 1);
    }
    row it = {.counter = *counter,
              .open = counter->period == BZ_NO_PERIOD || now_ms < counter->ends_at_ms,
              .next = CLAMP(counter->next, start, end),
              .end = end};
    it.percent = 100.0 * (double)(it.next - start) / (double)(end - start);
    it.counter.name = g_strdup(counter->name);
    it.counter.skips = g_strdup(counter->skips);
    return it;
}

static bool count_counter(void *context, const bz_record *record)
{
    census *all = context;
    const bz_counter *counter = &record->counter;
    if (all->keys) {
        bz_key_census_add(all->keys, counter);
    }
    bz_counter_owners(all->groups, counter, all->owners);
    for (guint i = 0; i < all->owners->len; i++) {
        listing *list = g_hash_table_lookup(all->listings, all->owners->pdata[i]);
        row it = row_of(all->owners->pdata[i], counter, all->now_ms);
        g_array_append_val(list->rows, it);
        list->count++;
        if (all->limit && list->rows->len / 2 > all->limit) {
            keep_the_first(list->rows, all->limit);
        }
    }
    return true;
}

static uint64_t serial_in(const json_t *skip, const char *member)
{
    const char *text = json_string_value(json_object_get(skip, member));
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

/* Takes what was skipped off `*issued`. */
static json_t *describe_skips(const bz_definition *definition, const row *it, uint64_t *issued)
{
    json_auto_t *stored = json_loads(it->counter.skips ? it->counter.skips : "[]", 0, NULL);
    json_t *skips = json_array();
    size_t index = 0;
    json_t *skip = NULL;
    json_array_foreach (stored, index, skip) {
        uint64_t first = MAX(serial_in(skip, "first"), definition->settings.start);
        uint64_t end = MIN(serial_in(skip, "end"), it->end);
        if (first >= end) {
            continue;
        }
        *issued -= first >= it->counter.created_next ? MIN(end - first, *issued) : 0;
        int64_t at_ms = (int64_t)json_number_value(json_object_get(skip, "at_ms"));
        json_array_append_new(skips, json_pack("{so so sO? so}", "first", bz_json_serial(first),
                                               "last", bz_json_serial(end - 1), "cause",
                                               json_object_get(skip, "cause"), "at",
                                               bz_json_instant(at_ms, definition->zone)));
    }
    return skips;
}

/* At its average rate so far; NULL if its period will end first. */
static json_t *exhausted_at(const bz_definition *definition, const row *it, uint64_t issued,
                            int64_t now_ms)
{
    uint64_t left = it->end - it->next;
    if (!it->open || (left && (!issued || !it->counter.created_at_ms))) {
        return NULL;
    }
    double age_ms = (double)MAX(now_ms - it->counter.created_at_ms, SHORTEST_MEASURE_MS);
    if (age_ms < TELLING_AGE_MS && it->percent < TELLING_PERCENT) {
        return NULL;
    }
    double lasts_ms = left ? age_ms * (double)left / (double)issued : 0;
    bool resets = it->counter.period != BZ_NO_PERIOD;
    if (lasts_ms >= (resets ? (double)(it->counter.ends_at_ms - now_ms) : FORESEEN_MS)) {
        return NULL;
    }
    return bz_json_instant((now_ms + (int64_t)lasts_ms) / 1000 * 1000, definition->zone);
}

static json_t *describe_row(const bz_definition *definition, const row *it, int64_t now_ms)
{
    uint64_t start = definition->settings.start;
    bz_binding binding;
    bizid_number last = {0};
    if (it->next > start && bz_counter_binding(definition->template, it->counter.name, &binding)) {
        bz_layout_print(&binding.layout, definition->scrambler, it->next - 1, &last);
    }
    uint64_t issued = it->next - MIN(MAX(it->counter.created_next, start), it->next);
    json_t *skips = describe_skips(definition, it, &issued);
    g_autofree char *label = bz_counter_label(definition->template, it->counter.name);
    return json_pack("{ss sb ss? so so so sf so? so}", "counter", label, "open", it->open, "last",
                     last.length ? last.text : NULL, "used", bz_json_serial(it->next - start),
                     "capacity", bz_json_serial(it->end - start), "left",
                     bz_json_serial(it->end - it->next), "percent",
                     (double)(int)(it->percent * 100) / 100, "exhausted_at",
                     exhausted_at(definition, it, issued, now_ms), "skips", skips);
}

static json_t *describe_series(const bz_definition *definition, const census *all)
{
    listing *list = g_hash_table_lookup(all->listings, definition);
    keep_the_first(list->rows, all->limit);
    json_t *counters = json_array();
    for (guint i = 0; i < list->rows->len; i++) {
        json_array_append_new(
            counters, describe_row(definition, &g_array_index(list->rows, row, i), all->now_ms));
    }
    return json_pack("{ss ss ss? si sI so}", "name", definition->name, "mode",
                     bz_mode_name(definition->settings.mode), "template",
                     definition->facts ? definition->facts->text : NULL, "warn_at",
                     (int)definition->settings.warn_at, "counter_count", list->count, "counters",
                     counters);
}

static bizid_status take_census(bz_runtime *runtime, const GPtrArray *definitions, size_t limit,
                                bz_key_census *keys, json_t *series, bizid_error *error)
{
    g_autoptr(GHashTable) groups = bz_index_by_group(definitions);
    g_autoptr(GHashTable) listings = g_hash_table_new_full(NULL, NULL, NULL, free_listing);
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (guint i = 0; i < definitions->len; i++) {
        listing *list = g_new0(listing, 1);
        list->rows = g_array_new(false, false, sizeof(row));
        g_array_set_clear_func(list->rows, clear_row);
        g_hash_table_insert(listings, definitions->pdata[i], list);
    }
    census all = {groups, listings, owners, limit, bz_now_ms(&runtime->store->options), keys};
    bz_scan stored = {BZ_RECORD_COUNTER, .visit = count_counter, .context = &all};
    if (!keys) {
        stored.groups = ((const bz_definition *)definitions->pdata[0])->groups;
    }
    BZ_TRY(bz_read_records(runtime, stored, error));
    for (guint i = 0; i < definitions->len; i++) {
        json_array_append_new(series, describe_series(definitions->pdata[i], &all));
    }
    return BIZID_OK;
}

static json_t *describe_store(bz_store *backend, const bz_damage *damage)
{
    bool stopped = damage->stopped || damage->catalog_stopped || damage->retired;
    bizid_error reason;
    unsigned parts = 0;
    if (stopped && backend->ops->health(backend, &parts, &reason) != BIZID_STOPPED) {
        bz_error_set(&reason, BIZID_STOPPED, "the store has stopped; see \"bizid doctor\"");
    }
    return json_pack("{ss ss ss ss?}", "kind", backend->kind, "address", backend->address, "state",
                     stopped ? "stopped" : "ok", "message", stopped ? reason.message : NULL);
}

static bizid_status choose_series(bz_catalog *catalog, const char *name, GPtrArray *definitions,
                                  bizid_error *error)
{
    if (!name) {
        return bz_catalog_live(catalog, definitions, error);
    }
    const bz_definition *definition = NULL;
    BZ_TRY(bz_catalog_find(catalog, name, &definition, error));
    g_ptr_array_add(definitions, (void *)definition);
    return BIZID_OK;
}

bizid_status bz_status(bizid_store *store, const char *series_name, size_t limit, json_t **report,
                       bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    bizid_status read = bz_refresh_catalog(store, error);
    BZ_TRY(read == BIZID_STOPPED ? BIZID_OK : read);
    g_auto(bz_assessment) assessment = {0};
    BZ_TRY(bz_assess(runtime, &assessment, error));
    /* A stopped store is just when its status is wanted, so what is left of its catalog will do. */
    g_autoptr(bz_catalog) remains =
        read == BIZID_STOPPED ? bz_catalog_new(assessment.entries, assessment.secret) : NULL;
    g_autoptr(GPtrArray) definitions = g_ptr_array_new();
    bz_catalog *catalog = remains ? remains : store->catalog;
    g_auto(bz_key_census) keys = {.limit = limit};
    BZ_TRY(series_name ? BIZID_OK : bz_catalog_routes(catalog, &keys.routes, error));
    BZ_TRY(choose_series(catalog, series_name, definitions, error));
    json_auto_t *series = json_array();
    BZ_TRY(take_census(runtime, definitions, limit, series_name ? NULL : &keys, series, error));
    *report =
        json_pack("{so sO so*}", "store", describe_store(runtime->backend, &assessment.damage),
                  "series", series, "incr_keys", series_name ? NULL : bz_key_census_report(&keys));
    return BIZID_OK;
}

bizid_status bizid_status_report(bizid_store *store, const char *series_name, size_t limit,
                                 char **json, bizid_error *error)
{
    json_t *report = NULL;
    BZ_TRY(bz_status(store, series_name, limit, &report, error));
    return bz_report(report, json);
}
