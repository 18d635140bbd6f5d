#include "catalog/counter.h"

#include "base/error.h"
#include "format/parse/counter_name.h"

#include <inttypes.h>

/* A fault skips a counter's headroom, and the head start of each that is yet to be used. A day's
 * are many and soon over, so they get the whole headroom; a yearly one must not begin at 1001. */
enum { HEADROOM_MAX = 1000, SMALL_HEADROOM = 10 };

/* The caches change nothing that a reader can see. */
static bz_definition *caches_of(const bz_definition *definition)
{
    return (bz_definition *)definition;
}

static bool read_cache(_Atomic uint64_t *cache, int64_t question, int32_t *answer)
{
    uint64_t pair = atomic_load_explicit(cache, memory_order_relaxed);
    *answer = (int32_t)(uint32_t)pair;
    return pair != 0 && (int64_t)(pair >> 32) == question;
}

static void write_cache(_Atomic uint64_t *cache, int64_t question, int32_t answer)
{
    atomic_store_explicit(cache, (uint64_t)question << 32 | (uint32_t)answer, memory_order_relaxed);
}

bizid_status bz_definition_minute(const bz_definition *definition, int64_t seconds,
                                  bz_minute *minute, bizid_error *error)
{
    /* Since 2000, every zone has differed from UTC by whole minutes. */
    _Atomic uint64_t *cache = &caches_of(definition)->known_minute;
    if (!read_cache(cache, seconds / 60, minute)) {
        BZ_TRY(bz_zone_minute(definition->zone, seconds * 1000, minute, error));
        write_cache(cache, seconds / 60, *minute);
    }
    return BIZID_OK;
}

int64_t bz_text_holds_until(const bz_definition *definition, int64_t now)
{
    return bz_template_next_change(definition->template, definition->zone, now * 1000) / 1000;
}

bizid_status bz_request_bind(const bz_definition *definition, const bizid_request *request,
                             int64_t now_seconds, bz_bound_request *bound, bizid_error *error)
{
    bound->definition = definition;
    bound->dated = request->date != NULL;
    BZ_TRY(request->date ? bz_date_parse(request->date, definition->zone, &bound->minute, error)
                         : bz_definition_minute(definition, now_seconds, &bound->minute, error));
    return bz_bind(definition->template, request->params, bound->minute, &bound->binding, error);
}

static int64_t period_end_ms(const bz_definition *definition, bz_minute minute)
{
    _Atomic uint64_t *cache = &caches_of(definition)->known_period_end;
    int32_t utc_minute = 0;
    if (!read_cache(cache, minute, &utc_minute)) {
        bz_minute end = bz_template_period_end(definition->template, minute);
        utc_minute = (int32_t)(bz_zone_instant(definition->zone, end) / 60000);
        write_cache(cache, minute, utc_minute);
    }
    return (int64_t)utc_minute * 60000;
}

uint64_t bz_serials_left(const bz_definition *definition, const bz_binding *binding, uint64_t next)
{
    next = MAX(next, definition->settings.start);
    return next < binding->end ? binding->end - next : 0;
}

/* 1% of the capacity; but a narrow serial gets a few, or each call would wait for the one before.
 */
static uint64_t headroom_for(uint64_t capacity)
{
    uint64_t few = CLAMP(capacity / 20, 1, SMALL_HEADROOM);
    return CLAMP(capacity / 100, few, HEADROOM_MAX);
}

bz_counter_spec bz_counter_spec_of(const bz_definition *definition, const bz_binding *binding,
                                   bz_minute minute)
{
    const bz_settings *settings = &definition->settings;
    uint64_t headroom =
        settings->mode == BZ_GAPLESS ? 0 : headroom_for(bz_serials_left(definition, binding, 0));
    return (bz_counter_spec){
        .name = binding->name,
        .groups = definition->groups,
        .period = binding->period,
        .many_stems = definition->facts->spread,
        .start = settings->start,
        .end = binding->end,
        .headroom = headroom,
        .head_start = definition->facts->daily ? headroom : MIN(headroom, SMALL_HEADROOM),
        .ends_at_ms = definition->facts->reset == BZ_NEVER ? 0 : period_end_ms(definition, minute),
        .keep_days = settings->keep_days,
    };
}

char *bz_room_advice(const bz_definition *definition, const bz_binding *binding)
{
    if (binding->end < definition->facts->end) {
        return g_strdup_printf("allow longer numbers with \"bizid series set %s --max-length N\"",
                               definition->name);
    }
    g_autofree char *wider = bz_template_widened_text(definition->template);
    if (!wider) {
        return g_strdup("its serial cannot be widened, so go on with another template");
    }
    g_autofree char *quoted = g_shell_quote(wider);
    return definition->bare ? g_strdup_printf("go on with the wider template %s", quoted)
                            : g_strdup_printf("widen it with \"bizid series set %s %s\"",
                                              definition->name, quoted);
}

void bz_explain_exhaustion(const bz_definition *definition, const bz_binding *binding,
                           uint64_t left, uint64_t asked, bizid_error *error)
{
    g_autofree char *label = bz_counter_label(definition->template, binding->name);
    g_autofree char *advice = bz_room_advice(definition, binding);
    bz_error_set(error, BIZID_EXHAUSTED,
                 "%s: counter %s has %" PRIu64 " number%s left and %" PRIu64 " %s asked for; %s",
                 definition->name, label, left, left == 1 ? "" : "s", asked,
                 asked == 1 ? "was" : "were", advice);
}

void bz_definition_note_use(const bz_definition *definition, int64_t now_seconds)
{
    _Atomic int64_t *used_in_hour = &caches_of(definition)->used_in_hour;
    if (atomic_load_explicit(used_in_hour, memory_order_relaxed) != now_seconds / 3600) {
        *used_in_hour = now_seconds / 3600;
    }
}

int32_t bz_lead_days(const bz_definition *definition, bz_minute minute, int64_t seconds)
{
    bz_minute then = 0;
    if (bz_definition_minute(definition, seconds, &then, NULL) != BIZID_OK) {
        return 0;
    }
    int32_t days = minute / BZ_DAY_MINUTES - then / BZ_DAY_MINUTES;
    return days > 1 ? days : 0;
}

void bz_definition_note_lead(const bz_definition *definition, bz_minute minute, int64_t now_seconds)
{
    _Atomic int32_t *lead = &caches_of(definition)->lead_days;
    int32_t days = bz_lead_days(definition, minute, now_seconds);
    int32_t known = *lead;
    while (known < days && !atomic_compare_exchange_weak(lead, &known, days)) {
    }
}

void bz_request_note_lead(const bz_bound_request *bound, int64_t now_seconds)
{
    if (bound->dated && bound->binding.period != BZ_NO_PERIOD) {
        bz_definition_note_lead(bound->definition, bound->minute, now_seconds);
    }
}

char *bz_lead_property(const bz_definition *definition)
{
    return g_strconcat("ahead ", definition->groups, NULL);
}

bool bz_takes_head_start(const bz_definition *definition, const bz_store *backend)
{
    return backend->ops->head_start && definition->facts && definition->settings.mode != BZ_GAPLESS;
}

bizid_status bz_head_start(const bz_definition *definition, bz_store *backend, bz_minute minute,
                           bizid_error *error)
{
    bz_binding binding;
    BZ_TRY(bz_bind(definition->template, definition->facts->samples, minute, &binding, error));
    bz_counter_spec counter = bz_counter_spec_of(definition, &binding, minute);
    return backend->ops->head_start(backend, &counter, error);
}
