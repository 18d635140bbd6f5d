/* Reading a template's text into fields. */
#ifndef BZ_FORMAT_TEMPLATE_SYNTAX_H
#define BZ_FORMAT_TEMPLATE_SYNTAX_H

#include "format/template/compiled.h"

enum { BZ_TEMPLATE_MAX = 512, BZ_SERIAL_WIDTH_MAX = 32 };

/* Fills in the fields and printed parameters from `facts.text`, and the serial's facts. */
bizid_status bz_syntax_read(bz_template *compiled, bizid_error *error);

/* Why `name` cannot be a parameter, or NULL if it can. */
const char *bz_parameter_name_fault(const char *name);

/* BIZID_INVALID, with the template and a line of carets under `place` after the message. */
bizid_status bz_fail_at(const bz_template *compiled, bz_slice place, bizid_error *error,
                        const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
