/* What is kept with a request key and with each ledger entry: enough to print the same numbers
 * again. It is a JSON object, and part of the stored format:
 *
 *     {"template": "INV-{shop}-{seq:4}", "params": {"shop": "A"}, "minute": 14201280,
 *      "dated": false, "count": 1, "key": "order-17", "at": 1798761600000}
 *
 * Only a gapless series keeps the last two. */
#ifndef BZ_ISSUE_REQUEST_DETAILS_H
#define BZ_ISSUE_REQUEST_DETAILS_H

#include "catalog/definition.h"

typedef struct bz_request_details {
    const char *template_text;
    bizid_pair params[BZ_PARAMS_MAX + 1];
    bz_minute minute;
    bool dated; /* the request gave the date */
    uint64_t count;
    const char *key; /* or NULL */
    int64_t issued_at_ms;
    json_t *source; /* owns the strings of details that were read */
} bz_request_details;

/* For g_free(). */
char *bz_request_details_text(const bz_request_details *details);

/* Clear `details` afterwards. */
bizid_status bz_request_details_read(const char *text, bz_request_details *details,
                                     bizid_error *error);
void bz_request_details_clear(bz_request_details *details);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_request_details, bz_request_details_clear)

/* The binding as it was then, even if the serial has been widened since. Print from it with the
 * definition's scrambler. */
bizid_status bz_request_details_bind(const bz_request_details *details,
                                     const bz_definition *definition, bz_binding *binding,
                                     bizid_error *error);

#endif
