#ifndef BZ_MANAGE_STATUS_H
#define BZ_MANAGE_STATUS_H

#include "issue/runtime.h"

/* What bizid_status_report() reports. */
bizid_status bz_status(bizid_store *store, const char *series_name, size_t limit, json_t **report,
                       bizid_error *error);

#endif
