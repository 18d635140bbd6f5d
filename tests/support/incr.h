/* What tests of INCR keys add to a host. */
#ifndef TESTS_SUPPORT_INCR_H
#define TESTS_SUPPORT_INCR_H

#include "support/host.h"

/* The new value; or the status negated, with the host's error filled in. */
int64_t incr_by(host *self, const char *key, int64_t amount);

/* Whether it was created. */
bool incr_raise(host *self, const char *key, int64_t value, bool only_if_new);

/* The plain keys in order, as "a=1 b=2". It lasts until the host's next call. */
const char *incr_list(host *self, const char *pattern);

/* Appends to the stored catalog, and tells no host. Takes over `entry`. */
void append_to_catalog(host *self, char *entry);

#endif
