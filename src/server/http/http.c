#include "server/http/http.h"

#include "base/error.h"
#include "server/http/request.h"
#include "server/text.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    SWEEP_MS = 250,
    DRAIN_TURN_MS = 5,
    SCRAPERS = 2,
    /* For a request's headers and its response's. All of it is zeroed after each request. */
    CONNECTION_MEMORY = 12288
};

struct bz_http {
    bz_site site;
    bz_port *port;
    struct MHD_Daemon *daemon;
    pthread_t thread;
    GQueue exchanges;
};

static int64_t coarse_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* At its own limit, libmicrohttpd would leave a newcomer hanging in the backlog. */
static enum MHD_Result has_room(void *context, const struct sockaddr *address, socklen_t size)
{
    (void)address;
    (void)size;
    bz_http *http = context;
    if (http->exchanges.length < http->site.service->options.max_connections) {
        return MHD_YES;
    }
    bz_count_add(&http->site.meter->refusals, 1);
    return MHD_NO;
}

static bz_exchange *open_exchange(bz_http *http, struct MHD_Connection *connection)
{
    bz_exchange *exchange = g_new0(bz_exchange, 1);
    exchange->site = &http->site;
    exchange->connection = connection;
    exchange->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->active_at = coarse_ms();
    exchange->trusted = bz_access_is_open(&http->site.service->access);
    exchange->name = g_string_new(NULL);
    exchange->body = g_string_new(NULL);
    exchange->link.data = exchange;
    g_queue_push_tail_link(&http->exchanges, &exchange->link);
    return exchange;
}

static void close_exchange(bz_http *http, bz_exchange *exchange)
{
    g_queue_unlink(&http->exchanges, &exchange->link);
    bz_buffer_free(exchange->name);
    bz_buffer_free(exchange->body);
    g_free(exchange);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **exchange,
                          enum MHD_ConnectionNotificationCode event)
{
    bz_http *http = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *exchange = open_exchange(http, connection);
    } else {
        close_exchange(http, *exchange);
    }
    bz_count_set(&http->site.meter->connections, http->exchanges.length);
}

/* libmicrohttpd's time-out starts again with each byte, so it never ends a request that drips. */
static void close_idle_connections(const bz_http *http)
{
    for (const GList *link = http->exchanges.head; link != NULL; link = link->next) {
        const bz_exchange *exchange = link->data;
        bool clients_turn = exchange->stage == BZ_IDLE || exchange->stage == BZ_READING;
        if (clients_turn && http->site.now_ms - exchange->active_at >
                                bz_service_patience_ms(http->site.service, exchange->trusted)) {
            (void)shutdown(exchange->socket, SHUT_RDWR);
        }
    }
}

/* libmicrohttpd takes a short read for all that there is, and so misses a close that came with the
 * data. Shutting the same direction loses nothing, and has it look again. */
static void point_out_closes(const bz_http *http)
{
    struct pollfd *sockets = g_new(struct pollfd, http->exchanges.length);
    nfds_t count = 0;
    for (const GList *link = http->exchanges.head; link != NULL; link = link->next) {
        sockets[count++] = (struct pollfd){((const bz_exchange *)link->data)->socket, POLLRDHUP, 0};
    }
    (void)poll(sockets, count, 0);
    for (nfds_t i = 0; i < count; i++) {
        if (sockets[i].revents != 0) {
            (void)shutdown(sockets[i].fd, SHUT_RD);
        }
    }
    g_free(sockets);
}

static bool has_requests(const bz_http *http)
{
    for (const GList *link = http->exchanges.head; link != NULL; link = link->next) {
        if (((const bz_exchange *)link->data)->stage != BZ_IDLE) {
            return true;
        }
    }
    return false;
}

/* Waits for a socket, as the daemon would, or for a connection to be resumed. */
static void wait_for_either(bz_http *http, int32_t wait_ms)
{
    bz_site *site = &http->site;
    const union MHD_DaemonInfo *info = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD);
    struct pollfd watched[] = {{site->wake, POLLIN, 0}, {info->epoll_fd, POLLIN, 0}};
    MHD_UNSIGNED_LONG_LONG due_ms = 0;
    bool work_left = MHD_get_timeout(http->daemon, &due_ms) == MHD_YES && due_ms == 0;
    (void)poll(watched, G_N_ELEMENTS(watched), work_left ? 0 : wait_ms);
    if (watched[0].revents != 0) {
        eventfd_t wakes = 0;
        (void)eventfd_read(site->wake, &wakes);
        site->woken = false;
    }
}

static void run_turn(bz_http *http, int32_t wait_ms)
{
    if (http->site.suspended > 0) {
        wait_for_either(http, wait_ms);
        wait_ms = 0;
    }
    (void)MHD_run_wait(http->daemon, wait_ms);
    http->site.now_ms = coarse_ms();
}

/* The daemon cannot be stopped with a connection suspended, and the store's time-out ends those. */
static void drain_connections(bz_http *http)
{
    bz_site *site = &http->site;
    int64_t deadline = site->now_ms + bz_service_drain_ms(site->service);
    run_turn(http, 0);
    close(MHD_quiesce_daemon(http->daemon));
    bz_port_close(http->port);
    do {
        run_turn(http, DRAIN_TURN_MS);
    } while (site->suspended > 0 || site->resuming > 0 ||
             (has_requests(http) && site->now_ms < deadline));
}

static void *run_loop(void *context)
{
    bz_http *http = context;
    int64_t sweep_at = 0;
    while (!http->site.service->draining) {
        run_turn(http, SWEEP_MS);
        if (http->site.now_ms >= sweep_at) {
            close_idle_connections(http);
            point_out_closes(http);
            sweep_at = http->site.now_ms + SWEEP_MS;
        }
    }
    drain_connections(http);
    return NULL;
}

/* The daemon gets a socket of its own, since it closes that on some failures and not on others. */
static struct MHD_Daemon *start_daemon(bz_http *http, const bz_tls *tls)
{
    const bz_server_options *options = &http->site.service->options;
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, tls->cert_pem},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key_pem},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem limits[] = {
        {MHD_OPTION_LISTEN_SOCKET, fcntl(http->port->socket, F_DUPFD_CLOEXEC, 0), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, options->max_connections + 1, NULL},
        /* An answer may be read slowly, but not left unread. */
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_timeout_ms / 1000 + 1, NULL},
        {MHD_OPTION_STRICT_FOR_CLIENT, 1, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {tls->context != NULL ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, secure},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK | (tls->context != NULL ? MHD_USE_TLS : 0);
    return MHD_start_daemon(flags, 0, has_room, http, bz_request_advance, NULL, MHD_OPTION_ARRAY,
                            limits, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
                            MHD_OPTION_NOTIFY_COMPLETED, bz_request_end, NULL,
                            MHD_OPTION_UNESCAPE_CALLBACK, bz_request_unescape, NULL,
                            MHD_OPTION_END);
}

static void free_http(bz_http *http)
{
    g_clear_pointer(&http->daemon, MHD_stop_daemon);
    bz_pool_free(http->site.scrapers);
    close(http->site.wake);
    g_free(http);
}

bizid_status bz_http_start(bz_service *service, bz_port *port, const bz_tls *tls, bz_http **result,
                           bizid_error *error)
{
    bz_http *http = g_new0(bz_http, 1);
    http->site.service = service;
    http->site.meter = &service->meters[BZ_HTTP];
    http->site.scrapers = bz_pool_new(SCRAPERS, service->options.store_timeout_ms);
    http->site.now_ms = coarse_ms();
    http->site.wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    http->port = port;
    http->daemon = start_daemon(http, tls);
    if (http->site.wake < 0 || http->daemon == NULL ||
        pthread_create(&http->thread, NULL, run_loop, http) != 0) {
        free_http(http);
        return bz_fail(error, BIZID_FAILED, "libmicrohttpd could not start on %s%s", port->name,
                       tls->context != NULL ? "; check that it was built with TLS" : "");
    }
    *result = http;
    return BIZID_OK;
}

void bz_http_finish(bz_http *http)
{
    pthread_join(http->thread, NULL);
    free_http(http);
}
