#include "server/resp/pending.h"

#include "server/resp/reply.h"

enum {
    PENDING_MAX = 256,
    FOLLOWING_MAX = 4096,
    /* A merged reply holds back what follows, in case it has to be taken apart, so a short run in a
     * mixed pipeline is better off unmerged. */
    MERGED_MIN = 4
};

static bz_pending *pending_at(const GList *link)
{
    return link != NULL ? link->data : NULL;
}

static void on_mail(uv_async_t *wake)
{
    bz_mailbox *mailbox = wake->data;
    pthread_mutex_lock(&mailbox->lock);
    bz_pending *pending = g_steal_pointer(&mailbox->first);
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->lock);
    while (pending != NULL) {
        bz_pending *next = pending->next_finished;
        pending->finished = true;
        if (pending->on_finished != NULL) {
            pending->on_finished(pending);
        }
        /* Replies to one client tend to finish together, and then share a write. */
        if (next == NULL || next->client != pending->client) {
            mailbox->notify(pending->client);
        }
        pending = next;
    }
}

int bz_mailbox_open(bz_mailbox *mailbox, uv_loop_t *loop, void (*notify)(bz_client *client))
{
    *mailbox =
        (bz_mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .end = &mailbox->first, .notify = notify};
    mailbox->wake.data = mailbox;
    return uv_async_init(loop, &mailbox->wake, on_mail);
}

bz_pending *bz_pending_new(bz_client *client, bz_pending_kind kind, const bz_resp_request *request,
                           const char *series)
{
    size_t series_size = strlen(series) + 1;
    bz_pending *pending = g_malloc(sizeof *pending + request->size + series_size);
    *pending = (bz_pending){.client = client,
                            .kind = kind,
                            .requests = 1,
                            .resp3 = client->resp3,
                            .size = request->size};
    pending->series =
        memcpy(mempcpy(pending->request, request->bytes, pending->size), series, series_size);
    pending->link.data = pending;
    g_queue_push_tail_link(&client->pending, &pending->link);
    return pending;
}

bz_pending *bz_pending_merge(bz_client *client, bz_pending_kind kind,
                             const bz_resp_request *request, const char *series, size_t repeats)
{
    bz_pending *pending = bz_pending_new(client, kind, request, series);
    if (repeats >= MERGED_MIN) {
        pending->requests = repeats;
        pending->exclusive = true;
    }
    return pending;
}

void bz_pending_finish(void *context, bizid_batch *batch, const bizid_error *error)
{
    bz_pending *pending = context;
    bz_mailbox *mailbox = &pending->client->hub->mailbox;
    pending->batch = batch;
    if (batch == NULL && error != NULL) {
        pending->error = g_memdup2(error, sizeof *error);
    }
    /* The wake-up is sent under the lock, or the loop could end between the two steps. */
    pthread_mutex_lock(&mailbox->lock);
    if (mailbox->first == NULL) {
        uv_async_send(&mailbox->wake);
    }
    *mailbox->end = pending;
    mailbox->end = &pending->next_finished;
    pthread_mutex_unlock(&mailbox->lock);
}

GString *bz_reply_buffer(bz_client *client)
{
    bz_pending *last = pending_at(client->pending.tail);
    if (last == NULL) {
        return client->output;
    }
    if (last->following == NULL) {
        last->following = g_string_new(NULL);
    }
    return last->following;
}

bool bz_replies_hold_back(const bz_client *client)
{
    const bz_pending *last = pending_at(client->pending.tail);
    return last != NULL && (last->exclusive || client->pending.length >= PENDING_MAX ||
                            (last->following != NULL && last->following->len > FOLLOWING_MAX));
}

static void free_pending(bz_pending *pending)
{
    g_queue_unlink(&pending->client->pending, &pending->link);
    g_clear_pointer(&pending->batch, bizid_batch_free);
    bz_buffer_free(pending->text);
    bz_buffer_free(pending->following);
    g_free(pending->error);
    g_free(pending);
}

/* Merged requests fail as one near a counter's end, where the first few would succeed alone. */
static void replay_one_by_one(const bz_pending *pending)
{
    bz_client *client = pending->client;
    GString *replay = g_string_new(NULL);
    for (size_t i = 0; i < pending->requests; i++) {
        bz_append(replay, pending->request, pending->size);
    }
    if (client->replay != NULL) {
        bz_append(replay, client->replay->str, client->replay->len);
        bz_buffer_free(client->replay);
    }
    client->replay = replay;
    client->unmerged = pending->requests;
}

static void write_failure(const bz_pending *pending, GString *out)
{
    if (pending->requests > 1 && pending->error->status == BIZID_EXHAUSTED) {
        replay_one_by_one(pending);
        return;
    }
    for (size_t i = 0; i < pending->requests; i++) {
        (pending->kind == BZ_PENDING_INCREMENTS ? bz_resp_redis_failure
                                                : bz_resp_failure)(out, pending->error);
    }
    if (pending->kind != BZ_PENDING_TEXT) {
        bz_meter_finish(pending->client->hub->meter, pending->started, pending->error->status,
                        pending->requests);
    }
}

static void write_increments(const bz_pending *pending, GString *out)
{
    bizid_number last = {0};
    (void)bizid_batch_next(pending->batch, &last);
    for (size_t later = pending->requests; later-- > 0;) {
        bz_resp_integer(out, last.serial - (int64_t)(later * pending->amount));
    }
}

/* Returns whether the whole reply has been written. */
static bool write_numbers(bz_pending *pending, GString *out, size_t limit)
{
    if (!pending->begun) {
        pending->begun = true;
        bz_meter *meter = pending->client->hub->meter;
        bz_meter_finish(meter, pending->started, BIZID_OK, pending->requests);
        bz_meter_issued(meter, pending->series,
                        pending->kind == BZ_PENDING_ARRAY ? pending->amount : pending->requests);
        if (pending->kind == BZ_PENDING_INCREMENTS) {
            write_increments(pending, out);
            return true;
        }
        if (pending->kind == BZ_PENDING_ARRAY) {
            bz_resp_array(out, pending->amount);
        }
    }
    char numbers[BZ_RESP_RUN_SIZE];
    while (out->len < limit) {
        size_t size = bizid_batch_read(pending->batch, '\0', numbers, sizeof numbers);
        if (size == 0) {
            return true;
        }
        bz_resp_each_text(out, numbers, size);
    }
    return false;
}

void bz_replies_deliver(bz_client *client, size_t limit)
{
    GString *out = client->output;
    for (GList *link = client->pending.head; link != NULL && pending_at(link)->finished;) {
        bz_pending *pending = pending_at(link);
        if (pending->error != NULL) {
            write_failure(pending, out);
        } else if (pending->kind == BZ_PENDING_TEXT) {
            bz_append(out, pending->text->str, pending->text->len);
        } else if (!write_numbers(pending, out, limit)) {
            return;
        }
        if (pending->following != NULL) {
            bz_append(out, pending->following->str, pending->following->len);
        }
        link = link->next;
        free_pending(pending);
    }
}

bool bz_replies_abandon(bz_client *client)
{
    for (GList *link = client->pending.head; link != NULL && pending_at(link)->finished;) {
        bz_pending *pending = pending_at(link);
        link = link->next;
        free_pending(pending);
    }
    return client->pending.length == 0;
}
