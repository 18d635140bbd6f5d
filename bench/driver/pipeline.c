/* Load for a Redis-protocol server: `window` requests in flight on each of 50 connections. It does
 * little but check the replies, so that the server is the limit, and polls, so that the server does
 * not pay to wake it. */
#include "worker.h"

#include <errno.h>
#include <hiredis/hiredis.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { CONNECTIONS = 50, SERIAL_DIGITS = 12 };

typedef struct load {
    redisContext *connections[CONNECTIONS];
    int64_t sent_ns[CONNECTIONS];
    size_t turn;
    GString *requests;
} load;

static void send_requests(load *self, size_t index)
{
    self->sent_ns[index] = now_ns();
    if (send(self->connections[index]->fd, self->requests->str, self->requests->len, 0) !=
        (ssize_t)self->requests->len) {
        die("cannot send: %s", g_strerror(errno));
    }
}

static void open_load(worker *self)
{
    load *made = self->handle = g_new0(load, 1);
    const char **words = (const char **)self->work->options;
    char *request = NULL;
    if (redisFormatCommandArgv(&request, (int)g_strv_length(self->work->options), words, NULL) <
        0) {
        die("cannot form the request");
    }
    made->requests = g_string_new(NULL);
    for (int i = 0; i < self->work->window; i++) {
        g_string_append(made->requests, request);
    }
    redisFreeCommand(request);
    for (size_t i = 0; i < CONNECTIONS; i++) {
        made->connections[i] = connect_to_redis(self->work);
    }
}

/* A reply is an integer, or a bulk string that ends in its serial. */
static int note_replies(worker *self, const char *bytes, const char **end)
{
    int count = 0;
    for (const char *line_end = NULL; (line_end = memchr(bytes, '\n', (size_t)(*end - bytes)));
         bytes = line_end + 1) {
        if (*bytes == '-') {
            die("the server said %.*s", (int)(line_end - bytes), bytes);
        }
        if (*bytes != '$') {
            int64_t serial = 0;
            for (const char *digit = *bytes == ':' ? bytes + 1 : line_end - 1 - SERIAL_DIGITS;
                 *digit != '\r'; digit++) {
                serial = serial * 10 + (*digit - '0');
            }
            tally_note(&self->drawn, 0, serial);
            count++;
        }
    }
    *end = bytes;
    return count;
}

static void receive_replies(worker *self, int socket)
{
    char buffer[16384];
    size_t kept = 0;
    for (int left = self->work->window; left > 0;) {
        ssize_t size = recv(socket, buffer + kept, sizeof buffer - kept, MSG_DONTWAIT);
        if (size == 0 || (size < 0 && errno != EAGAIN)) {
            die("the server closed the connection");
        }
        kept += (size_t)MAX(size, 0);
        const char *rest = buffer + kept;
        left -= note_replies(self, buffer, &rest);
        kept -= (size_t)(rest - buffer);
        memmove(buffer, rest, kept);
    }
}

static uint64_t exchange(worker *self, uint64_t calls)
{
    load *all = self->handle;
    uint64_t made = 0;
    for (size_t i = 0; i < CONNECTIONS && !all->sent_ns[i]; i++) {
        send_requests(all, i);
    }
    for (; made < calls; made += (uint64_t)self->work->window) {
        size_t index = all->turn++ % CONNECTIONS;
        receive_replies(self, all->connections[index]->fd);
        histogram_add(&self->times, (uint64_t)(now_ns() - all->sent_ns[index]));
        send_requests(all, index);
    }
    return made;
}

static void close_load(worker *self)
{
    load *all = self->handle;
    for (size_t i = 0; i < CONNECTIONS; i++) {
        redisFree(all->connections[i]);
    }
    g_string_free(all->requests, TRUE);
    g_free(all);
}

const interface load_interfaces[] = {{"pipeline", open_load, exchange, close_load}, {0}};
