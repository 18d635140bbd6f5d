#include "server/resp/resp.h"

#include "base/error.h"
#include "server/resp/client.h"
#include "server/resp/pending.h"

#include <errno.h>
#include <unistd.h>

enum { SWEEP_MS = 250, DRAIN_SWEEP_MS = 5, ACCEPTS_AT_ONCE = 64 };

struct bz_resp {
    bz_port *port;
    SSL_CTX *tls;
    pthread_t thread;
    uv_poll_t listener;
    uv_timer_t sweeper;
    uint64_t drain_deadline; /* 0 until the drain begins */
    bz_hub hub;
};

static void turn_away(bz_resp *resp, int socket)
{
    static const char full[] = "-ERR max number of clients reached\r\n";
    if (resp->tls == NULL) {
        (void)send(socket, full, strlen(full), MSG_NOSIGNAL);
    }
    bz_transport_close(&(bz_transport){.socket = socket});
    bz_count_add(&resp->hub.meter->refusals, 1);
}

static void on_connection(uv_poll_t *listener, int status, int events)
{
    (void)status;
    (void)events;
    bz_resp *resp = listener->data;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int socket = accept4(resp->port->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            /* Out of descriptors or memory: rest until the next sweep, rather than spin. */
            if (errno != EAGAIN && errno != ECONNABORTED) {
                uv_poll_stop(listener);
            }
            return;
        }
        if (resp->hub.clients.length < resp->hub.service->options.max_connections) {
            bz_client_open(&resp->hub, socket, resp->tls);
        } else {
            turn_away(resp, socket);
        }
    }
}

/* None of the actions frees a client before the loop's next turn. */
static void for_each_client(bz_resp *resp, void (*act)(bz_client *client))
{
    for (const GList *link = resp->hub.clients.head; link != NULL; link = link->next) {
        act(link->data);
    }
}

static void on_drain_sweep(uv_timer_t *sweeper)
{
    bz_resp *resp = sweeper->data;
    if (resp->hub.clients.length == 0) {
        uv_stop(&resp->hub.loop);
    } else if (uv_now(&resp->hub.loop) > resp->drain_deadline) {
        for_each_client(resp, bz_client_close);
    }
}

static void begin_drain(bz_resp *resp)
{
    resp->drain_deadline =
        uv_now(&resp->hub.loop) + (uint64_t)bz_service_drain_ms(resp->hub.service);
    on_connection(&resp->listener, 0, UV_READABLE);
    uv_close((uv_handle_t *)&resp->listener, NULL);
    bz_port_close(resp->port);
    for_each_client(resp, bz_client_drain);
    uv_timer_start(&resp->sweeper, on_drain_sweep, DRAIN_SWEEP_MS, DRAIN_SWEEP_MS);
}

static void on_sweep(uv_timer_t *sweeper)
{
    bz_resp *resp = sweeper->data;
    if (resp->hub.service->draining) {
        begin_drain(resp);
        return;
    }
    for_each_client(resp, bz_client_close_if_idle);
    if (!uv_is_active((uv_handle_t *)&resp->listener)) {
        uv_poll_start(&resp->listener, UV_READABLE, on_connection);
    }
}

static void *run_loop(void *context)
{
    bz_resp *resp = context;
    uv_run(&resp->hub.loop, UV_RUN_DEFAULT);
    return NULL;
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

static void close_loop(uv_loop_t *loop)
{
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

/* Returns one of libuv's errors, or 0. */
static int start_loop(bz_resp *resp)
{
    uv_loop_t *loop = &resp->hub.loop;
    int failure = uv_loop_init(loop);
    if (failure != 0) {
        return failure;
    }
    resp->listener.data = resp;
    resp->sweeper.data = resp;
    uv_timer_init(loop, &resp->sweeper);
    uv_timer_start(&resp->sweeper, on_sweep, 0, SWEEP_MS);
    failure = bz_mailbox_open(&resp->hub.mailbox, loop, bz_client_advance);
    if (failure == 0) {
        failure = uv_poll_init_socket(loop, &resp->listener, resp->port->socket);
    }
    if (failure == 0) {
        failure = -pthread_create(&resp->thread, NULL, run_loop, resp);
    }
    if (failure != 0) {
        close_loop(loop);
    }
    return failure;
}

bizid_status bz_resp_start(bz_service *service, bz_port *port, const bz_tls *tls, bz_resp **result,
                           bizid_error *error)
{
    bz_resp *resp = g_new0(bz_resp, 1);
    resp->port = port;
    resp->tls = tls->context;
    resp->hub.service = service;
    resp->hub.meter = &service->meters[BZ_RESP];
    int failure = start_loop(resp);
    if (failure != 0) {
        g_free(resp);
        return bz_fail(error, BIZID_FAILED, "cannot serve the Redis protocol: %s",
                       uv_strerror(failure));
    }
    *result = resp;
    return BIZID_OK;
}

void bz_resp_finish(bz_resp *resp)
{
    pthread_join(resp->thread, NULL);
    close_loop(&resp->hub.loop);
    g_free(resp);
}
