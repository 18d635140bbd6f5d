/* Shorthand for tests of templates. Each fails the test on an unexpected error. */
#ifndef TESTS_SUPPORT_TEMPLATES_H
#define TESTS_SUPPORT_TEMPLATES_H

#include "format/print/binding.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define OPTIONS(...) (&(const bz_template_options){__VA_ARGS__})

bz_template *template_of(const char *text, const bz_template_options *options);
bz_minute minute_of(const char *date);
bz_binding binding_of(const bz_template *compiled, const bizid_pair *params, const char *date);

/* Under one fixed key; it lasts as long as the program. */
bz_scrambler *test_scrambler(void);

void assert_mentions(const char *text, const char *part);

#endif
