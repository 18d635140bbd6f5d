/* One version of a series, checked and compiled. Threads may share it. */
#ifndef BZ_CATALOG_DEFINITION_H
#define BZ_CATALOG_DEFINITION_H

#include "catalog/settings.h"
#include "format/print/binding.h"
#include "store/store.h"

#include <stdatomic.h>

typedef struct bz_definition {
    char *name;
    bool bare; /* named by its own template */
    bz_settings settings;
    char *groups;          /* as in bz_counter_spec */
    int64_t created_at_ms; /* of a Snowflake series, whose ids are all later */
    /* These are NULL for Snowflake and UUIDv7 series. */
    bz_template *template;
    const bz_template_facts *facts;
    bz_zone *zone;
    bz_scrambler *scrambler;      /* NULL unless it scrambles */
    _Atomic bool superseded;      /* its series has moved on, so its blocks may go */
    _Atomic int64_t used_in_hour; /* from 1970 */
    _Atomic int32_t lead_days;    /* the furthest ahead that this process has dated a number */
    /* The last answers from the zone, each packed with its question. */
    _Atomic uint64_t known_minute;
    _Atomic uint64_t known_period_end;
} bz_definition;

/* Checks what a user gave. The zone defaults to the local one. It has no groups yet. */
bizid_status bz_definition_new(const char *name, const char *template_text,
                               const bizid_pair *options, const uint8_t secret[BZ_SECRET_SIZE],
                               bz_definition **definition, bizid_error *error);
void bz_definition_free(bz_definition *definition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_definition, bz_definition_free)

/* What makes it matter to a recovery, for g_free(): its name, how it prints, whether it hands out
 * blocks, and which INCR keys are its counters. */
char *bz_definition_trace(const bz_definition *definition);

#define BZ_REMOVAL "null"

/* A catalog entry is the name, a tab, and a JSON object, or null for a removal. For g_free(). */
char *bz_definition_entry(const bz_definition *definition);
char *bz_removal_entry(const char *name);

/* `json` is the part of an entry after the tab. */
bizid_status bz_definition_load(const char *name, const char *json,
                                const uint8_t secret[BZ_SECRET_SIZE], bz_definition **definition,
                                bizid_error *error);

/* What the option comes to, whether it was given or not; a JSON null for nothing. */
json_t *bz_option_value(const bz_definition *definition, bz_option option);

/* As an RFC 3339 string. A NULL zone is UTC. */
json_t *bz_json_instant(int64_t instant_ms, bz_zone *zone);

/* Whether text that names a series is a bare template. */
bool bz_is_template(const char *name);

/* When the epoch of a Snowflake series runs out. */
int64_t bz_snowflake_end_ms(const bz_settings *settings);

#endif
