/* Adding to a catalog what an export knows and it does not. Either may be the older. */
#ifndef BZ_ADMIN_RECOVER_EXPORT_MERGE_H
#define BZ_ADMIN_RECOVER_EXPORT_MERGE_H

#include "admin/records.h"

/* Extends `assessment->entries`. */
bizid_status bz_merge_export(bz_assessment *assessment, const char *export, int64_t now_ms,
                             bizid_error *error);

#endif
