/* What people do without the library. */
#include "worker.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static uint64_t print_locally(worker *self, uint64_t calls)
{
    const char *shop = worker_value(self, 0);
    for (uint64_t left = calls; left > 0; left--) {
        char date[16];
        char text[64];
        struct tm parts;
        time_t now = time(NULL);
        (void)strftime(date, sizeof date, "%Y%m%d", localtime_r(&now, &parts));
        (void)snprintf(text, sizeof text, "SO%s%s%012" PRIu64, shop, date,
                       ++self->drawn.open->next);
        __asm__ volatile("" : : "r"(text) : "memory");
    }
    return calls;
}

redisContext *connect_to_redis(const workload *work)
{
    redisContext *redis = redisConnect("127.0.0.1", (int)strtol(work->store, NULL, 10));
    if (!redis || redis->err) {
        die("Redis on port %s: %s", work->store, redis ? redis->errstr : "no memory");
    }
    return redis;
}

static void open_redis(worker *self)
{
    self->handle = connect_to_redis(self->work);
}

static void close_redis(worker *self)
{
    redisFree(self->handle);
}

static uint64_t increments(worker *self, uint64_t calls)
{
    redisContext *redis = self->handle;
    for (uint64_t left = calls; left > 0; left--) {
        uint32_t counter = worker_pick(self);
        const char *key = worker_value(self, counter);
        redisReply *reply = redisCommandArgv(redis, 2, (const char *[]){"INCR", key}, NULL);
        if (!reply || reply->type != REDIS_REPLY_INTEGER) {
            die("INCR: %s", reply ? reply->str : redis->errstr);
        }
        tally_note(&self->drawn, counter, reply->integer);
        freeReplyObject(reply);
    }
    return calls;
}

static PGresult *require(PGconn *database, PGresult *result, ExecStatusType status)
{
    if (PQresultStatus(result) != status) {
        die("PostgreSQL: %s", PQerrorMessage(database));
    }
    return result;
}

static void open_postgres(worker *self)
{
    static const char update[] = "UPDATE counter SET n = n + 1 WHERE id = 1 RETURNING n";
    PGconn *database = self->handle = PQconnectdb(self->work->store);
    if (PQstatus(database) != CONNECTION_OK) {
        die("PostgreSQL: %s", PQerrorMessage(database));
    }
    PQclear(require(database, PQprepare(database, "next", update, 0, NULL), PGRES_COMMAND_OK));
}

static void close_postgres(worker *self)
{
    PQfinish(self->handle);
}

static uint64_t updates(worker *self, uint64_t calls)
{
    PGconn *database = self->handle;
    for (uint64_t left = calls; left > 0; left--) {
        PGresult *row = require(database, PQexecPrepared(database, "next", 0, NULL, NULL, NULL, 0),
                                PGRES_TUPLES_OK);
        tally_note(&self->drawn, 0, strtoll(PQgetvalue(row, 0, 0), NULL, 10));
        PQclear(row);
    }
    return calls;
}

const interface baseline_interfaces[] = {{"snprintf", NULL, print_locally, NULL},
                                         {"incr", open_redis, increments, close_redis},
                                         {"postgres", open_postgres, updates, close_postgres},
                                         {0}};
