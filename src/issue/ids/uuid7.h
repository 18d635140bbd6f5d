/* UUIDs of version 7, by RFC 9562: 48 bits of Unix milliseconds, a 42-bit counter that begins at
 * random in each millisecond, and 32 random bits. They need nothing from the store. */
#ifndef BZ_ISSUE_IDS_UUID7_H
#define BZ_ISSUE_IDS_UUID7_H

#include <bizid/bizid.h>

/* False unless it is one, in either letter case. */
bool bz_uuid7_read(const char *text, size_t length, int64_t *time_ms);

#endif
