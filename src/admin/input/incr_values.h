/* Lines of an INCR key and its value, as databases export them and people save them. */
#ifndef BZ_ADMIN_INPUT_INCR_VALUES_H
#define BZ_ADMIN_INPUT_INCR_VALUES_H

#include <bizid/bizid.h>

typedef bizid_status bz_incr_value_visitor(void *context, const char *key, uint64_t value,
                                           bizid_error *error);

/* Stops at the first bad line, with BIZID_INVALID and a message that names it. Text with no key in
 * it is refused too. */
bizid_status bz_incr_values_read(const char *text, bz_incr_value_visitor *visit, void *context,
                                 bizid_error *error);

/* The library's keys that a text may stand for, for g_strfreev(): as it is; with escapes undone, as
 * `status` and redis-cli print them; and each of those as the server passes it on, with % and NUL
 * escaped. */
char **bz_incr_key_readings(const char *text);

#endif
