/* A template bound to parameters and a date: which counter to draw from, and how to print.
 *
 * A counter's name is part of the stored format:
 *
 *     SODGDA010{yyyy}{MM}{dd}#|@namespace|tenant=ACME|day|2024-01-01
 *
 * That is the text in ASCII upper case, with a marker for each part of the date, "#" for the
 * serial, and no tail or check digits; any namespace, --per values and fiscal start; and, unless it
 * never resets, the unit and the period. A backslash comes before any of \{#| in text or values,
 * and before a leading *, = or !. The stem is the name without the period. */
#ifndef BZ_FORMAT_PRINT_BINDING_H
#define BZ_FORMAT_PRINT_BINDING_H

#include "format/print/layout.h"
#include "format/template/characters.h"
#include "format/template/template.h"

enum { BZ_COUNTER_NAME_MAX = 1023 };

typedef struct bz_binding {
    uint64_t end;     /* serials are below this; --max-length may lower it for long parameters */
    uint64_t hash;    /* of the whole name, for tables */
    bz_minute period; /* its first minute; -1 if the counter never resets */
    size_t name_length;
    size_t stem_length;
    bz_layout
        layout; /* bindings of one counter differ here by letter case, tails and finer dates */
    char name[BZ_COUNTER_NAME_MAX + 1];
} bz_binding;

/* Allocates nothing. BIZID_INVALID for a parameter that is missing, unknown, repeated or unfit. */
bizid_status bz_bind(const bz_template *compiled, const bizid_pair *params, bz_minute minute,
                     bz_binding *binding, bizid_error *error);

struct bz_value;

/* bz_bind(), for values that are read back. Those that are printed in full or are hidden
 * must be known. For any other that is not, tails and shards come from `pieces`, by field. */
bizid_status bz_bind_values(const bz_template *compiled, const struct bz_value *values,
                            const bz_slice *pieces, bz_minute minute, bz_binding *binding,
                            bizid_error *error);

/* The parameters as a request key should see them, for g_free(): in the template's order, trimmed
 * and in ASCII upper case. They must be ones that bz_bind() accepts. */
char *bz_params_canonical(const bz_template *compiled, const bizid_pair *params);

#endif
