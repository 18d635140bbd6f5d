/* The one warning that a counter gets when it passes --warn-at. */
#ifndef BZ_ISSUE_WARNING_H
#define BZ_ISSUE_WARNING_H

#include "issue/call.h"

/* For a call whose job has just reserved serials. */
void bz_warn_if_nearly_full(const bz_call *call);

#endif
