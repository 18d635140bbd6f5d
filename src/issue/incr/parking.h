/* Where submitted calls on INCR keys wait for the catalog to be read, or for their key to be
 * moved. Neither may be done by the thread that submits or by the queue's leader, so a thread runs
 * for as long as any call is parked. */
#ifndef BZ_ISSUE_INCR_PARKING_H
#define BZ_ISSUE_INCR_PARKING_H

#include "issue/incr/view.h"

typedef struct bz_parking bz_parking;

typedef struct bz_parked {
    guint hash;           /* of its key */
    int64_t submitted_at; /* calls go on in this order */
    /* Gets a view that was read after it parked, or else the error that it must fail with. Returns
     * false to be called again after the move. It must not wait. */
    bool (*resume)(void *context, const bz_incr_view *view, const bizid_error *error);
    void *context;
} bz_parked;

bz_parking *bz_parking_new(bz_runtime *runtime);

/* Ends the thread. From then on, whoever parks a call does the waiting. */
void bz_parking_drain(bz_parking *parking);
void bz_parking_free(bz_parking *parking);

void bz_park(bz_parking *parking, bz_parked call);

/* Whether a call with that hash is parked, which a later one must not overtake. */
bool bz_parking_holds(bz_parking *parking, guint hash);

#endif
