/* From a number back to its parameters, date, counter and serial. */
#ifndef BZ_FORMAT_PARSE_PARSE_H
#define BZ_FORMAT_PARSE_PARSE_H

#include "format/print/binding.h"

enum { BZ_READINGS_MAX = 16 };

typedef struct bz_parser {
    const bz_template *template;
    bz_scrambler *scrambler;  /* may be NULL unless the template scrambles */
    const bizid_pair *hidden; /* values that the number or key does not tell, or NULL */
    bz_minute today; /* where the year is not printed, the latest date up to this is taken */
} bz_parser;

/* It lasts until the visitor returns. */
typedef struct bz_reading {
    /* As the number spells them. One that is printed only as a tail or shard has that text. */
    bizid_pair params[BZ_PARAMS_MAX + 1];
    bz_minute minute;  /* a date that prints so */
    bz_unit precision; /* how much of `minute` the number tells, for bz_minute_text() */
    uint64_t serial;   /* unscrambled */
    /* A --per parameter that `hidden` lacks, or NULL. Without it, the binding's counter and a
     * scrambled serial mean nothing. */
    const char *lacks;
    bool period_guessed; /* the number does not tell its period, so `today` chose it */
    bz_binding binding;
} bz_reading;

/* Returns whether to go on. */
typedef bool bz_reading_visitor(void *context, const bz_reading *reading);

/* Visits up to BZ_READINGS_MAX readings. Unless the template allows repeats, all have one counter
 * and serial. ASCII case is ignored. Allocates nothing if `error` is NULL.
 * BIZID_NOT_FOUND if the template cannot print it; BIZID_INVALID if it could but for the check
 * digits, or if a hidden value is unfit. */
bizid_status bz_parse(const bz_parser *parser, const char *number, size_t length,
                      bz_reading_visitor *visit, void *context, bizid_error *error);

/* The counter that a key of an INCR recipe stands for. The key ends with the text before the
 * serial (lock:SODGDA01020240101), or with just the parameters and date (seed:DGDA010:20240101).
 * BIZID_NOT_FOUND if it does neither; BIZID_INVALID if a hidden value is missing. */
bizid_status bz_parse_key(const bz_parser *parser, const char *key, bz_binding *binding,
                          bizid_error *error);

#endif
