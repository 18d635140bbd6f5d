#include "store/redis/safety/disk.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

#include <string.h>

enum {
    LOOK_EVERY_US = 10000,
    SYNC_DUE_MS = 1200,
    CLOCK_PATIENCE_MS = 2000,
    SYNC_PATIENCE_US = 10000000
};

/* Asking a script whether a command is allowed runs nothing. A renamed one is an error. */
static bizid_status check_forking(bz_network *network, bz_endpoint *server, bz_disk *disk,
                                  bizid_error *error)
{
    static const char script[] = "local known, allowed = pcall(redis.acl_check_cmd, ARGV[1]) "
                                 "return known and allowed and 'yes' or 'no'";
    const char *fork = *disk == BZ_DISK_SNAPSHOTS ? "BGSAVE" : "BGREWRITEAOF";
    g_autoptr(redisReply) reply = NULL;
    BZ_TRY(bz_network_ask(network, server, BZ_WORDS("EVAL", script, "0", fork), &reply, error));
    *disk = g_str_equal(bz_reply_text(reply), "yes") ? *disk : BZ_DISK_UNFORKABLE;
    return BIZID_OK;
}

bizid_status bz_disk_find(bz_network *network, bz_endpoint *server, bz_disk *disk,
                          bizid_error *error)
{
    const char *const *command =
        BZ_WORDS("CONFIG", "GET", "appendonly", "appendfsync", "no-appendfsync-on-rewrite", "save");
    g_autoptr(redisReply) config = NULL;
    BZ_TRY(bz_network_ask_all(network, server, &command, 1, &config, error));
    if (bz_reply_check(config, server->place, "CONFIG", error) == BIZID_UNAVAILABLE) {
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
    return bz_disk_forks(*disk) ? check_forking(network, server, disk, error) : BIZID_OK;
}

const char *bz_disk_medium(bz_disk disk)
{
    return disk < BZ_DISK_STRICT ? "none" : disk == BZ_DISK_SNAPSHOTS ? "rdb" : "aof";
}

bool bz_disk_is_hidden(bz_disk disk)
{
    return disk == BZ_DISK_UNKNOWN || disk == BZ_DISK_UNFORKABLE;
}

bool bz_disk_is_timed(bz_disk disk)
{
    return disk == BZ_DISK_STRICT || disk == BZ_DISK_EVERY_SECOND;
}

bool bz_disk_is_prompt(bz_disk disk)
{
    return disk <= BZ_DISK_STRICT;
}

bool bz_disk_forks(bz_disk disk)
{
    return disk == BZ_DISK_SNAPSHOTS || disk == BZ_DISK_UNSYNCED_LOG;
}

bz_disk bz_disk_by_forking(const char *medium)
{
    return g_str_equal(medium, "rdb")   ? BZ_DISK_SNAPSHOTS
           : g_str_equal(medium, "aof") ? BZ_DISK_UNSYNCED_LOG
                                        : BZ_DISK_NONE;
}

bz_disk_wait bz_disk_wait_for(bz_disk disk, const char *former)
{
    /* A log that was just switched on holds nothing until its first rewrite has ended. */
    return *former ? (bz_disk_wait){.disk = bz_disk_by_forking(bz_disk_medium(disk)),
                                    .then = bz_disk_by_forking(former)}
                   : (bz_disk_wait){.disk = disk};
}

typedef struct look {
    bz_network *network;
    bz_endpoint *endpoint;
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
        bz_network_ask(server->network, server->endpoint, BZ_WORDS(command), &reply, error);
    wait->asked = status == BIZID_OK;
    if (bz_reply_refuses(reply, "NOPERM") || bz_reply_refuses(reply, "ERR unknown command")) {
        return bz_fail(error, BIZID_FAILED,
                       "Redis at %s denies %s to this login, and the store relies on that file. "
                       "Allow it; or run \"bizid doctor\" once with a login that may, after which "
                       "a restart stops the store",
                       server->endpoint->place, command);
    }
    bool occupied =
        bz_reply_refuses(reply, "ERR Background") || bz_reply_refuses(reply, "ERR Another child");
    return status == BIZID_OK || occupied ? BIZID_NOT_READY : status;
}

static bizid_status child_failed(const look *server, const char *command, bizid_error *error)
{
    return bz_fail(error, BIZID_UNAVAILABLE,
                   "Redis at %s cannot write to its disk: %s failed; see its log",
                   server->endpoint->place, command);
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
        return wait->may_fail ? BIZID_OK : child_failed(server, "BGSAVE", error);
    }
    wait->begun = true;
    wait->mark = saved_at;
    return bz_info_number(server->info, "server_time_usec") / G_USEC_PER_SEC == saved_at
               ? BIZID_NOT_READY
               : start_child(wait, server, "BGSAVE", error);
}

/* A reset of the statistics only makes this ask for a rewrite that it could have done without. */
static bizid_status await_rewrite(bz_disk_wait *wait, const look *server, bizid_error *error)
{
    if (is_busy(server) || bz_info_number(server->info, "aof_rewrite_scheduled")) {
        return BIZID_NOT_READY;
    }
    int64_t rewrites = bz_info_number(server->info, "aof_rewrites");
    bool succeeded = bz_info_is(server->info, "aof_last_bgrewrite_status", "ok");
    if (succeeded && (wait->asked || (wait->begun && rewrites > wait->mark))) {
        return BIZID_OK;
    }
    if (wait->asked) {
        return child_failed(server, "BGREWRITEAOF", error);
    }
    wait->begun = true;
    wait->mark = rewrites;
    return start_child(wait, server, "BGREWRITEAOF", error);
}

static bz_log_state read_log_state(const look *server)
{
    return (bz_log_state){.undisturbed = !is_busy(server),
                          .size = bz_info_number(server->info, "aof_current_size"),
                          .forks = bz_info_number(server->info, "total_forks"),
                          .forced_writes = bz_info_number(server->info, "aof_delayed_fsync"),
                          .commands = bz_info_number(server->info, "total_commands_processed")};
}

/* No child, which may put syncs off or replace the log, and no reset of the statistics. */
static bool is_undisturbed_since(const bz_log_state *now, const bz_log_state *before)
{
    return now->undisturbed && before->undisturbed && now->forks == before->forks &&
           now->commands > before->commands;
}

/* Redis tells of no sync that has ended, but begins one each second if none is under way. So this
 * waits for a moment with no sync under way and the write in the file; then for that second, and
 * two looks, by which a sync has begun; and then for another such moment. A slow, busy disk is
 * never seen idle, but Redis writes to the log only between syncs, unless it counts the write as
 * forced.
 *
 * The second is by the server's clock, so no sync begins while that is behind the last one. */
static bizid_status await_sync(bz_disk_wait *wait, const look *server)
{
    int64_t now_ms = bz_info_number(server->info, "server_time_usec") / 1000;
    const bz_log_state before = wait->log;
    const bz_log_state *log = &wait->log;
    wait->log = read_log_state(server);
    if (!wait->give_up_at || !log->undisturbed) {
        wait->give_up_at = g_get_monotonic_time() + SYNC_PATIENCE_US;
    }
    bool went_back = now_ms + CLOCK_PATIENCE_MS < MAX(wait->mark, wait->clock_peak_ms);
    if (went_back || g_get_monotonic_time() > wait->give_up_at ||
        !bz_info_number(server->info, "aof_enabled")) {
        *wait = (bz_disk_wait){.disk = BZ_DISK_UNSYNCED_LOG, .clock_went_back = went_back};
        return BIZID_NOT_READY;
    }
    bool undisturbed = is_undisturbed_since(log, &before);
    bool between_syncs =
        !bz_info_number(server->info, "aof_pending_bio_fsync") ||
        (undisturbed && log->size > before.size && log->forced_writes == before.forced_writes);
    if (!undisturbed) {
        wait->size_wanted = log->size + bz_info_number(server->info, "aof_buffer_length");
        wait->looks_since_due = 0;
    }
    if (!wait->begun && log->undisturbed && between_syncs && log->size >= wait->size_wanted) {
        wait->begun = true;
        wait->mark = MAX(now_ms, wait->clock_peak_ms);
    }
    int64_t early_ms = wait->begun ? wait->mark + SYNC_DUE_MS - now_ms : 1;
    wait->looks_since_due = early_ms > 0 ? 0 : wait->looks_since_due + 1;
    wait->look_at = g_get_monotonic_time() + MAX(early_ms * 1000, LOOK_EVERY_US / 4);
    return wait->looks_since_due > 2 && between_syncs &&
                   bz_info_is(server->info, "aof_last_write_status", "ok")
               ? BIZID_OK
               : BIZID_NOT_READY;
}

static bizid_status look_once(bz_disk_wait *wait, bz_network *network, bz_endpoint *server,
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
    BZ_TRY(bz_network_ask(network, server, BZ_WORDS("INFO", "server", "persistence", "stats"),
                          &info, error));
    const look seen = {network, server, bz_reply_text(info)};
    return wait->disk == BZ_DISK_EVERY_SECOND ? await_sync(wait, &seen)
           : wait->disk == BZ_DISK_SNAPSHOTS  ? await_snapshot(wait, &seen, error)
                                              : await_rewrite(wait, &seen, error);
}

bizid_status bz_disk_advance(bz_disk_wait *wait, bz_network *network, bz_endpoint *server,
                             bizid_error *error)
{
    bizid_status status = BIZID_OK;
    while ((status = look_once(wait, network, server, error)) == BIZID_OK &&
           (wait->disk != BZ_DISK_NONE || wait->then != BZ_DISK_NONE)) {
        *wait = (bz_disk_wait){.disk = wait->then, .clock_went_back = wait->clock_went_back};
    }
    return status != BIZID_NOT_READY
               ? status
               : bz_fail(error, BIZID_NOT_READY,
                         "Redis at %s has not yet got a write to its disk; \"bizid doctor\" says "
                         "how to make that quicker",
                         server->place);
}
