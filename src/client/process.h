/* The little that all stores of a process share, so that fork() can be handled in one place. */
#ifndef BZ_CLIENT_PROCESS_H
#define BZ_CLIENT_PROCESS_H

#include "base/thread.h"
#include <bizid/bizid.h>
#include <pthread.h>
#include <stdatomic.h>

/* Guards whatever a child goes on using: fork() waits for it. Never hold it while waiting. */
void bz_process_lock(void);
void bz_process_unlock(void);

/* Hold this to load or free a zone, so that fork() never finds GLib's own lock on them taken. It
 * may be taken under the process lock. */
void bz_zones_lock(void);
void bz_zones_unlock(void);

/* In a child, a watched store is left with no runtime. */
void bz_process_watch(bizid_store *store);
void bz_process_forget(bizid_store *store);

/* Changes whenever numbers held outside a runtime, as by cursors, must be dropped. */
extern _Atomic uint64_t bz_epoch __attribute__((visibility("hidden")));
void bz_end_epoch(void);

/* Rises by a step after each change of the epoch, and whenever else cursors should look about. */
#define BZ_PULSE_STEP 65536
extern _Atomic uint64_t bz_pulse __attribute__((visibility("hidden")));

#endif
