#include "store/redis/script.h"

#include "base/digits.h"
#include "base/error.h"
#include "store/redis/net/reply.h"

#include <string.h>

enum { ROUNDS = 6, DIGEST_LENGTH = 40 };

extern const char bz_reserve_lua[];
extern const char bz_operate_lua[];

static const char *const SOURCES[] = {
    [BZ_RESERVE_SCRIPT] = bz_reserve_lua, [BZ_OPERATE_SCRIPT] = bz_operate_lua};
static char digests[G_N_ELEMENTS(SOURCES)][DIGEST_LENGTH + 1];

static void take_digests(void)
{
    for (size_t script = 0; script < G_N_ELEMENTS(SOURCES); script++) {
        g_autofree char *digest =
            g_compute_checksum_for_string(G_CHECKSUM_SHA1, SOURCES[script], -1);
        g_strlcpy(digests[script], digest, sizeof digests[script]);
    }
}

void bz_script_call_reset(bz_script_call *call, unsigned shard)
{
    call->shard = shard;
    call->keys = call->keys ? g_string_truncate(call->keys, 0) : g_string_new(NULL);
    call->arguments = call->arguments ? g_string_truncate(call->arguments, 0) : g_string_new(NULL);
    call->key_count = call->argument_count = 0;
    call->lone = false;
    g_clear_pointer(&call->reply, freeReplyObject);
}

void bz_script_call_clear(bz_script_call *call)
{
    if (call->keys) {
        g_string_free(call->keys, TRUE);
        g_string_free(call->arguments, TRUE);
    }
    g_clear_pointer(&call->reply, freeReplyObject);
}

void bz_script_call_add_key(bz_script_call *call, const char *key, const char *suffix)
{
    char name[2 * BZ_SHARD_KEY_SIZE];
    bz_append_word(call->keys, name, (size_t)(g_stpcpy(g_stpcpy(name, key), suffix) - name));
    call->key_count++;
}

char *bz_script_call_add_blank(bz_script_call *call, size_t length)
{
    call->argument_count++;
    return bz_append_blank_word(call->arguments, length);
}

void bz_script_call_add(bz_script_call *call, const char *argument, size_t length)
{
    memcpy(bz_script_call_add_blank(call, length), argument, length);
}

static void queue_call(bz_connection *connection, bz_script script, const bz_script_call *call)
{
    GString *out = connection->out;
    if (call->asking) {
        bz_connection_queue(connection, BZ_WORDS("ASKING"));
    }
    bz_append_count(out, 3 + call->key_count + call->argument_count);
    const char *command = call->with_source ? "EVAL" : "EVALSHA";
    const char *body = call->with_source ? SOURCES[script] : digests[script];
    bz_append_word(out, command, strlen(command));
    bz_append_word(out, body, strlen(body));
    char key_count[24];
    bz_append_word(out, key_count, (size_t)(bz_put_number(key_count, call->key_count) - key_count));
    g_string_append_len(out, call->keys->str, (gssize)call->keys->len);
    g_string_append_len(out, call->arguments->str, (gssize)call->arguments->len);
}

/* "MOVED slot host:port" or "ASK slot host:port". */
static bool follow_redirection(bz_redis *redis, const bz_script_call *call)
{
    bool moved = bz_reply_refuses(call->reply, "MOVED ");
    if (!moved && !bz_reply_refuses(call->reply, "ASK ")) {
        return false;
    }
    bz_endpoint *target =
        bz_announced_endpoint(&redis->network, call->endpoint, strrchr(call->reply->str, ' ') + 1);
    if (target) {
        pthread_mutex_lock(&redis->lock);
        bz_shard *state = &redis->shards[call->shard];
        state->owner = moved ? target : state->owner;
        state->importer = moved ? NULL : target;
        pthread_mutex_unlock(&redis->lock);
    }
    return target;
}

/* Until the monitor finds the shard again, calls fail without waiting on the network. */
static void mark_unavailable(bz_redis *redis, const bz_script_call *call)
{
    pthread_mutex_lock(&redis->lock);
    bz_shard *state = &redis->shards[call->shard];
    if (call->error.status == BIZID_UNAVAILABLE && state->trouble.status == BIZID_OK &&
        bz_shard_primary(redis, call->shard) == call->endpoint) {
        bz_notice_set(&state->trouble, &call->error);
        state->importer = NULL;
        bz_shard_want_checking(redis, call->shard);
    }
    pthread_mutex_unlock(&redis->lock);
}

static void judge_reply(bz_redis *redis, bz_script_call *call, bool may_repeat)
{
    call->pending = false;
    call->error.status = BIZID_OK;
    if (!bz_reply_refuses(call->reply, "")) {
        return;
    }
    bool forgotten = bz_reply_refuses(call->reply, "NOSCRIPT");
    call->with_source = forgotten;
    if (redis->network.address.deployment != BZ_CLUSTER &&
        bz_reply_refuses(call->reply, "MOVED ")) {
        bz_error_set(&call->error, BIZID_FAILED,
                     "Redis at %s is part of a Cluster; use redis+cluster://",
                     call->endpoint->place);
    } else if (may_repeat && (forgotten || follow_redirection(redis, call))) {
        call->pending = true;
    } else {
        bz_reply_check(call->reply, call->endpoint->place,
                       "EVALSHA, or INFO, TIME or a hash command inside a script", &call->error);
        if (bz_reply_refuses(call->reply, "READONLY") || bz_reply_refuses(call->reply, "LOADING") ||
            bz_reply_refuses(call->reply, "CLUSTERDOWN") || strstr(call->reply->str, "MISCONF")) {
            mark_unavailable(redis, call);
        }
    }
    g_clear_pointer(&call->reply, freeReplyObject);
}

/* The calls of one round that go to one server. */
typedef struct leg {
    bz_endpoint *endpoint;
    bz_connection *connection;
    bz_script_call *first;
    bizid_status status; /* with its message in the first call's error */
} leg;

static bool on_leg(const bz_script_call *call, const leg *trip)
{
    return call->pending && call->endpoint == trip->endpoint;
}

static bizid_status send_leg(bz_redis *redis, bz_script script, leg *trip,
                             const bz_script_call *end, int64_t deadline)
{
    bizid_error *error = &trip->first->error;
    BZ_TRY(bz_network_take(&redis->network, trip->endpoint, deadline, &trip->connection, error));
    bool source_sent = false;
    for (bz_script_call *call = trip->first; call < end; call++) {
        if (on_leg(call, trip)) {
            call->with_source = call->with_source && !source_sent;
            source_sent = source_sent || call->with_source;
            queue_call(trip->connection, script, call);
        }
    }
    return bz_connection_send(trip->connection, error);
}

static bizid_status receive_call(bz_connection *connection, bz_script_call *call)
{
    if (call->asking) {
        g_autoptr(redisReply) acknowledgement = NULL;
        BZ_TRY(bz_connection_receive(connection, &acknowledgement, &call->error));
    }
    connection->watching = call->lone;
    bizid_status status = bz_connection_receive(connection, &call->reply, &call->error);
    connection->watching = false;
    return status;
}

static void receive_leg(bz_redis *redis, leg *trip, const bz_script_call *end, bool may_repeat)
{
    const bz_script_call *failed = trip->status == BIZID_OK ? NULL : trip->first;
    for (bz_script_call *call = trip->first; call < end; call++) {
        if (!on_leg(call, trip)) {
            continue;
        }
        if (!failed && receive_call(trip->connection, call) == BIZID_OK) {
            judge_reply(redis, call, may_repeat);
            continue;
        }
        failed = failed ? failed : call;
        call->error = failed->error;
        call->pending = false;
        mark_unavailable(redis, call);
    }
    if (trip->connection) {
        bz_network_give_back(&redis->network, trip->endpoint, trip->connection, !failed);
    }
}

/* Returns how many legs there are, or -1 if no server is known yet. */
static int plan_legs(bz_redis *redis, bz_script_call *calls, size_t count, leg *legs)
{
    int leg_count = 0;
    pthread_mutex_lock(&redis->lock);
    for (bz_script_call *call = calls; leg_count >= 0 && call < calls + count; call++) {
        if (!call->pending) {
            continue;
        }
        call->endpoint = bz_shard_primary(redis, call->shard);
        call->asking = redis->shards[call->shard].importer;
        int index = 0;
        while (index < leg_count && legs[index].endpoint != call->endpoint) {
            index++;
        }
        if (!call->endpoint) {
            leg_count = -1;
        } else if (index == leg_count) {
            legs[leg_count++] = (leg){.endpoint = call->endpoint, .first = call};
        }
    }
    pthread_mutex_unlock(&redis->lock);
    return leg_count;
}

static void find_servers(bz_redis *redis, bz_script_call *calls, size_t count)
{
    bz_topology topology;
    bizid_error error;
    if (bz_topology_discover(&redis->network, false, &topology, &error) == BIZID_OK) {
        bz_redis_follow(redis, &topology);
    } else {
        for (bz_script_call *call = calls; call < calls + count; call++) {
            call->error = error;
            call->pending = false;
            mark_unavailable(redis, call);
        }
    }
    bz_topology_clear(&topology);
}

void bz_script_run(bz_redis *redis, bz_script script, bz_script_call *calls, size_t count,
                   int64_t deadline)
{
    static pthread_once_t digested = PTHREAD_ONCE_INIT;
    pthread_once(&digested, take_digests);
    for (bz_script_call *call = calls; call < calls + count; call++) {
        call->pending = true;
        call->with_source = false;
        call->endpoint = NULL;
    }
    bool pending = count > 0;
    for (int round = 1; pending; round++) {
        leg legs[BZ_REDIS_SHARDS];
        int leg_count = plan_legs(redis, calls, count, legs);
        if (leg_count < 0) {
            find_servers(redis, calls, count);
        }
        for (int index = 0; index < leg_count; index++) {
            legs[index].status = send_leg(redis, script, &legs[index], calls + count, deadline);
        }
        for (int index = 0; index < leg_count; index++) {
            receive_leg(redis, &legs[index], calls + count, round < ROUNDS);
        }
        pending = false;
        for (size_t index = 0; index < count; index++) {
            pending = pending || calls[index].pending;
        }
    }
}
