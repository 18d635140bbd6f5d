/* Plain counters, as INCR has them. A key's value is the last serial reserved. */
#ifndef BZ_ISSUE_INCR_KEY_H
#define BZ_ISSUE_INCR_KEY_H

#include "format/print/binding.h"
#include "store/store.h"

/* They have one family, so that a recovery can set a floor under those that were lost. */
#define BZ_PLAIN_FAMILY "3d"

/* The name is part of the stored format: "=" and the key, with \xNN for a backslash, a control
 * character, or a byte that is not UTF-8. `counter` borrows it. */
bizid_status bz_plain_counter(const char *key, char name[BZ_COUNTER_NAME_MAX + 1],
                              bz_counter *counter, bizid_error *error);

#endif
