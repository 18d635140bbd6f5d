/* The options of a series: what each accepts, its default, and whether it may change. */
#ifndef BZ_CATALOG_SETTINGS_H
#define BZ_CATALOG_SETTINGS_H

#include "format/template/template.h"

typedef enum bz_mode { BZ_ORDERED, BZ_BLOCK, BZ_GAPLESS, BZ_SNOWFLAKE, BZ_UUID7, BZ_MODES } bz_mode;

typedef enum bz_option {
    BZ_OPTION_MODE,
    BZ_OPTION_TIMEZONE,
    BZ_OPTION_START,
    BZ_OPTION_RESET,
    BZ_OPTION_FISCAL_START,
    BZ_OPTION_PER,
    BZ_OPTION_NAMESPACE,
    BZ_OPTION_ALLOW_REPEATS,
    BZ_OPTION_MAX_LENGTH,
    BZ_OPTION_BLOCK,
    BZ_OPTION_WARN_AT,
    BZ_OPTION_KEEP,
    BZ_OPTION_INCR_MATCH,
    BZ_OPTION_SNOWFLAKE,
    BZ_OPTION_EPOCH,
    BZ_OPTION_BITS,
    BZ_OPTION_UUID7,
    BZ_OPTIONS
} bz_option;

typedef struct bz_id_bits {
    unsigned time;
    unsigned worker;
    unsigned sequence;
} bz_id_bits;

typedef struct bz_settings {
    char *given[BZ_OPTIONS]; /* as stored, or NULL for the default */
    bz_mode mode;
    bz_template_options printing;
    uint64_t start;
    uint64_t block;     /* 0 adapts to the rate */
    unsigned warn_at;   /* percent; 0 for never */
    uint32_t keep_days; /* 0 for ever */
    int64_t epoch_ms;
    bz_id_bits bits;
} bz_settings;

/* As the command's flag spells it, without the dashes. */
const char *bz_option_name(bz_option option);
const char *bz_mode_name(bz_mode mode);

/* Whether `series set` may change it. */
bool bz_option_may_change(bz_option option);

bool bz_option_applies(bz_option option, bz_mode mode);

/* Refuses unknown, repeated and unfit options. Clear `settings` afterwards, even on failure. */
bizid_status bz_settings_read(const bizid_pair *options, bz_settings *settings, bizid_error *error);
void bz_settings_clear(bz_settings *settings);

/* The options that define the same series again, as for an export. They borrow from `settings`. */
void bz_settings_list(const bz_settings *settings, bizid_pair options[BZ_OPTIONS + 1]);

/* The value of the first pair of that name, or NULL. */
const char *bz_pairs_find(const bizid_pair *pairs, const char *name);

/* `pairs`, then each of `defaults` that has a value and is not among them. The list is for
 * g_free(), and borrows its strings. */
bizid_pair *bz_pairs_over(const bizid_pair *pairs, const bizid_pair *defaults);

#endif
