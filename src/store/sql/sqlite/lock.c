#include "store/sql/sqlite/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>

/* SQLite's file format sets aside 512 bytes from 1 GiB on: one pending, one reserved, 510 shared.
 */
enum { PENDING_BYTE = 0x40000000, SHARED_BYTES = 510 };

static const struct {
    off_t start;
    off_t length;
    gulong pause_us;
} LOCKS[] = {
    [BZ_LOCK_NEXT_IN_LINE] = {PENDING_BYTE + 2 + SHARED_BYTES, 1, 1000},
    [BZ_LOCK_TURN] = {PENDING_BYTE + 1, 1, 100},
    [BZ_LOCK_PAGES] = {PENDING_BYTE + 2, SHARED_BYTES, 1000},
};

static bool set_lock(int file, bz_file_lock lock, short type)
{
    struct flock range = {
        .l_type = type, .l_start = LOCKS[lock].start, .l_len = LOCKS[lock].length};
    return fcntl(file, F_OFD_SETLK, &range) == 0;
}

/* It polls, because a waiting lock has no time-out, and a frozen process may hold it for ever. */
bool bz_file_lock_take(int file, bz_file_lock lock, int64_t deadline)
{
    while (!set_lock(file, lock, F_WRLCK)) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR) {
            return false;
        }
        if (g_get_monotonic_time() >= deadline) {
            errno = ETIMEDOUT;
            return false;
        }
        g_usleep(LOCKS[lock].pause_us);
    }
    return true;
}

void bz_file_lock_release(int file, bz_file_lock lock)
{
    set_lock(file, lock, F_UNLCK);
}
