#include "server/server.h"

#include "base/error.h"
#include "server/http/http.h"
#include "server/resp/resp.h"
#include "server/telemetry/log.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum { STORE_THREADS = 16, SPARE_FILES = 256 };

typedef struct server {
    bz_service service;
    bz_tls tls;
    bz_port ports[BZ_PROTOCOLS];
} server;

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

void bz_server_block_signals(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

/* Clients must never take the descriptors that the store needs. */
static uint32_t affordable_connections(uint32_t wanted)
{
    struct rlimit files = {0};
    (void)getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
    (void)getrlimit(RLIMIT_NOFILE, &files);
    rlim_t each = (files.rlim_cur - MIN(files.rlim_cur / 2, SPARE_FILES)) / BZ_PROTOCOLS;
    if (each >= wanted) {
        return wanted;
    }
    g_autofree char *text = g_strdup_printf("%ju", (uintmax_t)each);
    bz_log(BIZID_LOG_WARNING, "the limit on open files lowers --max-connections; raise ulimit -n",
           BIZID_PAIRS({"max_connections", text}));
    return (uint32_t)each;
}

static bizid_status prepare_server(server *self, bizid_error *error)
{
    bz_server_options *options = &self->service.options;
    BZ_TRY(bz_access_init(&self->service.access, options->token, options->admin_token, error));
    BZ_TRY(bz_tls_load(&self->tls, options->tls_cert, options->tls_key, error));
    bool guarded = !bz_access_is_open(&self->service.access);
    BZ_TRY(bz_port_open(&self->ports[BZ_HTTP], "--http", options->http, guarded, error));
    BZ_TRY(bz_port_open(&self->ports[BZ_RESP], "--resp", options->resp, guarded, error));
    if (self->ports[BZ_HTTP].socket < 0 && self->ports[BZ_RESP].socket < 0) {
        return bz_fail(error, BIZID_INVALID, "--http and --resp are both off; leave one on");
    }
    options->max_connections = affordable_connections(options->max_connections);
    return BIZID_OK;
}

static void announce_port(const server *self, const bz_port *port, const char *scheme)
{
    bool secure = self->tls.context != NULL;
    g_autofree char *url = g_strdup_printf("%s%s://%s", scheme, secure ? "s" : "", port->name);
    if (!secure && !port->loopback) {
        bz_log(BIZID_LOG_WARNING, "tokens cross the network in the clear; set --tls-cert",
               BIZID_PAIRS({"address", url}));
    }
    (void)printf("listening on %s\n", url);
}

static void watch_until_signal(bz_service *service)
{
    const sigset_t signals = stop_signals();
    const struct timespec second = {.tv_sec = 1};
    for (unsigned tick = 1; sigtimedwait(&signals, NULL, &second) < 0; tick++) {
        bz_health_probe(service->health);
        if (tick % BZ_HISTORY_STEP_SECONDS == 0) {
            bz_meter_step(&service->meters[BZ_HTTP]);
            bz_meter_step(&service->meters[BZ_RESP]);
        }
    }
    bz_log(BIZID_LOG_INFO, "draining", NULL);
}

static bizid_status serve_ports(server *self, bizid_error *error)
{
    bz_http *http = NULL;
    bz_resp *resp = NULL;
    bizid_status status = BIZID_OK;
    if (self->ports[BZ_HTTP].socket >= 0) {
        status = bz_http_start(&self->service, &self->ports[BZ_HTTP], &self->tls, &http, error);
    }
    if (status == BIZID_OK && self->ports[BZ_RESP].socket >= 0) {
        status = bz_resp_start(&self->service, &self->ports[BZ_RESP], &self->tls, &resp, error);
    }
    if (status == BIZID_OK) {
        if (http != NULL) {
            announce_port(self, &self->ports[BZ_HTTP], "http");
        }
        if (resp != NULL) {
            announce_port(self, &self->ports[BZ_RESP], "redis");
        }
        (void)fflush(stdout);
        watch_until_signal(&self->service);
    }
    /* Both loops look at this flag, so they drain side by side. */
    self->service.draining = true;
    g_clear_pointer(&resp, bz_resp_finish);
    g_clear_pointer(&http, bz_http_finish);
    return status;
}

bizid_status bz_server_run(bizid_store *store, const bz_server_options *options, bizid_error *error)
{
    server self = {.service = {.store = store, .options = *options},
                   .ports = {{.socket = -1}, {.socket = -1}}};
    bz_service *service = &self.service;
    bizid_status status = prepare_server(&self, error);
    if (status == BIZID_OK) {
        bz_meter_init(&service->meters[BZ_HTTP], "http");
        bz_meter_init(&service->meters[BZ_RESP], "resp");
        service->pool = bz_pool_new(STORE_THREADS, options->store_timeout_ms);
        service->health = bz_health_new(store);
        status = serve_ports(&self, error);
        bz_pool_free(service->pool);
        bz_health_free(service->health);
        bz_meter_destroy(&service->meters[BZ_HTTP]);
        bz_meter_destroy(&service->meters[BZ_RESP]);
    }
    bz_port_close(&self.ports[BZ_HTTP]);
    bz_port_close(&self.ports[BZ_RESP]);
    bz_tls_clear(&self.tls);
    return status;
}
