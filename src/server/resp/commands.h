/* The commands, and how each is run. */
#ifndef BZ_SERVER_RESP_COMMANDS_H
#define BZ_SERVER_RESP_COMMANDS_H

#include "server/resp/pending.h"
#include "server/resp/reply.h"

/* Runs a request that has `available` bytes of input from its start. Returns how many requests it
 * took, with the identical ones that follow; or 0 if earlier ones must finish first. */
size_t bz_command_run(bz_client *client, bz_resp_request *request, size_t available);

/* A command is one of three kinds. The first replies at once, on the loop. */
typedef void bz_instant_command(bz_client *client, const bz_resp_request *request, GString *out);

/* The second issues numbers without waiting, for up to `repeats` identical requests, and returns
 * how many it took. */
typedef size_t bz_issuing_command(bz_client *client, bz_resp_request *request, size_t repeats);

/* The third may wait. It runs on the pool, with none of its client's other requests under way; or,
 * if it is about one key, with none that is about that key. */
typedef struct bz_resp_call {
    const bz_service *service;
    bz_resp_request *request;
    bool resp3;
    GString *out; /* dropped on failure */
} bz_resp_call;
typedef bizid_status bz_waiting_command(const bz_resp_call *call, bizid_error *error);

/* commands.c */
bz_instant_command bz_run_command;

/* session.c */
bz_instant_command bz_run_auth, bz_run_client, bz_run_config, bz_run_echo, bz_run_hello,
    bz_run_info, bz_run_ok, bz_run_ping, bz_run_quit, bz_run_select, bz_run_time;

/* transaction.c */
bz_instant_command bz_run_multi, bz_run_exec, bz_run_discard, bz_queue_in_transaction;

/* numbers.c */
bz_issuing_command bz_run_next;
bz_waiting_command bz_run_peek, bz_run_parse, bz_run_void;

/* counters.c */
bz_issuing_command bz_run_incr;
bz_instant_command bz_run_del;
bz_waiting_command bz_run_incr_by_zero, bz_run_get, bz_run_mget, bz_run_exists, bz_run_type,
    bz_run_set, bz_run_setnx, bz_run_setex, bz_run_getset, bz_run_expire, bz_run_persist,
    bz_run_ttl;

/* listing.c */
bz_waiting_command bz_run_keys, bz_run_scan;

#endif
