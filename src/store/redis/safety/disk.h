/* Rule 2: knowing that a server's disk has all that was written before the wait began. Each method
 * is one that was never seen to answer early; WAITAOF and LASTSAVE were. */
#ifndef BZ_STORE_REDIS_SAFETY_DISK_H
#define BZ_STORE_REDIS_SAFETY_DISK_H

#include "store/redis/net/network.h"

/* The values are stored, in a wait that one host leaves to another. */
typedef enum bz_disk {
    BZ_DISK_NONE,
    BZ_DISK_UNKNOWN,    /* CONFIG is denied */
    BZ_DISK_UNFORKABLE, /* it takes a fork to write, and that is denied */
    BZ_DISK_STRICT,
    BZ_DISK_EVERY_SECOND,
    BZ_DISK_UNSYNCED_LOG,
    BZ_DISK_SNAPSHOTS
} bz_disk;

bizid_status bz_disk_find(bz_network *network, bz_endpoint *server, bz_disk *disk,
                          bizid_error *error);

/* The file that it writes: "aof", "rdb" or "none"; and the way to fill such a file at once. */
const char *bz_disk_medium(bz_disk disk);
bz_disk bz_disk_by_forking(const char *medium);

bool bz_disk_is_hidden(bz_disk disk);
bool bz_disk_is_prompt(bz_disk disk);
bool bz_disk_is_timed(bz_disk disk);
bool bz_disk_forks(bz_disk disk);

/* What one look at the append-only log showed. */
typedef struct bz_log_state {
    bool undisturbed; /* by a child process */
    int64_t size;
    int64_t forks;
    int64_t forced_writes;
    int64_t commands;
} bz_log_state;

typedef struct bz_disk_wait {
    bz_disk disk;
    bz_disk then;          /* another file that must get the writes too */
    bool may_fail;         /* a snapshot that fails ends the wait too */
    int64_t clock_peak_ms; /* the latest that the server's clock is known to have shown */
    bool clock_went_back;  /* so the log is being rewritten, which makes Redis sync it again */

    /* Once it has begun, `disk` and `mark` are all that another host needs to finish it. */
    bool begun;
    int64_t mark;

    bool asked;
    bz_log_state log;
    int64_t size_wanted;
    int looks_since_due;
    int64_t give_up_at;
    int64_t look_at;
} bz_disk_wait;

/* `former` is the medium in use before this one, if the change is not yet confirmed, or "". */
bz_disk_wait bz_disk_wait_for(bz_disk disk, const char *former);

/* BIZID_NOT_READY, with the reason: call it again at `wait->look_at`. */
bizid_status bz_disk_advance(bz_disk_wait *wait, bz_network *network, bz_endpoint *server,
                             bizid_error *error);

#endif
