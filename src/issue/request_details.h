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

typedef struct bz_note {
    const char *template_text;
    bizid_pair params[BZ_PARAMS_MAX + 1];
    bz_minute minute;
    bool dated; /* the request gave the date */
    uint64_t count;
    const char *key; /* or NULL */
    int64_t issued_at_ms;
    json_t *source; /* owns the strings of a note that was read */
} bz_note;

/* For g_free(). */
char *bz_note_write(const bz_note *note);

/* Clear `note` afterwards. */
bizid_status bz_note_read(const char *text, bz_note *note, bizid_error *error);
void bz_note_clear(bz_note *note);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_note, bz_note_clear)

/* The frame as it was then, even if the serial has been widened since. Print from it with the
 * definition's scrambler. */
bizid_status bz_note_frame(const bz_note *note, const bz_definition *definition, bz_frame *frame,
                           bizid_error *error);

#endif
