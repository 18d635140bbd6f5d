/* A request's parameters, checked and put in the template's order. */
#ifndef BZ_FORMAT_PRINT_VALUES_H
#define BZ_FORMAT_PRINT_VALUES_H

#include "format/template/compiled.h"

/* The text is NULL where the value is not known. */
typedef struct bz_value {
    const char *text;
    size_t size;
    size_t characters;
    bool folded; /* its letter case is lost, and with that its shard */
} bz_value;

/* The parameter at `index`, which stays unknown if `params` lacks it. */
bizid_status bz_value_find(const bz_template *compiled, size_t index, const bizid_pair *params,
                           bz_value *value, bizid_error *error);

/* Every parameter must be given, once, and no other. */
bizid_status bz_values_read(const bz_template *compiled, const bizid_pair *params,
                            bz_value values[BZ_PARAMS_MAX], bizid_error *error);

#endif
