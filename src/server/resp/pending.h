/* Pending replies: those that wait for the store. They finish in any order, on any thread, and each
 * client gets them in the order of its requests. */
#ifndef BZ_SERVER_RESP_PENDING_H
#define BZ_SERVER_RESP_PENDING_H

#include "server/resp/state.h"

typedef enum bz_pending_kind {
    BZ_PENDING_TEXT,      /* the reply is in `text` */
    BZ_PENDING_NUMBERS,   /* one number for each request */
    BZ_PENDING_ARRAY,     /* all the numbers, for one request */
    BZ_PENDING_INCREMENTS /* the value after each request's `amount` */
} bz_pending_kind;

struct bz_pending {
    bz_client *client;
    bz_pending_kind kind;
    bool exclusive;  /* no later request runs until it is delivered */
    size_t requests; /* identical ones that it answers */
    uint64_t amount; /* of numbers or of increase, for each request */
    int64_t started; /* from bz_meter_start() */
    const char *series;
    bool resp3; /* when it was asked, since a later HELLO does not wait for it */

    /* For a command on one key: see key_order.h. Both functions run on the loop. */
    uint64_t key_hash;
    void (*start)(bz_pending *pending); /* NULL once it has started */
    void (*on_finished)(bz_pending *pending);

    GString *text;
    bizid_batch *batch;
    bizid_error *error;

    bool finished;
    bool begun;         /* part of its reply is in the output */
    GString *following; /* replies to later requests that did not wait, or NULL */
    bz_pending *next_finished;
    GList link;
    size_t size;
    char request[]; /* as it was sent */
};

int bz_mailbox_open(bz_mailbox *mailbox, uv_loop_t *loop, void (*notify)(bz_client *client));

/* Adds one to the client's. `series` is the name to count its numbers under. */
bz_pending *bz_pending_new(bz_client *client, bz_pending_kind kind, const bz_resp_request *request,
                           const char *series);

/* Adds one for as many of `repeats` identical requests as are worth asking for together. */
bz_pending *bz_pending_merge(bz_client *client, bz_pending_kind kind,
                             const bz_resp_request *request, const char *series, size_t repeats);

/* A bizid_callback that hands the reply back to its loop. Both results are NULL for text. */
void bz_pending_finish(void *pending, bizid_batch *batch, const bizid_error *error);

/* Where to write a reply that is known now. */
GString *bz_reply_buffer(bz_client *client);

/* Whether the client's next request has to wait for its pending replies. */
bool bz_replies_hold_back(const bz_client *client);

/* Moves finished replies to the output, until it is `limit` bytes long. */
void bz_replies_deliver(bz_client *client, size_t limit);

/* Drops the finished replies of a closed client, and returns whether none is left. */
bool bz_replies_abandon(bz_client *client);

#endif
