/* Preloaded into Redis, in place of a machine that misbehaves.
 *
 * After each sync of an append-only log it notes, in LOG.synced, how long the log was when the sync
 * began: exactly what a power cut must leave. Symbolic links in Redis's directory hold numbers that
 * a test can change at any time: "clock-offset-s", "clock-stuck-at-s", "sync-delay-ms" and
 * "saves-fail". */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long setting(const char *name)
{
    char text[32] = {0};
    int saved_errno = errno;
    long number = readlink(name, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    errno = saved_errno;
    return number;
}

static void note_length(int file, int64_t length)
{
    char link[64];
    char path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t end = readlink(link, path, sizeof path - sizeof ".synced");
    if (end < 0 || !strstr(path, ".incr.aof")) {
        return;
    }
    memcpy(path + end, ".synced", sizeof ".synced");
    int note = open(path, O_WRONLY | O_CREAT, 0600);
    if (write(note, &length, sizeof length) != sizeof length) {
        perror(path);
    }
    close(note);
}

static int sync_and_note(long call, int file)
{
    struct stat before;
    if (fstat(file, &before) != 0 || usleep((useconds_t)setting("sync-delay-ms") * 1000) != 0 ||
        syscall(call, file) != 0) {
        return -1;
    }
    note_length(file, before.st_size);
    return 0;
}

int fsync(int file)
{
    return sync_and_note(SYS_fsync, file);
}

int fdatasync(int file)
{
    return sync_and_note(SYS_fdatasync, file);
}

int rename(const char *from, const char *to)
{
    errno = EIO;
    return setting("saves-fail") ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int gettimeofday(struct timeval *now, void *zone)
{
    int result = (int)syscall(SYS_gettimeofday, now, zone);
    long stuck_at = setting("clock-stuck-at-s");
    *now = stuck_at ? (struct timeval){stuck_at, 0} : *now;
    now->tv_sec += setting("clock-offset-s");
    return result;
}

time_t time(time_t *also)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return also ? *also = now.tv_sec : now.tv_sec;
}
