/* Applying the options that shape a template's counters. */
#ifndef BZ_FORMAT_TEMPLATE_TEMPLATE_OPTIONS_H
#define BZ_FORMAT_TEMPLATE_TEMPLATE_OPTIONS_H

#include "format/template/compiled.h"

/* Once the text has been read. Refuses a reset that the printed date does not tell. */
bizid_status bz_template_apply_options(bz_template *compiled, const bz_template_options *options,
                                       bizid_error *error);

#endif
