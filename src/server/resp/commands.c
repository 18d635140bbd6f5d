#include "server/resp/commands.h"

#include "server/resp/key_order.h"

enum { ANY = BZ_RESP_WORDS_MAX, REPEATS_MAX = 1000 };

enum { BEFORE_AUTH = 1, NEVER_QUEUED = 2, OF_BIZID = 4, ON_ONE_KEY = 8, ON_KEYS = 16 };

typedef struct command {
    const char *name;
    size_t least, most; /* words, with the name */
    unsigned flags;
    bz_issuing_command *issue;
    bz_waiting_command *wait;
    bz_instant_command *answer;
    const char *refusal; /* of a command that counters are often given, but cannot obey */
} command;

static const char no_way_down[] = "bizid never lowers a counter, since numbers would repeat";
static const char no_scripts[] = "bizid runs no scripts; call INCR itself, or BIZID.NEXT";

/* The busiest come first, and the refused last. */
static const command commands[] = {
    {"BIZID.NEXT", 2, ANY, .issue = bz_run_next},
    {"INCR", 2, 2, ON_ONE_KEY, .issue = bz_run_incr},
    {"INCRBY", 3, 3, ON_ONE_KEY, .issue = bz_run_incr, .wait = bz_run_incr_by_zero},
    {"PING", 1, 2, .answer = bz_run_ping},
    {"GET", 2, 2, ON_ONE_KEY, .wait = bz_run_get},
    {"EXPIRE", 3, ANY, ON_ONE_KEY, .wait = bz_run_expire},
    {"PEXPIRE", 3, ANY, ON_ONE_KEY, .wait = bz_run_expire},
    {"EXPIREAT", 3, ANY, ON_ONE_KEY, .wait = bz_run_expire},
    {"PEXPIREAT", 3, ANY, ON_ONE_KEY, .wait = bz_run_expire},
    {"TTL", 2, 2, ON_ONE_KEY, .wait = bz_run_ttl},
    {"PTTL", 2, 2, ON_ONE_KEY, .wait = bz_run_ttl},
    {"PERSIST", 2, 2, ON_ONE_KEY, .wait = bz_run_persist},
    {"EXISTS", 2, ANY, ON_KEYS, .wait = bz_run_exists},
    {"MGET", 2, ANY, ON_KEYS, .wait = bz_run_mget},
    {"TYPE", 2, 2, ON_ONE_KEY, .wait = bz_run_type},
    {"SET", 3, ANY, ON_ONE_KEY, .wait = bz_run_set},
    {"SETNX", 3, 3, ON_ONE_KEY, .wait = bz_run_setnx},
    {"SETEX", 4, 4, ON_ONE_KEY, .wait = bz_run_setex},
    {"PSETEX", 4, 4, ON_ONE_KEY, .wait = bz_run_setex},
    {"GETSET", 3, 3, ON_ONE_KEY, .wait = bz_run_getset},
    {"SCAN", 2, ANY, .wait = bz_run_scan},
    {"KEYS", 2, 2, .wait = bz_run_keys},
    {"DEL", 2, ANY, .answer = bz_run_del},
    {"UNLINK", 2, ANY, .answer = bz_run_del},
    {"BIZID.PEEK", 2, ANY, OF_BIZID, .wait = bz_run_peek},
    {"BIZID.PARSE", 2, 2, OF_BIZID, .wait = bz_run_parse},
    {"BIZID.VOID", 3, 4, OF_BIZID, .wait = bz_run_void},
    {"MULTI", 1, 1, NEVER_QUEUED, .answer = bz_run_multi},
    {"EXEC", 1, 1, NEVER_QUEUED, .answer = bz_run_exec},
    {"DISCARD", 1, 1, NEVER_QUEUED, .answer = bz_run_discard},
    {"UNWATCH", 1, 1, .answer = bz_run_ok},
    {"AUTH", 2, 3, BEFORE_AUTH, .answer = bz_run_auth},
    {"HELLO", 1, ANY, BEFORE_AUTH, .answer = bz_run_hello},
    {"QUIT", 1, ANY, BEFORE_AUTH | NEVER_QUEUED, .answer = bz_run_quit},
    {"SELECT", 2, 2, .answer = bz_run_select},
    {"CLIENT", 2, ANY, .answer = bz_run_client},
    {"COMMAND", 1, ANY, .answer = bz_run_command},
    {"CONFIG", 2, ANY, .answer = bz_run_config},
    {"INFO", 1, ANY, .answer = bz_run_info},
    {"ECHO", 2, 2, .answer = bz_run_echo},
    {"TIME", 1, 1, .answer = bz_run_time},
    {"DECR", 1, ANY, .refusal = no_way_down},
    {"DECRBY", 1, ANY, .refusal = no_way_down},
    {"GETDEL", 1, ANY, .refusal = no_way_down},
    {"RENAME", 1, ANY, .refusal = no_way_down},
    {"FLUSHDB", 1, ANY, .refusal = no_way_down},
    {"FLUSHALL", 1, ANY, .refusal = no_way_down},
    {"WATCH", 1, ANY, .refusal = "bizid has no compare-and-set; use INCR or INCRBY"},
    {"EVAL", 1, ANY, .refusal = no_scripts},
    {"EVALSHA", 1, ANY, .refusal = no_scripts},
    {"SCRIPT", 1, ANY, .refusal = no_scripts},
};

static const command *find_command(const bz_resp_request *request, size_t index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (bz_word_is(request, index, commands[i].name)) {
            return &commands[i];
        }
    }
    return NULL;
}

/* Replies with the reason, if the client cannot run this. */
static bool refuse_command(bz_client *client, const command *found, const bz_resp_request *request)
{
    if (client->role == BZ_STRANGER && (found == NULL || (found->flags & BEFORE_AUTH) == 0)) {
        bz_resp_error(bz_reply_buffer(client), "NOAUTH Authentication required.");
        bz_count_add(&client->hub->meter->refusals, 1);
    } else if (found == NULL) {
        bz_resp_error(bz_reply_buffer(client),
                      "ERR unknown command '%.64s'; bizid serves numbers and counters only",
                      request->words[0]);
    } else if (request->count < found->least || request->count > found->most) {
        g_autofree char *name = g_ascii_strdown(found->name, -1);
        bz_resp_error(bz_reply_buffer(client), "ERR wrong number of arguments for '%s' command",
                      name);
    } else if (found->refusal != NULL) {
        bz_resp_error(bz_reply_buffer(client), "ERR %s: %s", found->name, found->refusal);
    } else {
        return false;
    }
    return true;
}

static void run_on_pool(void *context, const bizid_error *refusal)
{
    bz_pending *pending = context;
    bz_resp_request request;
    bizid_error error;
    if (refusal == NULL) {
        (void)bz_resp_parse(pending->request, pending->size, &request);
        const command *found = find_command(&request, 0);
        pending->text = g_string_new(NULL);
        bz_resp_call call = {pending->client->hub->service, &request, pending->resp3,
                             pending->text};
        if (found->wait(&call, &error) != BIZID_OK) {
            g_string_truncate(pending->text, 0);
            (found->flags & OF_BIZID ? bz_resp_failure : bz_resp_redis_failure)(pending->text,
                                                                                &error);
        }
    }
    bz_pending_finish(pending, NULL, refusal);
}

static void start_on_pool(bz_pending *pending)
{
    bz_pool_submit(pending->client->hub->service->pool, run_on_pool, pending);
}

/* A client that wants many numbers often pipelines one request many times. Merged, those cost one
 * reservation, and so one trip to the store, in place of one each. Returns how many times in a row
 * the request comes, up to a bound. */
static size_t count_mergeable(bz_client *client, const bz_resp_request *request, size_t available)
{
    if (client->unmerged > 0) {
        client->unmerged--;
        return 1;
    }
    size_t size = request->size;
    size_t repeats = 1;
    while (repeats < REPEATS_MAX && (repeats + 1) * size <= available &&
           memcmp(request->bytes, request->bytes + repeats * size, size) == 0) {
        repeats++;
    }
    return repeats;
}

size_t bz_command_run(bz_client *client, bz_resp_request *request, size_t available)
{
    if (request->count == 0) {
        return 1;
    }
    const command *found = find_command(request, 0);
    if (refuse_command(client, found, request)) {
        client->transaction_failed = true;
        return 1;
    }
    if (client->transaction != NULL && (found->flags & NEVER_QUEUED) == 0) {
        bz_queue_in_transaction(client, request, bz_reply_buffer(client));
        return 1;
    }
    if (found->answer != NULL) {
        found->answer(client, request, bz_reply_buffer(client));
        return 1;
    }
    bool on_one_key =
        (found->flags & ON_ONE_KEY) != 0 || ((found->flags & ON_KEYS) != 0 && request->count == 2);
    if (!on_one_key && client->key_waits > 0) {
        return 0;
    }
    /* INCRBY by 0 issues nothing, and is really a read. */
    if (found->issue != NULL && (found->wait == NULL || !bz_word_is(request, 2, "0"))) {
        return found->issue(client, request, count_mergeable(client, request, available));
    }
    if (on_one_key ? !bz_key_order_has_room(client) : client->pending.length > 0) {
        return 0;
    }
    bz_pending *pending = bz_pending_new(client, BZ_PENDING_TEXT, request, "");
    pending->exclusive = !on_one_key;
    if (!on_one_key || bz_key_order_enter(pending, request, start_on_pool)) {
        start_on_pool(pending);
    }
    return 1;
}

/* The name, the arity, and no flags or keys: those matter to Cluster clients alone. */
static void describe_command(const command *described, bool resp3, GString *out)
{
    if (described == NULL || described->refusal != NULL) {
        bz_resp_null(out, resp3);
        return;
    }
    g_autofree char *name = g_ascii_strdown(described->name, -1);
    int64_t least = (int64_t)described->least;
    bz_resp_array(out, 7);
    bz_resp_text(out, name);
    bz_resp_integer(out, described->least == described->most ? least : -least);
    bz_append_text(out, "*0\r\n:0\r\n:0\r\n:0\r\n*0\r\n");
}

void bz_run_command(bz_client *client, const bz_resp_request *request, GString *out)
{
    size_t served = 0;
    while (commands[served].refusal == NULL) {
        served++;
    }
    if (request->count == 1) {
        bz_resp_array(out, served);
        for (size_t i = 0; i < served; i++) {
            describe_command(&commands[i], client->resp3, out);
        }
    } else if (bz_word_is(request, 1, "INFO")) {
        bz_resp_array(out, request->count - 2);
        for (size_t i = 2; i < request->count; i++) {
            describe_command(find_command(request, i), client->resp3, out);
        }
    } else if (bz_word_is(request, 1, "COUNT")) {
        bz_resp_integer(out, (int64_t)served);
    } else if (bz_word_is(request, 1, "DOCS")) {
        bz_resp_map(out, 0, client->resp3);
    } else {
        bz_resp_error(out, "ERR unknown subcommand '%.64s'", request->words[1]);
    }
}
