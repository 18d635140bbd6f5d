/* Reading a number against many definitions. */
#ifndef BZ_ADMIN_INPUT_LOOKUP_H
#define BZ_ADMIN_INPUT_LOOKUP_H

#include "catalog/catalog.h"
#include "format/parse/parse.h"
#include "format/template/characters.h"
#include "issue/ids/snowflake_id.h"

typedef struct bz_found {
    const bz_definition *definition;
    const bz_reading *reading; /* NULL for a Snowflake id, or a UUIDv7, which has only a time */
    bz_snowflake_id id;
} bz_found;

/* A failure ends the look-up. */
typedef bizid_status bz_found_visitor(void *context, const bz_found *found, bizid_error *error);

typedef struct bz_lookup {
    const GPtrArray *definitions;
    const bizid_pair *hidden; /* the values of --per, or NULL */
    int64_t now_ms;
    bz_found_visitor *visit;
    void *context;
} bz_lookup;

/* Adds every definition ever stored, but only the latest of a series' that print alike: those in
 * force first, and of those, named series before bare templates. */
bizid_status bz_lookup_definitions(bz_catalog *catalog, GPtrArray *definitions, bizid_error *error);

/* Visits every reading. BIZID_NOT_FOUND if there is none; BIZID_INVALID for a wrong check digit. */
bizid_status bz_lookup_number(const bz_lookup *lookup, bz_slice number, bizid_error *error);

/* The same, but the number may be followed by what it does not print: "INV-0007 tenant=ACME" gives
 * a value of --per, and "INV-0007 series=invoice" chooses among namespaces. */
bizid_status bz_lookup_qualified(const bz_lookup *lookup, bz_slice text, bizid_error *error);

/* The same for what a user typed, against all of a store's definitions. */
bizid_status bz_lookup_in_store(bizid_store *store, const char *text, bz_found_visitor *visit,
                                void *context, bizid_error *error);

/* BIZID_INVALID, saying how to give it, if the reading lacks a value of --per. */
bizid_status bz_found_check_whole(const bz_found *found, bizid_error *error);

/* Raises `*latest_ms` to a Snowflake id's time. One that is more than a day ahead is refused: every
 * Snowflake series would have to wait for it. */
bizid_status bz_found_note_time(const bz_found *found, int64_t now_ms, int64_t *latest_ms,
                                bizid_error *error);

#endif
