/* The primary according to Sentinel: the highest config-epoch among a majority's answers. */
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/topology/topology.h"

enum { STATE, ADDRESS, PEERS, REPLICAS, MY_ID, QUESTIONS };

typedef struct poll {
    GPtrArray *sentinels;
    /* The addresses that each knows, as keys. By id, since one Sentinel can go by several
     * addresses.
     */
    json_t *voters;
    size_t electorate;
    bz_endpoint *primary;
    int64_t epoch;
} poll;

static bool has_majority(const poll *result)
{
    return json_object_size(result->voters) > result->electorate / 2;
}

static void learn_peers(bz_network *network, const redisReply *peers, poll *result)
{
    for (size_t index = 0; index < bz_reply_length(peers); index++) {
        const redisReply *peer = bz_reply_at(peers, index);
        if (!json_object_get(result->voters, bz_reply_field(peer, "runid"))) {
            g_autofree char *place =
                bz_join_host(bz_reply_field(peer, "ip"), bz_reply_field(peer, "port"));
            bz_add_endpoint(result->sentinels, bz_network_endpoint(network, place, BZ_WATCHER));
        }
    }
    result->electorate = MAX(result->electorate, bz_reply_length(peers) + 1);
}

static json_t *list_addresses(const bz_endpoint *primary, const redisReply *replicas)
{
    json_t *addresses = json_pack("{sb}", primary->place, true);
    for (size_t index = 0; index < bz_reply_length(replicas); index++) {
        const redisReply *replica = bz_reply_at(replicas, index);
        g_autofree char *place =
            bz_join_host(bz_reply_field(replica, "ip"), bz_reply_field(replica, "port"));
        json_object_set_new(addresses, place, json_true());
    }
    return addresses;
}

static bizid_status count_vote(bz_network *network, bz_endpoint *sentinel,
                               redisReply *const *replies, poll *result, bizid_error *error)
{
    if (bz_reply_refuses(replies[STATE], "ERR No such master")) {
        return bz_fail(error, BIZID_FAILED, "the Sentinel at %s watches no primary called \"%s\"",
                       sentinel->place, network->address.primary_name);
    }
    for (size_t index = 0; index < QUESTIONS; index++) {
        BZ_TRY(bz_reply_check(replies[index], sentinel->place, "SENTINEL", error));
    }
    g_autofree char *place = g_strconcat(bz_reply_text(bz_reply_at(replies[ADDRESS], 0)), ":",
                                         bz_reply_text(bz_reply_at(replies[ADDRESS], 1)), NULL);
    bz_endpoint *primary = bz_announced_endpoint(network, sentinel, place);
    if (!primary) {
        return bz_fail(error, BIZID_UNAVAILABLE, "the Sentinel at %s names no primary",
                       sentinel->place);
    }
    int64_t epoch = g_ascii_strtoll(bz_reply_field(replies[STATE], "config-epoch"), NULL, 10);
    if (!result->primary || epoch > result->epoch) {
        result->primary = primary;
        result->epoch = epoch;
    }
    json_object_set_new(result->voters, bz_reply_text(replies[MY_ID]),
                        list_addresses(primary, replies[REPLICAS]));
    /* One that has just started knows no peers, but its quorum shows that it has some. */
    size_t quorum = g_ascii_strtoull(bz_reply_field(replies[STATE], "quorum"), NULL, 10);
    if (bz_reply_length(replies[PEERS]) + 1 < quorum) {
        result->electorate = MAX(result->electorate, 2 * quorum - 1);
    }
    learn_peers(network, replies[PEERS], result);
    return BIZID_OK;
}

static bizid_status ask_sentinel(bz_network *network, bz_endpoint *sentinel, poll *result,
                                 bizid_error *error)
{
    /* During a failover the epoch and this address change together; the state's address is late. */
    const char *name = network->address.primary_name;
    const char *const *questions[QUESTIONS] = {
        [STATE] = BZ_WORDS("SENTINEL", "MASTER", name),
        [ADDRESS] = BZ_WORDS("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name),
        [PEERS] = BZ_WORDS("SENTINEL", "SENTINELS", name),
        [REPLICAS] = BZ_WORDS("SENTINEL", "REPLICAS", name),
        [MY_ID] = BZ_WORDS("SENTINEL", "MYID"),
    };
    redisReply *replies[QUESTIONS];
    BZ_TRY(bz_network_ask_all(network, sentinel, questions, QUESTIONS, replies, error));
    bizid_status status = count_vote(network, sentinel, replies, result, error);
    bz_replies_free(replies, QUESTIONS);
    return status;
}

/* `listed` has every address that any voter knows, each with whether a majority does. */
static void add_votes(const poll *result, json_t *votes)
{
    size_t majority = result->electorate / 2 + 1;
    json_t *ids = json_array();
    json_t *listed = json_object();
    const char *name = NULL;
    json_t *addresses = NULL;
    json_object_foreach (result->voters, name, addresses) {
        json_array_append_new(ids, json_string(name));
        json_object_update(listed, addresses);
    }
    for (void *at = json_object_iter(listed); at; at = json_object_iter_next(listed, at)) {
        size_t knowers = 0;
        json_object_foreach (result->voters, name, addresses) {
            knowers += json_object_get(addresses, json_object_iter_key(at)) != NULL;
        }
        json_object_iter_set_new(listed, at, json_boolean(knowers >= majority));
    }
    json_object_update_new(votes, json_pack("{sb ss sI so sI so}", "sentinel", true, "place",
                                            result->primary->place, "epoch",
                                            (json_int_t)result->epoch, "voters", ids, "majority",
                                            (json_int_t)majority, "listed", listed));
}

bizid_status bz_sentinel_discover(bz_network *network, bool poll_all, bz_topology *topology,
                                  bizid_error *error)
{
    g_autoptr(GPtrArray) sentinels = bz_seed_endpoints(network);
    json_auto_t *voters = json_object();
    poll result = {.sentinels = sentinels, .voters = voters};
    bizid_status status = BIZID_UNAVAILABLE;
    bz_endpoint *sentinel = NULL;
    for (guint asked = 0; (poll_all || !result.primary) &&
                          (sentinel = bz_next_to_ask(sentinels, asked, has_majority(&result)));
         asked++) {
        status = ask_sentinel(network, sentinel, &result, error);
    }
    if (!result.primary) {
        bz_error_prefix(error, "no Sentinel names a primary");
        return status;
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        topology->primaries[shard] = result.primary;
    }
    if (has_majority(&result)) {
        json_object_set_new(topology->named, result.primary->place, json_true());
        add_votes(&result, topology->votes);
    }
    bz_error_set(&topology->doubt, BIZID_UNAVAILABLE,
                 "only %zu of %zu Sentinels answer, and a majority is needed. If the others are "
                 "gone for good, run SENTINEL RESET on each that is left",
                 json_object_size(voters), result.electorate);
    return BIZID_OK;
}
