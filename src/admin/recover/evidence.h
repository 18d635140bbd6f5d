/* What the user's own records say was issued. */
#ifndef BZ_ADMIN_RECOVER_EVIDENCE_H
#define BZ_ADMIN_RECOVER_EVIDENCE_H

#include "admin/recover/request.h"
#include "admin/tally.h"
#include "catalog/catalog.h"

typedef struct bz_evidence {
    bool given; /* a list of numbers */
    uint64_t numbers;
    uint64_t
        scrambled_digest; /* of those lines, in any order: their serials depend on the secret */
    bz_tally counters;
    bz_tally untold;      /* numbers without their --per values, which may be of any such counter */
    GHashTable *series;   /* the names of those that have a line, and BZ_INCR_SERIES for any key */
    int64_t latest_id_ms; /* of Snowflake ids */
} bz_evidence;

/* Besides numbers, a line may be KEY=VALUE, for an INCR key. With `secret_lost`, a scrambled
 * number tells only its counter. Clear `evidence` afterwards, even on failure. */
bizid_status bz_evidence_read(const bz_recovery_request *request, bz_catalog *catalog,
                              bool secret_lost, int64_t now_ms, bz_evidence *evidence,
                              bizid_error *error);
void bz_evidence_clear(bz_evidence *evidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_evidence, bz_evidence_clear)

#endif
