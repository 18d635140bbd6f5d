/* A compiled template with the options that shape its numbers and counters. It never changes, so
 * threads may share it. */
#ifndef BZ_FORMAT_TEMPLATE_TEMPLATE_H
#define BZ_FORMAT_TEMPLATE_TEMPLATE_H

#include "format/time/zone.h"

enum {
    BZ_PARAMS_MAX = 16,
    BZ_PARAM_LENGTH_MAX = 64 /* characters */
};

/* Spelled as users give them; NULL, false or 0 for the default. */
typedef struct bz_template_options {
    const char *reset;
    const char *fiscal_start; /* MM-DD */
    const char *per;          /* names, with commas between them */
    const char *namespace_name;
    bool allow_repeats;
    unsigned max_length; /* characters */
} bz_template_options;

typedef struct bz_template bz_template;

/* Strings last as long as the template. */
typedef struct bz_template_facts {
    const char *text;
    /* Equal for two templates that print and count alike, however they were spelled. It covers
     * every option but `max_length`. */
    const char *canonical;
    const char *namespace_name;    /* "" for none */
    const char *const *parameters; /* printed ones, then those of --per; ends with NULL */
    const bizid_pair *samples;     /* a value that fits each of them */
    size_t parameter_count;
    bz_unit reset;
    bz_unit finest; /* the finest unit that is printed or counted by */
    bool daily;     /* it resets daily or faster */
    bool spread;    /* parameters can vary the pattern */
    bool has_tail;  /* parameters can vary the text within one counter */
    bool has_shard; /* many values of a parameter reach one counter */
    bool scrambled;
    unsigned width; /* of the serial; 0 if unpadded */
    uint64_t end;   /* serials are below this; at most 2^63 */
} bz_template_facts;

/* BIZID_INVALID for a typo, whose message has further lines that point at it, or for a template
 * that would print a number twice. `options` may be NULL. */
bizid_status bz_template_compile(const char *text, const bz_template_options *options,
                                 bz_template **result, bizid_error *error);

/* The same for a stored definition, without the search for repeats that it has already passed. */
bizid_status bz_template_load(const char *text, const bz_template_options *options,
                              bz_template **result, bizid_error *error);

void bz_template_free(bz_template *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_template, bz_template_free)

const bz_template_facts *bz_template_describe(const bz_template *compiled);

/* What to tell whoever defines it, for g_strfreev(). */
char **bz_template_warnings(const bz_template *compiled);

/* Whether `wider` is `compiled` but for a serial of more digits, or an unpadded one. */
bool bz_template_widens(const bz_template *compiled, const bz_template *wider);

/* Its text with one more digit in the serial, for g_free(); NULL if it cannot have more. */
char *bz_template_widened_text(const bz_template *compiled);

/* The first minute after the counter's period that holds `minute`; BZ_MINUTE_END if it never
 * resets. */
bz_minute bz_template_period_end(const bz_template *compiled, bz_minute minute);

/* The first instant after `now_ms` at which the date that it prints or counts by changes;
 * INT64_MAX if it has none. */
int64_t bz_template_next_change(const bz_template *compiled, bz_zone *zone, int64_t now_ms);

#endif
