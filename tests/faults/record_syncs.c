/* Preloaded into Redis. After each sync of an append-only log it notes, in LOG.synced, how long
 * the log was when the sync began: exactly what a power cut must leave. */
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    if (fstat(file, &before) != 0 || syscall(call, file) != 0) {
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
