/* INCR keys. A key's value is the last serial reserved. */
#ifndef BZ_ISSUE_INCR_KEY_H
#define BZ_ISSUE_INCR_KEY_H

#include "format/print/binding.h"
#include "store/store.h"

/* They have one group, so that a recovery can set a floor under those that were lost. */
#define BZ_INCR_GROUP "3d"

/* A property of the catalog: 1 while a recovery has left the keys that belong to no series stopped.
 */
#define BZ_INCR_STOPPED "incr-stopped"

/* The name is part of the stored format: "=" and the key, with \xNN for a backslash, a control
 * character, or a byte that is not UTF-8. `counter` borrows it. */
bizid_status bz_incr_key_counter(const char *key, char name[BZ_COUNTER_NAME_MAX + 1],
                                 bz_counter_spec *counter, bizid_error *error);

#endif
