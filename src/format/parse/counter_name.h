/* Reading the counter names that format/print/binding.h makes. */
#ifndef BZ_FORMAT_PARSE_COUNTER_NAME_H
#define BZ_FORMAT_PARSE_COUNTER_NAME_H

#include "format/print/binding.h"

/* Whether some parameters and date bind `compiled` to this counter. */
bool bz_counter_belongs(const bz_template *compiled, const char *name);

/* For people, and for g_free(): SODGDA01020240101#####, followed by any --per values and unprinted
 * period in brackets. A "?" stands for what varies within the counter. The name itself, if
 * `compiled` is NULL or does not own it. */
char *bz_counter_label(const bz_template *compiled, const char *name);

/* A binding for that counter, with the period's first minute for its date, zeros for any tail,
 * and parameters in upper case. False if the template does not own it. */
bool bz_counter_binding(const bz_template *compiled, const char *name, bz_binding *binding);

/* The same, but dated `minute` if that is within the counter's period. */
bool bz_counter_binding_at(const bz_template *compiled, const char *name, bz_minute minute,
                           bz_binding *binding);

#endif
