#include "base/error.h"
#include "base/typed.h"
#include "cli/cli.h"
#include "server/server.h"
#include "server/telemetry/log.h"

#include <string.h>

enum { CONNECTIONS_MAX = 1000000 };

/* A flag's value, or else that of its variable: BIZID_MAX_BATCH for --max-batch. */
static const char *setting(const cli_call *call, const char *flag, const char *otherwise)
{
    g_autofree char *upper = g_strdelimit(g_ascii_strup(flag, -1), "-", '_');
    g_autofree char *variable = g_strconcat("BIZID_", upper, NULL);
    const char *given = cli_flag_value(call, flag);
    if (given != NULL) {
        return given;
    }
    const char *inherited = g_getenv(variable);
    return inherited != NULL && inherited[0] != '\0' ? inherited : otherwise;
}

/* `*token` is for g_free(), and NULL if there is none. */
static bizid_status read_token(const cli_call *call, const char *flag, char **token,
                               bizid_error *error)
{
    g_autofree char *file_flag = g_strconcat(flag, "-file", NULL);
    const char *text = setting(call, flag, NULL);
    const char *path = setting(call, file_flag, NULL);
    if (path != NULL && text != NULL) {
        return cli_fail(error, BIZID_INVALID,
                        "--%s and --%s are both set, as flags or variables; keep one", flag,
                        file_flag);
    }
    *token = text != NULL ? g_strstrip(g_strdup(text)) : NULL;
    if (path != NULL && bz_read_secret(path, token, error) != BIZID_OK) {
        bz_error_prefix(error, "--%s", file_flag);
        return BIZID_INVALID;
    }
    return BIZID_OK;
}

static bizid_status read_switch(const cli_call *call, const char *flag, bool *on,
                                bizid_error *error)
{
    static const char *const yes[] = {"true", "1", "yes", "on", NULL};
    static const char *const no[] = {"false", "0", "no", "off", NULL};
    g_autofree char *text = g_ascii_strdown(setting(call, flag, "false"), -1);
    *on = g_strv_contains(yes, text);
    if (!*on && !g_strv_contains(no, text)) {
        return cli_fail(error, BIZID_INVALID,
                        "the variable for --%s is \"%s\"; write true or false", flag, text);
    }
    return BIZID_OK;
}

static bizid_status read_limit(const cli_call *call, const char *flag, const char *otherwise,
                               uint32_t most, uint32_t *limit, bizid_error *error)
{
    uint64_t value = 0;
    BZ_TRY(cli_read_integer(flag, setting(call, flag, otherwise), 1, most, &value, error));
    *limit = (uint32_t)value;
    return BIZID_OK;
}

static bizid_status read_options(const cli_call *call, bz_server_options *options,
                                 bizid_error *error)
{
    options->http = setting(call, "http", "127.0.0.1:8420");
    options->resp = setting(call, "resp", "127.0.0.1:6420");
    options->tls_cert = setting(call, "tls-cert", NULL);
    options->tls_key = setting(call, "tls-key", NULL);
    BZ_TRY(read_switch(call, "leaf", &options->leaf, error));
    BZ_TRY(read_limit(call, "max-batch", "10000", BIZID_BATCH_MAX, &options->max_batch, error));
    BZ_TRY(read_limit(call, "max-connections", "5000", CONNECTIONS_MAX, &options->max_connections,
                      error));
    BZ_TRY(cli_read_duration("idle-timeout", setting(call, "idle-timeout", "15m"),
                             &options->idle_timeout_ms, error));
    if (options->idle_timeout_ms < 1000) {
        return cli_fail(error, BIZID_INVALID, "--idle-timeout must be 1s or more");
    }
    return BIZID_OK;
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    bz_server_options options = {0};
    g_autofree char *token = NULL;
    g_autofree char *admin_token = NULL;
    BZ_TRY(read_options(call, &options, error));
    BZ_TRY(read_token(call, "token", &token, error));
    BZ_TRY(read_token(call, "admin-token", &admin_token, error));
    options.token = token;
    options.admin_token = admin_token;

    bizid_options store_options;
    BZ_TRY(cli_store_options(call, &store_options, error));
    store_options.one_shot = false;
    store_options.log = bz_log_from_library;
    options.store_timeout_ms = store_options.timeout_ms;

    g_autoptr(bizid_store) store = NULL;
    bz_server_block_signals();
    BZ_TRY(cli_store_open(call, &store_options, &store, error));
    return bz_server_run(store, &options, error);
}

static const cli_flag flags[] = {
    {"http", "ADDR", "Where to serve HTTP, or off (127.0.0.1:8420)", 0},
    {"resp", "ADDR", "Where to serve the Redis protocol, or off (127.0.0.1:6420)", 0},
    {"leaf", NULL, "Also answer Meituan Leaf's paths", 0},
    {"token", "TOKEN", "The token for issuing; other users can see a flag, so prefer a file", 0},
    {"token-file", "FILE", "Read that token from a file", 0},
    {"admin-token", "TOKEN", "The token that may also change definitions", 0},
    {"admin-token-file", "FILE", "Read that token from a file", 0},
    {"tls-cert", "FILE", "A certificate chain in PEM form, for TLS on both ports", 0},
    {"tls-key", "FILE", "Its private key", 0},
    {"max-batch", "N", "The most numbers in one request (10000)", 0},
    {"max-connections", "N", "The most connections on each port (5000)", 0},
    {"idle-timeout", "TIME", "Close a connection that has been idle this long (15m)", 0},
    {NULL, NULL, NULL, 0},
};

const cli_command cli_serve = {
    .name = "serve",
    .arguments = "",
    .summary = "Serve numbers over HTTP and the Redis protocol",
    .details = "Each flag has a variable: BIZID_TOKEN for --token, BIZID_MAX_BATCH for\n"
               "--max-batch. An address other than loopback needs a token. Port 0 picks a free\n"
               "port. The addresses are printed on standard output, and the log goes to standard\n"
               "error. SIGTERM finishes the requests that have arrived, then exits.\n",
    .examples = "bizid serve\n"
                "bizid serve --http 0.0.0.0:8420 --resp off --token-file /etc/bizid/token\n",
    .flags = flags,
    .run = run,
};
