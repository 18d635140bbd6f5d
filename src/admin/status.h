#ifndef BZ_ADMIN_STATUS_H
#define BZ_ADMIN_STATUS_H

#include "client/runtime.h"

/* What bizid_status_report() reports. */
bizid_status bz_status(bizid_store *store, const char *series_name, size_t limit, json_t **report,
                       bizid_error *error);

#endif
