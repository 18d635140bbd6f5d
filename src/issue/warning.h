/* The one warning that a counter gets when it passes --warn-at. */
#ifndef BZ_ISSUE_WARNING_H
#define BZ_ISSUE_WARNING_H

#include "catalog/counter.h"
#include "client/runtime.h"

/* For a reservation that has just succeeded. */
void bz_warn_if_nearly_full(const bz_runtime *runtime, const bz_bound_request *bound,
                            const bz_reservation *reserved);

#endif
