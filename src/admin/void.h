/* What the ledger keeps with a void entry. It is part of the stored format:
 *
 *     {"reason": "order cancelled", "at": 1798761600000} */
#ifndef BZ_ADMIN_VOID_H
#define BZ_ADMIN_VOID_H

#include <bizid/bizid.h>
#include <jansson.h>

/* Fills in the entry's reason and time, which last as long as the result. */
json_t *bz_void_details_read(const char *text, bizid_entry *entry);

#endif
