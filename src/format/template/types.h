/* What a template is given, and what it tells about itself. */
#ifndef BZ_FORMAT_TEMPLATE_TYPES_H
#define BZ_FORMAT_TEMPLATE_TYPES_H

#include "format/time/calendar.h"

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
    bool spread;    /* parameters can vary the stem */
    bool has_tail;  /* parameters can vary the text within one counter */
    bool has_shard; /* many values of a parameter reach one counter */
    bool scrambled;
    unsigned width; /* of the serial; 0 if unpadded */
    uint64_t end;   /* serials are below this; at most 2^63 */
} bz_template_facts;

#endif
