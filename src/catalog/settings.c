#include "catalog/settings.h"

#include "base/error.h"

#include <string.h>

enum { DEFAULT_WARN_AT = 80, KEEP_DAYS_MAX = 36500 };

/* A definition stores these, so a new default would not disturb it. */
#define DEFAULT_EPOCH "2024-01-01T00:00:00Z"
#define DEFAULT_BITS "41,10,12"

enum { FOR_TEMPLATES = 1, FOR_SNOWFLAKE = 2, FOR_UUID7 = 4 };

typedef struct option_rule {
    const char *name;
    unsigned applies;
    bool may_change;
    bool (*read)(const char *text, bz_settings *settings); /* NULL if the template checks it */
    const char *expects;
} option_rule;

const char *bz_mode_name(bz_mode mode)
{
    static const char *const names[] = {"ordered", "block", "gapless", "snowflake", "uuid7"};
    return names[mode];
}

/* `word`, if not NULL, stands for 0. */
static bool read_number(const char *text, const char *word, uint64_t most, uint64_t *value)
{
    *value = 0;
    return (word && g_ascii_strcasecmp(text, word) == 0) ||
           g_ascii_string_to_unsigned(text, 10, 0, most, value, NULL);
}

static bool read_small(const char *text, const char *word, unsigned most, unsigned *value)
{
    uint64_t wide = 0;
    bool fits = read_number(text, word, most, &wide);
    *value = (unsigned)wide;
    return fits;
}

static bool read_flag(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

static bool read_mode(const char *text, bz_settings *settings)
{
    for (bz_mode mode = BZ_ORDERED; mode <= BZ_GAPLESS; mode++) {
        if (g_ascii_strcasecmp(text, bz_mode_name(mode)) == 0) {
            settings->mode = mode;
            return true;
        }
    }
    return false;
}

static bool read_start(const char *text, bz_settings *settings)
{
    return read_number(text, NULL, INT64_MAX, &settings->start);
}

static bool read_allow_repeats(const char *text, bz_settings *settings)
{
    return read_flag(text, &settings->printing.allow_repeats);
}

static bool read_max_length(const char *text, bz_settings *settings)
{
    return read_small(text, "none", BIZID_NUMBER_MAX, &settings->printing.max_length);
}

static bool read_block(const char *text, bz_settings *settings)
{
    return read_number(text, "auto", BIZID_BATCH_MAX, &settings->block);
}

static bool read_warn_at(const char *text, bz_settings *settings)
{
    g_autofree char *number = g_strndup(text, strlen(text) - (g_str_has_suffix(text, "%") ? 1 : 0));
    return read_small(number, "never", 100, &settings->warn_at);
}

/* Not 0, which could be meant as "keep nothing". */
static bool read_keep(const char *text, bz_settings *settings)
{
    return read_small(text, "forever", KEEP_DAYS_MAX, &settings->keep_days) &&
           (settings->keep_days > 0 || !g_ascii_isdigit(*text));
}

static bool read_kind(const char *text, bz_mode mode, bz_settings *settings)
{
    bool chosen = false;
    bool fits = read_flag(text, &chosen);
    settings->mode = chosen ? mode : settings->mode;
    return fits;
}

static bool read_snowflake(const char *text, bz_settings *settings)
{
    return read_kind(text, BZ_SNOWFLAKE, settings);
}

static bool read_uuid7(const char *text, bz_settings *settings)
{
    return read_kind(text, BZ_UUID7, settings);
}

/* Fewer than twelve digits would be a date, or seconds given by mistake. */
static bool read_epoch(const char *text, bz_settings *settings)
{
    uint64_t ms = 0;
    if (read_number(text, NULL, UINT64_C(9999999999999), &ms) && (ms == 0 || strlen(text) >= 12)) {
        settings->epoch_ms = (int64_t)ms;
        return true;
    }
    return bz_instant_parse(text, &settings->epoch_ms, NULL) == BIZID_OK;
}

static bool read_bits(const char *text, bz_settings *settings)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 4);
    bz_id_bits *bits = &settings->bits;
    return g_strv_length(parts) == 3 && read_small(g_strstrip(parts[0]), NULL, 48, &bits->time) &&
           read_small(g_strstrip(parts[1]), NULL, 16, &bits->worker) &&
           read_small(g_strstrip(parts[2]), NULL, 24, &bits->sequence) && bits->time >= 20 &&
           bits->sequence >= 1 && bits->time + bits->worker + bits->sequence <= 63;
}

static const option_rule rules[BZ_OPTIONS] = {
    [BZ_OPTION_MODE] = {"mode", FOR_TEMPLATES, true, read_mode, "ordered, block or gapless"},
    [BZ_OPTION_TIMEZONE] = {"timezone", FOR_TEMPLATES, false, NULL, NULL},
    [BZ_OPTION_START] = {"start", FOR_TEMPLATES, false, read_start, "a whole number below 2^63"},
    [BZ_OPTION_RESET] = {"reset", FOR_TEMPLATES, false, NULL, NULL},
    [BZ_OPTION_FISCAL_START] = {"fiscal-start", FOR_TEMPLATES, false, NULL, NULL},
    [BZ_OPTION_PER] = {"per", FOR_TEMPLATES, false, NULL, NULL},
    [BZ_OPTION_NAMESPACE] = {"namespace", FOR_TEMPLATES | FOR_SNOWFLAKE, false, NULL, NULL},
    [BZ_OPTION_ALLOW_REPEATS] = {"allow-repeats", FOR_TEMPLATES, false, read_allow_repeats,
                                 "true or false"},
    [BZ_OPTION_MAX_LENGTH] = {"max-length", FOR_TEMPLATES, true, read_max_length,
                              "a number of characters up to 255, or none"},
    [BZ_OPTION_BLOCK] = {"block", FOR_TEMPLATES, true, read_block,
                         "a block size up to 1000000000, or auto"},
    [BZ_OPTION_WARN_AT] = {"warn-at", FOR_TEMPLATES, true, read_warn_at,
                           "a whole percentage up to 100, or never"},
    [BZ_OPTION_KEEP] = {"keep", FOR_TEMPLATES, true, read_keep,
                        "a number of days from 1 to 36500, or forever"},
    [BZ_OPTION_INCR_MATCH] = {"incr-match", FOR_TEMPLATES, true, NULL, NULL},
    [BZ_OPTION_SNOWFLAKE] = {"snowflake", FOR_SNOWFLAKE, false, read_snowflake, "true or false"},
    [BZ_OPTION_EPOCH] = {"epoch", FOR_SNOWFLAKE, false, read_epoch,
                         "a date, an RFC 3339 time, or milliseconds since 1970"},
    [BZ_OPTION_BITS] = {"bits", FOR_SNOWFLAKE, false, read_bits,
                        "the bits for time (20 to 48), worker (up to 16) and sequence (1 to 24), "
                        "at most 63 in all, such as " DEFAULT_BITS},
    [BZ_OPTION_UUID7] = {"uuid7", FOR_UUID7, false, read_uuid7, "true or false"},
};

const char *bz_option_name(bz_option option)
{
    return rules[option].name;
}

bool bz_option_may_change(bz_option option)
{
    return rules[option].may_change;
}

bool bz_option_applies(bz_option option, bz_mode mode)
{
    unsigned kind = mode == BZ_UUID7 ? FOR_UUID7 : FOR_TEMPLATES;
    return rules[option].applies & (mode == BZ_SNOWFLAKE ? FOR_SNOWFLAKE : kind);
}

static bizid_status refuse_unknown(const char *name, bizid_error *error)
{
    g_autoptr(GString) known = g_string_new(rules[0].name);
    for (bz_option option = 1; option < BZ_OPTIONS; option++) {
        g_string_append_printf(known, ", %s", rules[option].name);
    }
    return bz_fail(error, BIZID_INVALID, "there is no option \"%.60s\"; the options are %s", name,
                   known->str);
}

static bizid_status read_option(bz_option option, const char *value, bz_settings *settings,
                                bizid_error *error)
{
    const option_rule *rule = &rules[option];
    if (settings->given[option]) {
        return bz_fail(error, BIZID_INVALID, "the option %s is given twice; give it once",
                       rule->name);
    }
    const char *text = settings->given[option] = g_strstrip(g_strdup(value ? value : ""));
    if (!*text || !g_utf8_validate(text, -1, NULL) || (rule->read && !rule->read(text, settings))) {
        return bz_fail(error, BIZID_INVALID, "the option %s cannot be \"%.60s\"; give %s",
                       rule->name, text, rule->expects ? rule->expects : "it a value, in UTF-8");
    }
    return BIZID_OK;
}

static bizid_status read_pair(const bizid_pair *pair, bz_settings *settings, bizid_error *error)
{
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        if (g_ascii_strcasecmp(pair->name, rules[option].name) == 0) {
            return read_option(option, pair->value, settings, error);
        }
    }
    return refuse_unknown(pair->name, error);
}

static bizid_status check_kind(bz_settings *settings, bizid_error *error)
{
    static const bz_option flags[] = {BZ_OPTION_ALLOW_REPEATS, BZ_OPTION_SNOWFLAKE,
                                      BZ_OPTION_UUID7};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        bool set = false;
        char **given = &settings->given[flags[i]];
        if (*given && read_flag(*given, &set) && !set) {
            g_clear_pointer(given, g_free);
        }
    }
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        if (settings->given[option] && !bz_option_applies(option, settings->mode)) {
            return bz_fail(error, BIZID_INVALID,
                           "the option %s does not apply to a series that is %s; leave it out",
                           rules[option].name, bz_mode_name(settings->mode));
        }
    }
    return BIZID_OK;
}

bizid_status bz_settings_read(const bizid_pair *options, bz_settings *settings, bizid_error *error)
{
    *settings = (bz_settings){.start = 1, .warn_at = DEFAULT_WARN_AT};
    for (; options && options->name; options++) {
        BZ_TRY(read_pair(options, settings, error));
    }
    BZ_TRY(check_kind(settings, error));
    if (settings->mode == BZ_SNOWFLAKE && !settings->given[BZ_OPTION_EPOCH]) {
        BZ_TRY(read_option(BZ_OPTION_EPOCH, DEFAULT_EPOCH, settings, error));
    }
    if (settings->mode == BZ_SNOWFLAKE && !settings->given[BZ_OPTION_BITS]) {
        BZ_TRY(read_option(BZ_OPTION_BITS, DEFAULT_BITS, settings, error));
    }
    settings->printing.reset = settings->given[BZ_OPTION_RESET];
    settings->printing.fiscal_start = settings->given[BZ_OPTION_FISCAL_START];
    settings->printing.per = settings->given[BZ_OPTION_PER];
    settings->printing.namespace_name = settings->given[BZ_OPTION_NAMESPACE];
    return BIZID_OK;
}

void bz_settings_clear(bz_settings *settings)
{
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        g_clear_pointer(&settings->given[option], g_free);
    }
}

void bz_settings_list(const bz_settings *settings, bizid_pair options[BZ_OPTIONS + 1])
{
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        if (settings->given[option]) {
            *options++ = (bizid_pair){rules[option].name, settings->given[option]};
        }
    }
    *options = (bizid_pair){0};
}

const char *bz_pairs_find(const bizid_pair *pairs, const char *name)
{
    for (; pairs && pairs->name; pairs++) {
        if (g_ascii_strcasecmp(pairs->name, name) == 0) {
            return pairs->value;
        }
    }
    return NULL;
}

bizid_pair *bz_pairs_over(const bizid_pair *pairs, const bizid_pair *defaults)
{
    GArray *all = g_array_new(true, true, sizeof(bizid_pair));
    for (const bizid_pair *pair = pairs; pair && pair->name; pair++) {
        g_array_append_vals(all, pair, 1);
    }
    for (; defaults && defaults->name; defaults++) {
        if (defaults->value && !bz_pairs_find(pairs, defaults->name)) {
            g_array_append_vals(all, defaults, 1);
        }
    }
    return (bizid_pair *)g_array_free(all, false);
}
