/* A recovery raises counters from where they are, so a second run would raise them again. A receipt
 * tells that it is the same one: it is a digest of all that was asked, and the time. */
#ifndef BZ_ADMIN_RECOVER_RECEIPT_H
#define BZ_ADMIN_RECOVER_RECEIPT_H

#include "admin/recover/evidence.h"

typedef struct bz_receipt {
    int64_t digest;
    int64_t at_ms;
} bz_receipt;

bz_receipt bz_receipt_of(const bz_recovery_request *request, const bz_evidence *evidence,
                         int64_t now_ms);

/* As a store keeps it. Text that is no receipt matches none. */
void bz_receipt_print(bz_receipt receipt, char text[BZ_RECEIPT_SIZE]);
bz_receipt bz_receipt_read(const char *text);

/* Whether both are of the same request, and `earlier` is under an hour old. */
bool bz_receipt_repeats(bz_receipt receipt, bz_receipt earlier);

#endif
