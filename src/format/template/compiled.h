/* The inside of a template, for src/format alone. */
#ifndef BZ_FORMAT_TEMPLATE_COMPILED_H
#define BZ_FORMAT_TEMPLATE_COMPILED_H

#include "format/overlap/fingerprint.h"
#include "format/template/field.h"
#include "format/template/types.h"

typedef struct bz_parameter {
    unsigned width; /* 0 if free */
    bool printed;   /* in full */
} bz_parameter;

struct bz_template {
    bz_fingerprint text_fingerprint;
    bz_fingerprint skeleton_fingerprint;
    bz_template_facts facts;

    bz_fields fields;
    bz_fields skeleton; /* the fields that make its counters' names */
    const bz_field *serial;
    const bz_field *check; /* or NULL */

    const char *names[BZ_PARAMS_MAX + 1];
    bz_parameter parameters[BZ_PARAMS_MAX];
    bizid_pair samples[BZ_PARAMS_MAX + 1];
    size_t first_hidden; /* those of --per come last, by name */

    unsigned parts;      /* of the date that are printed */
    unsigned units_used; /* printed or counted by */
    unsigned units_told;
    bz_month_day fiscal_start;
    bool fiscal_start_unused;
    bz_minute first_minute;
    bool allow_repeats;

    unsigned max_length;
    size_t shortest_bytes;     /* of a number */
    size_t name_bytes;         /* the most that a counter's name takes, without parameters */
    uint64_t parameter_fields; /* a bit for each field that is made from a parameter */

    bz_slice name_namespace; /* what follows the text in a counter's name, before --per values */
    bz_slice name_calendar;  /* and after them, up to the period */
    const char *scope;       /* templates reach one counter only if this is equal */
    const char *shape;       /* the canonical text, without the serial's width */
    GStringChunk *strings;
};

#endif
