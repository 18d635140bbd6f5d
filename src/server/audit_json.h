/* An audit as JSON, for the server and the command alike. A ledger may not fit in memory, so the
 * text comes in pieces, each for g_free(): one for each entry, and then the end. */
#ifndef BZ_SERVER_AUDIT_JSON_H
#define BZ_SERVER_AUDIT_JSON_H

#include <bizid/bizid.h>
#include <jansson.h>

typedef enum bz_time_precision { BZ_TO_THE_SECOND, BZ_TO_THE_MILLISECOND } bz_time_precision;

/* An object whose members are strings or null, for json_decref(). */
json_t *bz_audit_entry(const bizid_entry *entry, bz_time_precision precision);

char *bz_audit_entry_text(const json_t *entry, bool first);

/* `summary` is the JSON object from bizid_audit(), whose members follow the entries. */
char *bz_audit_end_text(const char *summary, bool no_entries);

#endif
