/* Puts faults between one host and its real store. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include "support/host.h"

#include <limits.h>

#define FAULTS_FOR_EVER INT_MAX

typedef struct fault_plan {
    /* Each of these counts down round trips. */
    _Atomic int refusals;
    _Atomic int lost_replies;
    _Atomic int catalog_refusals;
    /* While it is set, the first reservation of each trip is not ready. */
    _Atomic bool unconfirmed;
    _Atomic bool frozen; /* trips wait while it is set */

    _Atomic int trips;
    _Atomic int reservations;
    _Atomic int parked;
    _Atomic uint64_t largest_count;
    _Atomic int32_t head_start_period; /* the latest */
} fault_plan;

extern fault_plan faults;

/* Clears `faults`. Call it before the host first uses its store. */
void faults_install(host *self);

/* What a store tells its listener. */
void faults_progress(void);
void faults_revoke(void);

#endif
