/* Many threads, in any number of processes, that draw from one counter in every way there is. */
#ifndef TESTS_SUPPORT_CROWD_H
#define TESTS_SUPPORT_CROWD_H

#include "support/host.h"

#include <sys/types.h>

#define CROWD_TEMPLATE "C{shop}-{seq:9}"
#define CROWD_REQUEST HOST_SHOP("A")

/* It lives in shared memory, so children add to it too. */
typedef struct crowd {
    bool keyed;     /* every call has a key of its own */
    uint64_t batch; /* if not 0, every call is for this many */
    bool may_fall;
    _Atomic bool stop;
    _Atomic uint64_t keys;
    _Atomic uint64_t drawn;
    _Atomic int64_t highest;
    _Atomic uint64_t faults; /* errors, repeats, wrong text, and falls within a thread */
    _Atomic uint64_t seen[1 << 21];
} crowd;

crowd *crowd_new(void);
void crowd_free(crowd *self);

/* Notes a number, or an error. */
void crowd_record(crowd *self, bizid_status status, const bizid_number *number,
                  const bizid_error *error);

typedef struct crowd_team crowd_team;

/* Each thread draws `each` numbers, or fewer if told to stop. */
crowd_team *crowd_start(crowd *self, bizid_series *series, unsigned threads, uint64_t each);
void crowd_join(crowd_team *team);

/* Fails the test unless the child exits with 0. */
void crowd_reap(pid_t child);

#endif
