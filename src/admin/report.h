/* The pieces that every JSON report is made of. */
#ifndef BZ_ADMIN_REPORT_H
#define BZ_ADMIN_REPORT_H

#include "base/json.h"
#include "format/time/zone.h"

/* Gives `report`, which it takes, to the caller of the library. `json` may be NULL. */
static inline bizid_status bz_report(json_t *report, char **json)
{
    if (json) {
        *json = bz_json_text(report);
    } else {
        json_decref(report);
    }
    return BIZID_OK;
}

#endif
