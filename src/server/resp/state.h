/* What the loop keeps for each client, and for all of them. */
#ifndef BZ_SERVER_RESP_STATE_H
#define BZ_SERVER_RESP_STATE_H

#include "server/resp/parser.h"
#include "server/resp/transport.h"
#include "server/service.h"

#include <uv.h>

typedef struct bz_client bz_client;
typedef struct bz_pending bz_pending;

/* Brings finished replies to the loop, with one wake-up for all that arrive together. */
typedef struct bz_mailbox {
    uv_async_t wake;
    pthread_mutex_t lock;
    bz_pending *first;
    bz_pending **end;
    void (*notify)(bz_client *client); /* runs on the loop, for a client with finished replies */
} bz_mailbox;

enum { BZ_RESP_READ_SIZE = 65536 };

/* What the clients of one loop share. */
typedef struct bz_hub {
    uv_loop_t loop;
    bz_service *service;
    bz_meter *meter;
    bz_mailbox mailbox;
    GQueue clients;
    int64_t last_id;
    size_t key_waits; /* over all clients */
    size_t unread;    /* bytes of replies, over all clients */
    bz_resp_request request;
    char received[BZ_RESP_READ_SIZE];
} bz_hub;

struct bz_client {
    bz_hub *hub;
    bz_transport transport;
    int events;        /* that are being polled for */
    GString *input;    /* received and not yet run */
    GString *replay;   /* requests to run ahead of the input, or NULL */
    GString *output;   /* replies whose turn has come */
    size_t written;    /* of the output */
    size_t unread;     /* this client's part of the hub's */
    GQueue pending;    /* replies that wait for the store or for their turn */
    size_t key_waits;  /* its unfinished waiting commands on one key */
    size_t unmerged;   /* this many requests are to run one by one */
    int64_t active_at; /* by the loop's clock */
    bool throttled;    /* too many replies are unread */
    bool input_ended;
    bool quitting; /* no further request is run */
    bool closing;
    bool closed;

    bz_role role;
    bool resp3;
    int64_t id;
    char *name;
    GString *transaction; /* the requests since MULTI, or NULL */
    size_t queued;
    bool transaction_failed;

    GList link;
    uv_poll_t poll;
};

#endif
