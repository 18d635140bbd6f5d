#include "server/resp/key_order.h"

#include "base/hash.h"

/* These keep pipelines from filling the pool's queue, which would refuse the rest. */
enum { CLIENT_WAITS_MAX = 64, HUB_WAITS_MAX = 512 };

bool bz_key_order_has_room(const bz_client *client)
{
    for (const GList *link = client->pending.head; link != NULL; link = link->next) {
        /* A number from a series may come from the same counter as a key's. */
        if (((const bz_pending *)link->data)->on_finished == NULL) {
            return false;
        }
    }
    return client->key_waits == 0 ||
           (client->key_waits < CLIENT_WAITS_MAX && client->hub->key_waits < HUB_WAITS_MAX);
}

/* Increments go together, since the library keeps their order. Any other command goes alone. */
static void start_next(bz_client *client, uint64_t key_hash)
{
    bool behind_increments = false;
    for (GList *link = client->pending.head; link != NULL; link = link->next) {
        bz_pending *pending = link->data;
        if (pending->finished || pending->key_hash != key_hash) {
            continue;
        }
        bool increments = pending->kind == BZ_PENDING_INCREMENTS;
        void (*start)(bz_pending *) = pending->start;
        if (start != NULL && (increments || !behind_increments)) {
            pending->start = NULL;
            start(pending);
        }
        if (!increments) {
            return;
        }
        behind_increments = true;
    }
}

static void leave_order(bz_pending *pending)
{
    bz_client *client = pending->client;
    if (client->key_waits > 0) {
        start_next(client, pending->key_hash);
    }
    if (pending->kind == BZ_PENDING_TEXT) {
        client->key_waits--;
        client->hub->key_waits--;
    }
}

bool bz_key_order_enter(bz_pending *pending, const bz_resp_request *request,
                        void (*start)(bz_pending *pending))
{
    bz_client *client = pending->client;
    pending->key_hash = bz_hash_text(request->words[1], request->lengths[1]);
    pending->on_finished = leave_order;
    if (pending->kind == BZ_PENDING_TEXT) {
        client->key_waits++;
        client->hub->key_waits++;
    }
    if (client->key_waits == 0) {
        return true;
    }
    pending->start = start;
    start_next(client, pending->key_hash);
    return false;
}
