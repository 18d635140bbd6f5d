#include "cli/cli.h"

#include <errno.h>

/* A flag, or else its variable if that is not empty. */
static const char *setting(const cli_call *call, const char *flag, const char *variable)
{
    const char *value = cli_flag_value(call, flag);
    if (value) {
        return value;
    }
    value = g_getenv(variable);
    return value && *value ? value : NULL;
}

static void log_warning(G_GNUC_UNUSED void *context, bizid_log_level level, const char *message)
{
    if (level != BIZID_LOG_INFO) {
        cli_note("warning: %s", message);
    }
}

bizid_status cli_store_options(const cli_call *call, bizid_options *options, bizid_error *error)
{
    *options = bizid_default_options();
    options->one_shot = true;
    options->log = log_warning;
    uint64_t retries = options->retries;
    if (cli_read_duration("timeout", setting(call, "timeout", "BIZID_TIMEOUT"),
                          &options->timeout_ms, error) ||
        cli_read_duration("retry-interval", setting(call, "retry-interval", "BIZID_RETRY_INTERVAL"),
                          &options->retry_interval_ms, error) ||
        cli_read_integer("retries", setting(call, "retries", "BIZID_RETRIES"), 0, 1000000, &retries,
                         error)) {
        return error->status;
    }
    options->retries = (uint32_t)retries;
    return BIZID_OK;
}

static bool has_used_redis(const char *state_dir)
{
    g_autofree char *path = g_build_filename(state_dir, "redis", NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) memory = g_dir_open(path, 0, &failure);
    return memory ? g_dir_read_name(memory) != NULL
                  : failure->code == G_FILE_ERROR_ACCES && g_file_test(path, G_FILE_TEST_EXISTS);
}

static bizid_status open_local(bool named, const bizid_options *options, bizid_store **store,
                               bizid_error *error)
{
    g_autofree char *state_dir = bizid_default_state_dir();
    g_autofree char *path = g_build_filename(state_dir, "store.db", NULL);
    if (!named && has_used_redis(state_dir)) {
        return cli_fail(error, BIZID_INVALID,
                        "no store was named, and this host has used Redis, so the local store "
                        "might repeat its numbers; set BIZID_STORE or --store to the Redis URL, "
                        "or to \"local\"");
    }
    if (g_mkdir_with_parents(state_dir, 0700) != 0) {
        return cli_fail(error, BIZID_FAILED,
                        "cannot create the state directory %s: %s; set XDG_STATE_HOME to a "
                        "directory that you can write",
                        state_dir, g_strerror(errno));
    }
    return bizid_open(path, options, store, error);
}

bizid_status cli_store_open_at(const cli_call *call, const char *address,
                               const bizid_options *options, bizid_store **store,
                               bizid_error *error)
{
    bizid_options from_flags;
    if (!options) {
        if (cli_store_options(call, &from_flags, error)) {
            return error->status;
        }
        options = &from_flags;
    }
    if (!address || g_str_equal(address, "local")) {
        return open_local(address != NULL, options, store, error);
    }
    return bizid_open(address, options, store, error);
}

bizid_status cli_store_open(const cli_call *call, const bizid_options *options, bizid_store **store,
                            bizid_error *error)
{
    return cli_store_open_at(call, setting(call, "store", "BIZID_STORE"), options, store, error);
}
