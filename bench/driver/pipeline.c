/* Load for a Redis-protocol server: `window` requests in flight on each of 50 connections. It does
 * little but check the replies, so that the server is the limit, and polls, so that the server does
 * not pay to wake it. */
#include "worker.h"

#include <errno.h>
#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { CONNECTIONS = 50, SERIAL_DIGITS = 12 };

typedef struct load {
    redisContext *connections[CONNECTIONS];
    int64_t sent_ns[CONNECTIONS];
    size_t turn;
    int64_t serial; /* the latest */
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

static void append_command(GString *requests, char **words)
{
    char *request = NULL;
    if (redisFormatCommandArgv(&request, (int)g_strv_length(words), (const char **)words, NULL) <
        0) {
        die("cannot form the request");
    }
    g_string_append(requests, request);
    redisFreeCommand(request);
}

static void open_load(worker *self)
{
    load *made = self->handle = g_new0(load, 1);
    made->requests = g_string_new(NULL);
    for (int i = 0; i < self->work->window; i++) {
        append_command(made->requests, self->work->options);
        if (self->work->then) {
            append_command(made->requests, self->work->then);
        }
    }
    for (size_t i = 0; i < CONNECTIONS; i++) {
        made->connections[i] = connect_to_redis(self->work);
    }
}

/* EXPIRE must say that it found the key, and GET must give no less than the INCR before it. */
static void note_reply(worker *self, int64_t value, bool second)
{
    load *all = self->handle;
    if (!second) {
        all->serial = value;
        tally_note(&self->drawn, 0, value);
    } else if (g_str_equal(self->work->then[0], "GET") ? value < all->serial : value != 1) {
        die("%s gave %" PRId64 " after %" PRId64, self->work->then[0], value, all->serial);
    }
}

/* A reply is an integer, or a bulk string that ends in one. Returns how many are still due. */
static int note_replies(worker *self, const char *bytes, const char **end, int due)
{
    for (const char *line_end = NULL; (line_end = memchr(bytes, '\n', (size_t)(*end - bytes)));
         bytes = line_end + 1) {
        if (*bytes == '-' || bytes[1] == '-') {
            die("the server said %.*s", (int)(line_end - bytes), bytes);
        }
        if (*bytes != '$') {
            int64_t value = 0;
            ptrdiff_t digits = MIN(line_end - 1 - bytes - (*bytes == ':'), SERIAL_DIGITS);
            for (const char *digit = line_end - 1 - digits; *digit != '\r'; digit++) {
                value = value * 10 + (*digit - '0');
            }
            note_reply(self, value, self->work->then && due % 2 == 1);
            due--;
        }
    }
    *end = bytes;
    return due;
}

static void receive_replies(worker *self, int socket)
{
    char buffer[16384];
    size_t kept = 0;
    for (int due = self->work->window * (self->work->then ? 2 : 1); due > 0;) {
        ssize_t size = recv(socket, buffer + kept, sizeof buffer - kept, MSG_DONTWAIT);
        if (size == 0 || (size < 0 && errno != EAGAIN)) {
            die("the server closed the connection");
        }
        kept += (size_t)MAX(size, 0);
        const char *rest = buffer + kept;
        due = note_replies(self, buffer, &rest, due);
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

/* Waits for what is in flight, so that the server's count can be held to this one exactly. */
static void close_load(worker *self)
{
    load *all = self->handle;
    for (size_t i = 0; i < CONNECTIONS; i++) {
        receive_replies(self, all->connections[i]->fd);
        self->all_calls += (uint64_t)self->work->window;
        redisFree(all->connections[i]);
    }
    g_string_free(all->requests, TRUE);
    g_free(all);
}

const interface load_interfaces[] = {{"pipeline", open_load, exchange, close_load}, {0}};
