#include "issue/incr/move.h"

#include "admin/records.h"
#include "admin/tally.h"
#include "base/clock.h"
#include "base/error.h"
#include "issue/incr_key.h"

#include <inttypes.h>

enum {
    DRIFT_US = 100000, /* between two hosts' clocks, over BZ_INCR_FRESH_US */
    POLL_US = 50000
};

typedef struct move {
    bz_runtime *runtime;
    const bz_routes *routes;
    size_t first; /* of the routes that it is about */
    bz_tally tally;
    bz_group plain_group;
    bizid_status status; /* of a visitor */
    bizid_error *error;
} move;

/* BIZID_NOT_FOUND for a counter that is none of the move's business. */
static bizid_status find_target(const move *self, const bz_counter *plain, bz_incr_target *target,
                                bizid_error *error)
{
    char key[BZ_COUNTER_NAME_MAX + 1];
    if (!bz_incr_key_of(plain->name, key)) {
        return BIZID_NOT_FOUND;
    }
    target->route = self->routes->count;
    int64_t now = bz_now_seconds(&self->runtime->store->options);
    bizid_status status = bz_incr_key_target(self->routes, key, now, target, error);
    return target->route >= self->first && target->route < self->routes->count ? status
                                                                               : BIZID_NOT_FOUND;
}

static bizid_status scan_plain(move *self, bz_record_kind kind,
                               bool (*visit)(void *context, const bz_record *record))
{
    bz_scan scan = {kind, kind == BZ_RECORD_COUNTER ? BZ_INCR_GROUP : NULL, .visit = visit,
                    .context = self};
    BZ_TRY(bz_read_records(self->runtime, scan, self->error));
    return self->status;
}

static bool note_floor(void *context, const bz_record *record)
{
    if (g_str_equal(record->group.name, BZ_INCR_GROUP)) {
        bz_group_raise(&((move *)context)->plain_group, &record->group);
    }
    return true;
}

/* A host's clock may have been a day ahead, and lost keys dated as far ahead as any that is left.
 */
bizid_status bz_incr_floor_lasts_until(const bz_group *plain, const bz_definition *definition,
                                       bz_minute *minute, bizid_error *error)
{
    int64_t at_ms = plain->floor_set_at_ms + (1 + definition->lead_days) * BZ_DAY_MS;
    return bz_definition_minute(definition, at_ms / 1000, minute, error);
}

/* ---- Before the definition is stored ---- */

static bizid_status check_floor(const move *self, const bz_definition *definition)
{
    bz_minute last = 0;
    bz_minute now = 0;
    if (self->plain_group.floor < definition->facts->end) {
        return BIZID_OK;
    }
    BZ_TRY(bz_incr_floor_lasts_until(&self->plain_group, definition, &last, self->error));
    BZ_TRY(bz_definition_minute(definition, bz_now_seconds(&self->runtime->store->options), &now,
                                self->error));
    if (definition->facts->reset != BZ_NEVER &&
        now >= bz_template_period_end(definition->template, last)) {
        return BIZID_OK;
    }
    return bz_fail(self->error, BIZID_INVALID,
                   "%s: since a recovery, any INCR key may have reached %" PRIu64
                   ", which does not fit the serial; widen that",
                   definition->name, self->plain_group.floor - 1);
}

static bool check_key(void *context, const bz_record *record)
{
    move *self = context;
    const bz_counter *plain = &record->counter;
    bz_incr_target target;
    bizid_error cause;
    bizid_status status = find_target(self, plain, &target, &cause);
    if (status == BIZID_INVALID) {
        self->status = bz_fail(self->error, BIZID_INVALID,
                               "%s; narrow the pattern, or correct the series", cause.message);
    } else if (status == BIZID_OK && plain->next > target.counter.end) {
        self->status =
            bz_fail(self->error, BIZID_INVALID,
                    "%s: key \"%s\" holds %" PRId64 ", which does not fit the serial; "
                    "widen that, or narrow the pattern",
                    target.bound.definition->name, plain->name + 1, bz_incr_key_value(plain));
    }
    return self->status == BIZID_OK;
}

bizid_status bz_incr_check_move(bz_runtime *runtime, const GPtrArray *definitions,
                                bizid_error *error)
{
    bool has_pattern = false;
    for (guint i = 0; i < definitions->len; i++) {
        const bz_definition *definition = definitions->pdata[i];
        has_pattern |= definition->settings.given[BZ_OPTION_INCR_MATCH] != NULL;
    }
    if (!has_pattern) {
        return BIZID_OK;
    }
    const bz_routes *stored = NULL;
    BZ_TRY(bz_catalog_routes(runtime->store->catalog, &stored, error));
    g_autoptr(bz_routes) routes = bz_routes_copy(stored);
    for (guint i = 0; i < definitions->len; i++) {
        bz_routes_add(routes, definitions->pdata[i]);
    }
    if (routes->count == stored->count) {
        return BIZID_OK;
    }
    move self = {runtime, routes, stored->count, .plain_group = bz_group_named(BZ_INCR_GROUP),
                 .error = error};
    BZ_TRY(stored->stopped ? bz_fail_incr_stopped(error) : BIZID_OK);
    BZ_TRY(scan_plain(&self, BZ_RECORD_GROUP, note_floor));
    for (size_t i = self.first; i < routes->count; i++) {
        BZ_TRY(check_floor(&self, routes->at[i].definition));
    }
    return scan_plain(&self, BZ_RECORD_COUNTER, check_key);
}

/* ---- Afterwards ---- */

/* A key that was made after the check may be unreadable, and then every call on it fails. One that
 * has outgrown the serial leaves its counter full, until the series is widened. */
static bool note_key(void *context, const bz_record *record)
{
    move *self = context;
    bz_incr_target target;
    if (find_target(self, &record->counter, &target, NULL) == BIZID_OK) {
        int64_t made_ms = record->counter.created_at_ms;
        bz_request_note_lead(&target.bound, made_ms
                                                ? made_ms / 1000
                                                : bz_now_seconds(&self->runtime->store->options));
        bz_tally_add(&self->tally, target.bound.definition, &target.counter, 0,
                     (uint64_t)bz_incr_key_value(&record->counter));
    }
    return true;
}

/* A scan passes over what the store has lost, so it counts only if the store is whole. */
static bizid_status check_whole(bz_runtime *runtime, bizid_error *error)
{
    g_auto(bz_assessment) assessment = {0};
    BZ_TRY(bz_assess(runtime, &assessment, error));
    if (assessment.damage.stopped) {
        return bz_fail(
            error, BIZID_STOPPED,
            "no INCR key can be moved while part of the store is stopped; see \"bizid doctor\"");
    }
    return BIZID_OK;
}

/* A key that a recovery took for lost has no record, and its value is the floor. */
static bizid_status carry_floor(const move *self, const bz_definition *definition)
{
    const bz_group *plain = &self->plain_group;
    g_auto(GStrv) groups = g_strsplit(definition->groups, ",", -1);
    for (char **name = groups; plain->floor > 0 && *name; name++) {
        bz_record record = {BZ_RECORD_GROUP, .group = bz_group_named(*name)};
        record.group.floor = plain->floor;
        record.group.floor_set_at_ms = plain->floor_set_at_ms;
        BZ_TRY(
            bz_incr_floor_lasts_until(plain, definition, &record.group.floor_through, self->error));
        BZ_TRY(BZ_ASK(self->runtime, add_records, &record, 1, self->error));
    }
    return BIZID_OK;
}

static bizid_status carry_values(move *self)
{
    /* Twice, since a scan just after a failover shows keys as they were before their jump, which
     * the check that follows it brings about. */
    for (int pass = 0; pass < 2; pass++) {
        BZ_TRY(scan_plain(self, BZ_RECORD_COUNTER, note_key));
        BZ_TRY(scan_plain(self, BZ_RECORD_GROUP, note_floor));
        BZ_TRY(check_whole(self->runtime, self->error));
    }
    g_auto(bz_writer) writer = {.runtime = self->runtime, .rule = bz_rule_adopt};
    g_autoptr(GPtrArray) all = bz_tally_in_order(&self->tally);
    for (guint i = 0; i < all->len; i++) {
        const bz_tallied *tallied = all->pdata[i];
        BZ_TRY(bz_writer_add(&writer, &(bz_record){BZ_RECORD_COUNTER, .counter = tallied->counter},
                             self->error));
    }
    BZ_TRY(bz_writer_flush(&writer, self->error));
    /* Last, so that it lifts only the counters of keys that have no record. */
    for (size_t i = self->first; i < self->routes->count; i++) {
        BZ_TRY(carry_floor(self, self->routes->at[i].definition));
    }
    return BIZID_OK;
}

/* The catalog entries that end the move: how far ahead its keys were dated, and that it is done. */
static GPtrArray *closing_entries(bz_catalog *catalog, const bz_routes *routes)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = routes->moved; i < routes->count; i++) {
        const bz_definition *definition = routes->at[i].definition;
        g_autofree char *lead = bz_lead_property(definition);
        if (definition->lead_days > bz_catalog_property(catalog, lead)) {
            g_ptr_array_add(entries, bz_property_entry(lead, definition->lead_days));
        }
    }
    g_ptr_array_add(entries, bz_property_entry(BZ_INCR_MOVED, (int64_t)routes->count));
    return entries;
}

/* BIZID_OK too if the catalog or the store changed meanwhile, and nothing was recorded. */
static bizid_status try_move(bz_runtime *runtime, const bz_routes *routes, bizid_error *error)
{
    uint64_t revocations = runtime->store->revocations;
    move self = {
        runtime,       routes, routes->moved, bz_tally_new(), bz_group_named(BZ_INCR_GROUP),
        .error = error};
    bizid_status status = carry_values(&self);
    bz_tally_clear(&self.tally);
    if (status != BIZID_OK || revocations != runtime->store->revocations) {
        return status;
    }
    g_autoptr(GPtrArray) entries = closing_entries(runtime->store->catalog, routes);
    status = BZ_ASK(runtime, append_catalog, routes->catalog_length,
                    (const char *const *)entries->pdata, entries->len, error);
    return status == BIZID_CONFLICT ? BIZID_OK : status;
}

bizid_status bz_incr_finish_move(bz_runtime *runtime, bizid_error *error)
{
    bz_catalog *catalog = runtime->store->catalog;
    const char *newest = NULL; /* the pattern that the wait is for */
    int64_t quiet_at = 0;
    for (;;) {
        const bz_routes *routes = NULL;
        BZ_TRY(BZ_RETRY(runtime, bz_catalog_read(catalog, runtime->backend, error)));
        BZ_TRY(bz_catalog_routes(catalog, &routes, error));
        if (routes->moved >= routes->count) {
            return BIZID_OK;
        }
        BZ_TRY(routes->stopped ? bz_fail_incr_stopped(error) : BIZID_OK);
        if (newest != routes->at[routes->count - 1].pattern) {
            newest = routes->at[routes->count - 1].pattern;
            quiet_at = bz_uptime_us() + BZ_INCR_FRESH_US + DRIFT_US;
        }
        if (bz_uptime_us() < quiet_at) {
            g_usleep(POLL_US);
        } else {
            BZ_TRY(try_move(runtime, routes, error));
        }
    }
}
