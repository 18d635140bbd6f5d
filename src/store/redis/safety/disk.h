/* Rule 2: knowing that the primary's disk has all that was written before the wait began. Each
 * method is one that was never seen to answer early; WAITAOF and LASTSAVE were. */
#ifndef BZ_STORE_REDIS_SAFETY_DISK_H
#define BZ_STORE_REDIS_SAFETY_DISK_H

#include "store/redis/net/network.h"

typedef enum bz_disk {
    BZ_DISK_NONE,
    BZ_DISK_UNKNOWN, /* CONFIG is denied, so nothing is taken to be on disk */
    BZ_DISK_STRICT,
    BZ_DISK_EVERY_SECOND,
    BZ_DISK_UNSYNCED_LOG,
    BZ_DISK_SNAPSHOTS
} bz_disk;

bizid_status bz_disk_find(bz_network *network, bz_endpoint *primary, bz_disk *disk,
                          bizid_error *error);

/* The file that it writes: "aof", "rdb" or "none". */
const char *bz_disk_medium(bz_disk disk);
bool bz_disk_is_prompt(bz_disk disk);
bool bz_disk_forks(bz_disk disk);

typedef struct bz_disk_wait {
    bz_disk disk;
    bz_disk then; /* another file that must get the writes too */
    bool begun;
    bool asked;
    int64_t mark;
    int64_t forks;
    int64_t give_up_at;
    int64_t look_at;
} bz_disk_wait;

/* `former` is the medium in use before this one, if the change is not yet confirmed, or "". */
bz_disk_wait bz_disk_wait_for(bz_disk disk, const char *former);

/* BIZID_NOT_READY, with the reason: call it again at `wait->look_at`. */
bizid_status bz_disk_advance(bz_disk_wait *wait, bz_network *network, bz_endpoint *primary,
                             bizid_error *error);

#endif
