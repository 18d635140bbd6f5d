#include "server/resp/client.h"

#include "server/resp/commands.h"

enum {
    UNREAD_MAX = 8 << 20, /* some clients write a whole pipeline before they read */
    ALL_UNREAD_MAX = 256 << 20,
    UNREAD_MAX_WHEN_SHORT = 64 << 10
};

static size_t unread_limit(const bz_client *client)
{
    return client->hub->unread > ALL_UNREAD_MAX ? UNREAD_MAX_WHEN_SHORT : UNREAD_MAX;
}

static bool is_throttled(const bz_client *client)
{
    return client->output->len - client->written >= unread_limit(client);
}

static void note_activity(bz_client *client)
{
    if (client->role != BZ_STRANGER) {
        client->active_at = (int64_t)uv_now(&client->hub->loop);
    }
}

static void count_unread(bz_client *client, size_t unread)
{
    client->hub->unread += unread - client->unread;
    client->unread = unread;
}

/* A pending reply in another thread's hands keeps its client alive. */
static void free_if_finished(bz_client *client)
{
    if (!client->closed || !bz_replies_abandon(client)) {
        return;
    }
    g_queue_unlink(&client->hub->clients, &client->link);
    bz_count_set(&client->hub->meter->connections, client->hub->clients.length);
    count_unread(client, 0);
    bz_buffer_free(client->input);
    bz_buffer_free(client->replay);
    bz_buffer_free(client->output);
    bz_buffer_free(client->transaction);
    g_free(client->name);
    g_free(client);
}

static void on_closed(uv_handle_t *handle)
{
    bz_client *client = handle->data;
    bz_transport_close(&client->transport);
    client->closed = true;
    free_if_finished(client);
}

void bz_client_close(bz_client *client)
{
    if (!client->closing) {
        client->closing = true;
        uv_close((uv_handle_t *)&client->poll, on_closed);
    }
}

/* Runs the first request and perhaps its repeats. Returns the bytes used: 0 if it must wait. */
static size_t run_first(bz_client *client, const char *bytes, size_t size)
{
    bz_resp_request *request = &client->hub->request;
    if (size == 0 || client->quitting || is_throttled(client) || bz_replies_hold_back(client)) {
        return 0;
    }
    switch (bz_resp_parse(bytes, size, request)) {
    case BZ_RESP_COMPLETE:
        return request->size * bz_command_run(client, request, size);
    case BZ_RESP_MALFORMED:
        bz_resp_error(bz_reply_buffer(client), "ERR Protocol error: %s", request->problem);
        bz_count_add(&client->hub->meter->refusals, 1);
        client->quitting = true;
        return 0;
    default:
        return 0;
    }
}

/* Returns whether nothing is left to replay. */
static bool run_replay(bz_client *client)
{
    GString *replay = client->replay;
    if (replay == NULL) {
        return true;
    }
    size_t used = 0;
    for (size_t step = 1; step > 0; used += step) {
        step = run_first(client, replay->str + used, replay->len - used);
    }
    g_string_erase(replay, 0, (gssize)used);
    if (replay->len == 0) {
        g_clear_pointer(&client->replay, bz_buffer_free);
    }
    return client->replay == NULL;
}

static size_t run_requests(bz_client *client, const char *bytes, size_t size)
{
    size_t used = 0;
    for (size_t step = 1; step > 0 && run_replay(client); used += step) {
        step = run_first(client, bytes + used, size - used);
    }
    return used;
}

static void run_input(bz_client *client)
{
    if (client->input->len == 0 && client->replay == NULL) {
        return;
    }
    size_t used = run_requests(client, client->input->str, client->input->len);
    if (used == client->input->len) {
        bz_buffer_recycle(&client->input);
    } else {
        g_string_erase(client->input, 0, (gssize)used);
    }
}

static bool wants_input(const bz_client *client)
{
    return !client->input_ended && !client->quitting && client->input->len < BZ_RESP_READ_SIZE;
}

/* Usually all of a read is run where it lies, and nothing is kept. */
static void receive_input(bz_client *client)
{
    char *bytes = client->hub->received;
    ssize_t size = bz_transport_read(&client->transport, bytes, BZ_RESP_READ_SIZE);
    if (size > 0) {
        size_t used = client->input->len == 0 ? run_requests(client, bytes, (size_t)size) : 0;
        if (used < (size_t)size) {
            bz_append(client->input, bytes + used, (size_t)size - used);
        }
    } else if (size == 0) {
        client->input_ended = true;
    } else if (size == BZ_BROKEN) {
        bz_client_close(client);
    }
}

static void send_output(bz_client *client)
{
    GString *output = client->output;
    if (output->len == 0) {
        return;
    }
    ssize_t size = bz_transport_write(&client->transport, output->str + client->written,
                                      output->len - client->written);
    if (size > 0) {
        note_activity(client);
        client->written += (size_t)size;
    } else if (size == BZ_BROKEN) {
        bz_client_close(client);
    }
    if (client->written == output->len) {
        bz_buffer_recycle(&client->output);
        client->written = 0;
    } else if (client->written > output->len / 2) {
        g_string_erase(output, 0, (gssize)client->written);
        client->written = 0;
    }
    count_unread(client, client->output->len - client->written);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    bz_client *client = poll->data;
    if (status < 0) {
        bz_client_close(client);
    } else if (((events & UV_READABLE) != 0 || client->transport.read_needs_write) &&
               wants_input(client)) {
        receive_input(client);
    }
    bz_client_advance(client);
}

static void watch_socket(bz_client *client)
{
    bool writing = client->output->len > 0 || client->throttled;
    if ((client->input_ended || client->quitting) && !writing && client->pending.length == 0) {
        bz_client_close(client);
        return;
    }
    bool reading = wants_input(client);
    int events = reading ? UV_READABLE : 0;
    if (writing || (reading && client->transport.read_needs_write)) {
        events |= UV_WRITABLE;
    }
    if (events != client->events) {
        client->events = events;
        uv_poll_start(&client->poll, events, on_ready);
    }
}

void bz_client_advance(bz_client *client)
{
    if (client->closing) {
        free_if_finished(client);
        return;
    }
    if (client->pending.length > 0) {
        bz_replies_deliver(client, client->written + unread_limit(client));
    }
    run_input(client);
    client->throttled = is_throttled(client);
    send_output(client);
    if (!client->closing) {
        watch_socket(client);
    }
}

void bz_client_drain(bz_client *client)
{
    if (!client->closing) {
        if (wants_input(client)) {
            receive_input(client);
        }
        client->input_ended = true;
        bz_client_advance(client);
    }
}

void bz_client_close_if_idle(bz_client *client)
{
    bool trusted = client->role != BZ_STRANGER && !client->throttled;
    bool waits_for_store = client->pending.length > 0 && client->output->len == 0;
    int64_t idle = (int64_t)uv_now(&client->hub->loop) - client->active_at;
    if (!waits_for_store && idle > bz_service_patience_ms(client->hub->service, trusted)) {
        bz_client_close(client);
    }
}

void bz_client_open(bz_hub *hub, int socket, SSL_CTX *tls)
{
    bz_client *client = g_new0(bz_client, 1);
    if (!bz_transport_open(&client->transport, socket, tls) ||
        uv_poll_init_socket(&hub->loop, &client->poll, socket) != 0) {
        bz_transport_close(&client->transport);
        g_free(client);
        return;
    }
    client->hub = hub;
    client->input = g_string_new(NULL);
    client->output = g_string_new(NULL);
    client->active_at = (int64_t)uv_now(&hub->loop);
    client->role = bz_access_role(&hub->service->access, "", 0);
    client->id = ++hub->last_id;
    client->poll.data = client;
    client->link.data = client;
    g_queue_push_tail_link(&hub->clients, &client->link);
    bz_count_set(&hub->meter->connections, hub->clients.length);
    watch_socket(client);
}
