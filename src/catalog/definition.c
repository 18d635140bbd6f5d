#include "catalog/definition.h"

#include "base/error.h"
#include "base/json.h"
#include "base/process.h"

#include <inttypes.h>
#include <string.h>

enum { KEEP_DAYS_IF_DAILY = 35, KEEP_DAYS_OTHERWISE = 400 };

typedef bizid_status compiler(const char *text, const bz_template_options *options,
                              bz_template **template, bizid_error *error);

bool bz_is_template(const char *name)
{
    return strpbrk(name, "{}") != NULL;
}

int64_t bz_snowflake_end_ms(const bz_settings *settings)
{
    return settings->epoch_ms + (INT64_C(1) << settings->bits.time);
}

/* GLib shares zones between threads under a lock of its own, which fork() must not find taken. */
static bz_fork_lock zones_lock;

static void init_zones_lock(void)
{
    bz_fork_lock_init(&zones_lock);
}

static void lock_zones(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_zones_lock);
    bz_fork_lock_take(&zones_lock);
}

static bizid_status add_zone(bz_definition *definition, bizid_error *error)
{
    char **name = &definition->settings.given[BZ_OPTION_TIMEZONE];
    lock_zones();
    *name = *name ? *name : bz_local_zone_name();
    bizid_status status = bz_zone_load(*name, &definition->zone, error);
    bz_fork_lock_release(&zones_lock);
    return status;
}

/* Why an INCR key could not be one of its counters, or NULL. */
static const char *incr_obstacle(const bz_definition *definition)
{
    const bz_settings *settings = &definition->settings;
    if (settings->mode == BZ_GAPLESS) {
        return "is gapless, since INCR has no request key";
    }
    if (definition->facts->scrambled) {
        return "scrambles its serials, since INCR gives a plain count";
    }
    if (settings->printing.per) {
        return "has --per, since a key does not tell that parameter";
    }
    return settings->printing.allow_repeats
               ? "has --allow-repeats, since a key might not tell its period"
               : NULL;
}

static bizid_status add_template(bz_definition *definition, const char *text, compiler *compile,
                                 const uint8_t *secret, bizid_error *error)
{
    bz_settings *settings = &definition->settings;
    BZ_TRY(compile(text, &settings->printing, &definition->template, error));
    const bz_template_facts *facts = definition->facts = bz_template_describe(definition->template);
    if (settings->start >= facts->end) {
        return bz_fail(error, BIZID_INVALID,
                       "the start %" PRIu64 " does not fit the serial, which ends at %" PRIu64
                       "; lower it, or widen the serial",
                       settings->start, facts->end - 1);
    }
    if (settings->given[BZ_OPTION_INCR_MATCH] && incr_obstacle(definition)) {
        return bz_fail(error, BIZID_INVALID,
                       "the option incr-match does not apply to a series that %s; leave it out",
                       incr_obstacle(definition));
    }
    if (!settings->given[BZ_OPTION_KEEP] && settings->mode != BZ_GAPLESS) {
        settings->keep_days = facts->daily ? KEEP_DAYS_IF_DAILY : KEEP_DAYS_OTHERWISE;
    }
    BZ_TRY(add_zone(definition, error));
    return facts->scrambled
               ? bz_scrambler_new(secret, BZ_SECRET_SIZE, &definition->scrambler, error)
               : BIZID_OK;
}

static bizid_status build(const char *name, const char *text, const bizid_pair *options,
                          compiler *compile, const uint8_t *secret, bz_definition **result,
                          bizid_error *error)
{
    g_autoptr(bz_definition) definition = g_new0(bz_definition, 1);
    definition->name = g_strdup(name);
    definition->bare = bz_is_template(name);
    BZ_TRY(bz_settings_read(options, &definition->settings, error));
    bz_mode mode = definition->settings.mode;
    if (mode == BZ_SNOWFLAKE || mode == BZ_UUID7) {
        if (text) {
            return bz_fail(error, BIZID_INVALID, "a %s series has no template; leave it out",
                           bz_mode_name(mode));
        }
    } else if (text) {
        BZ_TRY(add_template(definition, text, compile, secret, error));
    } else {
        return bz_fail(error, BIZID_INVALID,
                       "a series needs a template, such as ORD{yyyyMMdd}{seq:6}, or else the "
                       "option snowflake or uuid7");
    }
    *result = g_steal_pointer(&definition);
    return BIZID_OK;
}

bizid_status bz_definition_new(const char *name, const char *template_text,
                               const bizid_pair *options, const uint8_t secret[BZ_SECRET_SIZE],
                               bz_definition **definition, bizid_error *error)
{
    return build(name, template_text, options, bz_template_compile, secret, definition, error);
}

void bz_definition_free(bz_definition *definition)
{
    if (!definition) {
        return;
    }
    g_clear_pointer(&definition->scrambler, bz_scrambler_free);
    lock_zones();
    g_clear_pointer(&definition->zone, bz_zone_free);
    bz_fork_lock_release(&zones_lock);
    g_clear_pointer(&definition->template, bz_template_free);
    bz_settings_clear(&definition->settings);
    g_free(definition->groups);
    g_free(definition->name);
    g_free(definition);
}

char *bz_definition_trace(const bz_definition *definition)
{
    const bz_settings *settings = &definition->settings;
    const char *pattern = settings->given[BZ_OPTION_INCR_MATCH];
    return g_strdup_printf("%s %d %" G_GUINT64_FORMAT " %s %s", definition->name, settings->mode,
                           settings->block, definition->facts ? definition->facts->canonical : "",
                           pattern ? pattern : "");
}

char *bz_definition_entry(const bz_definition *definition)
{
    bizid_pair options[BZ_OPTIONS + 1];
    bz_settings_list(&definition->settings, options);
    g_autofree char *json = bz_json_text(
        json_pack("{ss* so ss sI}", "template", definition->facts ? definition->facts->text : NULL,
                  "options", bz_json_of_pairs(options), "families", definition->groups, "at",
                  (json_int_t)definition->created_at_ms));
    return g_strconcat(definition->name, "\t", json, NULL);
}

json_t *bz_json_instant(int64_t instant_ms, bz_zone *zone)
{
    g_autofree char *text = bz_instant_text(instant_ms, zone);
    return json_string(text);
}

char *bz_removal_entry(const char *name)
{
    return g_strconcat(name, "\t" BZ_REMOVAL, NULL);
}

bizid_status bz_definition_load(const char *name, const char *json,
                                const uint8_t secret[BZ_SECRET_SIZE], bz_definition **definition,
                                bizid_error *error)
{
    json_auto_t *object = json_loads(json, 0, NULL);
    const char *text = NULL;
    const char *groups = NULL;
    json_t *given = NULL;
    json_int_t at = 0;
    bizid_pair options[BZ_OPTIONS + 1];
    bizid_error cause = {.message = "it is damaged; restore the store from a backup"};
    if (json_unpack(object, "{s?s so ss sI}", "template", &text, "options", &given, "families",
                    &groups, "at", &at) != 0 ||
        !bz_json_pairs(given, options, G_N_ELEMENTS(options)) ||
        build(name, text, options, bz_template_load, secret, definition, &cause) != BIZID_OK) {
        return bz_fail(error, BIZID_FAILED, "this host cannot use the stored definition of %s: %s",
                       name, cause.message);
    }
    (*definition)->groups = g_strdup(groups);
    (*definition)->created_at_ms = at;
    return BIZID_OK;
}

static json_t *count_or_null(uint64_t count)
{
    return count ? json_integer((json_int_t)count) : json_null();
}

json_t *bz_option_value(const bz_definition *definition, bz_option option)
{
    const bz_settings *settings = &definition->settings;
    const bz_id_bits *bits = &settings->bits;
    switch (option) {
    case BZ_OPTION_MODE:
        return json_string(bz_mode_name(settings->mode));
    case BZ_OPTION_START:
        return bz_json_serial(settings->start);
    case BZ_OPTION_RESET:
        return json_string(bz_unit_name(definition->facts ? definition->facts->reset : BZ_NEVER));
    case BZ_OPTION_MAX_LENGTH:
        return count_or_null(settings->printing.max_length);
    case BZ_OPTION_BLOCK:
        return count_or_null(settings->block);
    case BZ_OPTION_WARN_AT:
        return count_or_null(settings->warn_at);
    case BZ_OPTION_KEEP:
        return count_or_null(settings->keep_days);
    case BZ_OPTION_EPOCH:
        return bz_json_instant(settings->epoch_ms, NULL);
    case BZ_OPTION_BITS:
        return json_sprintf("%u,%u,%u", bits->time, bits->worker, bits->sequence);
    case BZ_OPTION_ALLOW_REPEATS:
    case BZ_OPTION_SNOWFLAKE:
    case BZ_OPTION_UUID7:
        return json_boolean(settings->given[option]);
    default:
        return settings->given[option] ? json_string(settings->given[option]) : json_null();
    }
}
