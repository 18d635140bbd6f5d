/* A compiled template with the options that shape its numbers and counters. It never changes, so
 * threads may share it. */
#ifndef BZ_FORMAT_TEMPLATE_TEMPLATE_H
#define BZ_FORMAT_TEMPLATE_TEMPLATE_H

#include "format/template/types.h"
#include "format/time/zone.h"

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
