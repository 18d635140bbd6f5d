/* Reading what stands between a pair of braces as a date. */
#ifndef BZ_FORMAT_TEMPLATE_DATE_SYNTAX_H
#define BZ_FORMAT_TEMPLATE_DATE_SYNTAX_H

#include "format/template/field.h"

/* A date part, or where `separator` has a size, text that is printed as it is. */
typedef struct bz_date_token {
    bz_date_part part;
    bz_slice separator;
} bz_date_token;

/* How many tokens `body` is, or 0 if it is no date. `after_hour` says that the last date part
 * before it was the hour, which makes "mm" the minute. */
size_t bz_date_tokens(const char *body, bool after_hour, bz_date_token tokens[BZ_FIELDS_MAX]);

/* For a body that is no date but seems meant as one: advice, for g_free(). Otherwise NULL. */
char *bz_date_advice(const char *body);

#endif
