#include "store/redis/safety/disk.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

#include <string.h>

enum { LOOK_EVERY_US = 10000, SYNC_DUE_US = 1200000, SYNC_PATIENCE_US = 10000000 };

bizid_status bz_disk_find(bz_network *network, bz_endpoint *primary, bz_disk *disk,
                          bizid_error *error)
{
    const char *const *command =
        BZ_WORDS("CONFIG", "GET", "appendonly", "appendfsync", "no-appendfsync-on-rewrite", "save");
    g_autoptr(redisReply) config = NULL;
    BZ_TRY(bz_network_ask_all(network, primary, &command, 1, &config, error));
    if (bz_reply_check(config, primary->place, "CONFIG", error) == BIZID_UNAVAILABLE) {
        return BIZID_UNAVAILABLE;
    }
    const char *sync = bz_reply_field(config, "appendfsync");
    if (!*sync) {
        *disk = BZ_DISK_UNKNOWN;
    } else if (!g_str_equal(bz_reply_field(config, "appendonly"), "yes")) {
        *disk = *bz_reply_field(config, "save") ? BZ_DISK_SNAPSHOTS : BZ_DISK_NONE;
    } else if (g_str_equal(sync, "always")) {
        bool pauses = !g_str_equal(bz_reply_field(config, "no-appendfsync-on-rewrite"), "no");
        *disk = pauses ? BZ_DISK_EVERY_SECOND : BZ_DISK_STRICT;
    } else {
        *disk = g_str_equal(sync, "everysec") ? BZ_DISK_EVERY_SECOND : BZ_DISK_UNSYNCED_LOG;
    }
    return BIZID_OK;
}

const char *bz_disk_medium(bz_disk disk)
{
    return disk <= BZ_DISK_UNKNOWN ? "none" : disk == BZ_DISK_SNAPSHOTS ? "rdb" : "aof";
}

bool bz_disk_is_prompt(bz_disk disk)
{
    return disk <= BZ_DISK_STRICT;
}

bool bz_disk_forks(bz_disk disk)
{
    return disk == BZ_DISK_SNAPSHOTS || disk == BZ_DISK_UNSYNCED_LOG;
}

static bz_disk by_forking(const char *medium)
{
    return g_str_equal(medium, "rdb")   ? BZ_DISK_SNAPSHOTS
           : g_str_equal(medium, "aof") ? BZ_DISK_UNSYNCED_LOG
                                        : BZ_DISK_NONE;
}

bz_disk_wait bz_disk_wait_for(bz_disk disk, const char *former)
{
    /* A log that was just switched on holds nothing until its first rewrite has ended. */
    return *former ? (bz_disk_wait){.disk = by_forking(bz_disk_medium(disk)),
                                    .then = by_forking(former)}
                   : (bz_disk_wait){.disk = disk};
}

typedef struct look {
    bz_network *network;
    bz_endpoint *primary;
    const char *info;
} look;

static bool is_busy(const look *server)
{
    return bz_info_number(server->info, "rdb_bgsave_in_progress") ||
           bz_info_number(server->info, "aof_rewrite_in_progress") ||
           bz_info_number(server->info, "module_fork_in_progress");
}

/* A child that another host has started since the wait began serves just as well. */
static bizid_status start_child(bz_disk_wait *wait, const look *server, const char *command,
                                bizid_error *error)
{
    g_autoptr(redisReply) reply = NULL;
    bizid_status status =
        bz_network_ask(server->network, server->primary, BZ_WORDS(command), &reply, error);
    wait->asked = status == BIZID_OK;
    bool occupied =
        bz_reply_refuses(reply, "ERR Background") || bz_reply_refuses(reply, "ERR Another child");
    return status == BIZID_OK || occupied ? BIZID_NOT_READY : status;
}

static bizid_status child_failed(const look *server, const char *command, bizid_error *error)
{
    return bz_fail(error, BIZID_UNAVAILABLE,
                   "Redis at %s cannot write to its disk: %s failed; see its log",
                   server->primary->place, command);
}

/* The time of the last save is in seconds, so a save within the same one could not be told apart.
 */
static bizid_status await_snapshot(bz_disk_wait *wait, const look *server, bizid_error *error)
{
    int64_t saved_at = bz_info_number(server->info, "rdb_last_save_time");
    if (wait->begun && saved_at != wait->mark) {
        return BIZID_OK;
    }
    if (is_busy(server)) {
        return BIZID_NOT_READY;
    }
    if (wait->asked) {
        return child_failed(server, "BGSAVE", error);
    }
    wait->begun = true;
    wait->mark = saved_at;
    return bz_info_number(server->info, "server_time_usec") / G_USEC_PER_SEC == saved_at
               ? BIZID_NOT_READY
               : start_child(wait, server, "BGSAVE", error);
}

static bizid_status await_rewrite(bz_disk_wait *wait, const look *server, bizid_error *error)
{
    if (is_busy(server) || bz_info_number(server->info, "aof_rewrite_scheduled")) {
        wait->asked =
            wait->asked || (wait->begun && bz_info_number(server->info, "aof_rewrite_in_progress"));
        return BIZID_NOT_READY;
    }
    if (!wait->asked) {
        wait->begun = true;
        return start_child(wait, server, "BGREWRITEAOF", error);
    }
    return bz_info_is(server->info, "aof_last_bgrewrite_status", "ok")
               ? BIZID_OK
               : child_failed(server, "BGREWRITEAOF", error);
}

/* Once the write has left the buffer, a sync is due within a second, unless a child puts it off. */
static bizid_status await_sync(bz_disk_wait *wait, const look *server)
{
    int64_t now = bz_info_number(server->info, "server_time_usec");
    int64_t forks = bz_info_number(server->info, "total_forks");
    bool syncing = bz_info_number(server->info, "aof_pending_bio_fsync");
    if (!wait->give_up_at || is_busy(server)) {
        wait->give_up_at = g_get_monotonic_time() + SYNC_PATIENCE_US;
    }
    if (g_get_monotonic_time() > wait->give_up_at || !bz_info_number(server->info, "aof_enabled")) {
        *wait = (bz_disk_wait){.disk = BZ_DISK_UNSYNCED_LOG};
        return BIZID_NOT_READY;
    }
    if (!wait->begun || forks != wait->forks) {
        wait->begun =
            !syncing && !is_busy(server) && bz_info_number(server->info, "aof_buffer_length") == 0;
        wait->mark = now;
        wait->forks = forks;
        wait->look_at = g_get_monotonic_time() + (wait->begun ? SYNC_DUE_US : LOOK_EVERY_US / 4);
        return BIZID_NOT_READY;
    }
    return now - wait->mark >= SYNC_DUE_US && !syncing &&
                   bz_info_is(server->info, "aof_last_write_status", "ok")
               ? BIZID_OK
               : BIZID_NOT_READY;
}

static bizid_status look_once(bz_disk_wait *wait, bz_network *network, bz_endpoint *primary,
                              bizid_error *error)
{
    if (bz_disk_is_prompt(wait->disk)) {
        return BIZID_OK;
    }
    if (g_get_monotonic_time() < wait->look_at) {
        return BIZID_NOT_READY;
    }
    wait->look_at = g_get_monotonic_time() + LOOK_EVERY_US;
    g_autoptr(redisReply) info = NULL;
    BZ_TRY(bz_network_ask(network, primary, BZ_WORDS("INFO", "server", "persistence", "stats"),
                          &info, error));
    const look server = {network, primary, bz_reply_text(info)};
    return wait->disk == BZ_DISK_EVERY_SECOND ? await_sync(wait, &server)
           : wait->disk == BZ_DISK_SNAPSHOTS  ? await_snapshot(wait, &server, error)
                                              : await_rewrite(wait, &server, error);
}

bizid_status bz_disk_advance(bz_disk_wait *wait, bz_network *network, bz_endpoint *primary,
                             bizid_error *error)
{
    bizid_status status = BIZID_OK;
    while ((status = look_once(wait, network, primary, error)) == BIZID_OK &&
           (wait->disk != BZ_DISK_NONE || wait->then != BZ_DISK_NONE)) {
        *wait = (bz_disk_wait){.disk = wait->then};
    }
    return status != BIZID_NOT_READY
               ? status
               : bz_fail(error, BIZID_NOT_READY,
                         "Redis at %s has not yet got a write to its disk; \"bizid doctor\" says "
                         "how to make that quicker",
                         primary->place);
}
