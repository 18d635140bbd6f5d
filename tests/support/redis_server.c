#include "support/redis_server.h"

#include "support/temp_dir.h"

#include <arpa/inet.h>
#include <glib.h>
#include <hiredis.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_ATTEMPTS = 5, START_SECONDS = 30, POLL_US = 2000 };

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        g_error("no loopback port is free");
    }
    close(listener);
    return ntohs(address.sin_port);
}

static void die_with_parent(G_GNUC_UNUSED void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void spawn(redis_server *server)
{
    const char *program = g_getenv("BIZID_TEST_REDIS");
    g_autofree char *port = g_strdup_printf("%d", server->port);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program ? program : "redis-server", "--bind", "127.0.0.1",
                            "--port", port, "--dir", server->directory, "--logfile", "log", NULL);
    if (server->persistence != REDIS_STOCK) {
        g_strv_builder_add_many(builder, "--save", "", NULL);
    }
    if (server->persistence == REDIS_DURABLE) {
        g_strv_builder_add_many(builder, "--appendonly", "yes", "--appendfsync", "always", NULL);
    }
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async(NULL, arguments, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                       die_with_parent, NULL, &server->pid, &error)) {
        g_error("%s; install redis-server, or name it in BIZID_TEST_REDIS", error->message);
    }
}

/* The log comes first: until it says so, whatever answers on the port may be another's server. */
static bool is_ready(const redis_server *server, const char *log_path)
{
    g_autofree char *log = NULL;
    if (!g_file_get_contents(log_path, &log, NULL, NULL) || !strstr(log, "eady to accept")) {
        return false;
    }
    g_autofree char *pong = redis_server_command(server, "PING");
    return pong != NULL;
}

/* False if it exited, as it does when the port was taken meanwhile. */
static bool launch(redis_server *server)
{
    g_autofree char *log_path = g_build_filename(server->directory, "log", NULL);
    unlink(log_path);
    spawn(server);
    int64_t deadline = g_get_monotonic_time() + START_SECONDS * G_TIME_SPAN_SECOND;
    while (!is_ready(server, log_path)) {
        if (waitpid(server->pid, NULL, WNOHANG) != 0) {
            server->pid = 0;
            return false;
        }
        if (g_get_monotonic_time() > deadline) {
            g_error("Redis is not ready; see %s", log_path);
        }
        g_usleep(POLL_US);
    }
    return true;
}

redis_server *redis_server_start(redis_persistence persistence)
{
    redis_server *server = g_new0(redis_server, 1);
    server->directory = temp_dir_new();
    server->persistence = persistence;
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        server->port = free_port();
        g_snprintf(server->url, sizeof server->url, "redis://127.0.0.1:%d", server->port);
        if (launch(server)) {
            return server;
        }
    }
    g_error("Redis did not start; see %s/log", server->directory);
}

void redis_server_kill(redis_server *server)
{
    if (server->pid > 0) {
        kill(server->pid, SIGKILL);
        waitpid(server->pid, NULL, 0);
        server->pid = 0;
    }
}

void redis_server_restart(redis_server *server)
{
    redis_server_kill(server);
    if (!launch(server)) {
        g_error("Redis did not start again; see %s/log", server->directory);
    }
}

void redis_server_stop(redis_server *server)
{
    redis_server_kill(server);
    temp_dir_free(server->directory);
    g_free(server);
}

static char *reply_text(const redisReply *reply)
{
    if (!reply || reply->type == REDIS_REPLY_ERROR) {
        return NULL;
    }
    return reply->type == REDIS_REPLY_INTEGER ? g_strdup_printf("%lld", reply->integer)
                                              : g_strdup(reply->str ? reply->str : "");
}

char *redis_server_command(const redis_server *server, const char *format, ...)
{
    redisContext *connection = redisConnect("127.0.0.1", server->port);
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = connection->err ? NULL : redisvCommand(connection, format, arguments);
    va_end(arguments);
    char *text = reply_text(reply);
    freeReplyObject(reply);
    redisFree(connection);
    return text;
}
