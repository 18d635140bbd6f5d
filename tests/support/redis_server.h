/* A real Redis on a free loopback port: $BIZID_TEST_REDIS, or redis-server from PATH.
 * It dies with the thread that started it. A server that will not start aborts the test. */
#ifndef TESTS_SUPPORT_REDIS_SERVER_H
#define TESTS_SUPPORT_REDIS_SERVER_H

#include <sys/types.h>

typedef enum redis_persistence {
    REDIS_STOCK,  /* snapshots, as Redis comes */
    REDIS_MEMORY, /* nothing on disk */
    REDIS_DURABLE /* appendfsync always, which a ledger needs */
} redis_persistence;

typedef struct redis_server {
    char url[64];
    int port;
    pid_t pid; /* 0 while it is down */
    char *directory;
    redis_persistence persistence;
} redis_server;

redis_server *redis_server_start(redis_persistence persistence);

/* kill -9. The port and files are kept for redis_server_restart(). */
void redis_server_kill(redis_server *server);
void redis_server_restart(redis_server *server);

/* Kills it, deletes its files and frees it. */
void redis_server_stop(redis_server *server);

/* Runs a command, written as for hiredis. Gives a string, status or integer reply as text, for
 * g_free(); "" for any other; and NULL for an error or no answer. */
char *redis_server_command(const redis_server *server, const char *format, ...);

#endif
