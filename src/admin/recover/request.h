/* What the operator asked a recovery to do, and whether the store's damage allows that. */
#ifndef BZ_ADMIN_RECOVER_REQUEST_H
#define BZ_ADMIN_RECOVER_REQUEST_H

#include "admin/records.h"

/* The name under which INCR keys count as a series. */
#define BZ_INCR_SERIES "INCR"

/* What --unused SERIES or --skip SERIES=N says. */
typedef struct bz_series_flag {
    bool unused;
    uint64_t skip;
} bz_series_flag;

typedef struct bz_recovery_request {
    bizid_recovery basics;
    bool intact;
    const char *incr_values;
    GTree *flags; /* of bz_series_flag, by the series' name */
} bz_recovery_request;

/* It borrows from `options`. Clear `request` afterwards, even on failure. */
bizid_status bz_recovery_request_read(const bizid_recovery *basics, const bizid_pair *options,
                                      bz_recovery_request *request, bizid_error *error);
void bz_recovery_request_clear(bz_recovery_request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_recovery_request, bz_recovery_request_clear)

bizid_status bz_recovery_request_check(const bz_recovery_request *request,
                                       const bz_assessment *assessment, bizid_error *error);

/* Whether it has --unused, --skip SERIES=N or --incr-values. */
bool bz_request_names_series(const bz_recovery_request *request);

/* Whether all that it says is about INCR keys. */
bool bz_request_is_for_incr(const bz_recovery_request *request);

#endif
