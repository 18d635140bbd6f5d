/* Making a store and bringing one back, which are the same steps: halt shards, giving them an
 * identity, then resume them under a new replica set. */
#include "base/clock.h"
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/operation.h"
#include "store/redis/operations.h"
#include "store/redis/safety/stop.h"

#include <openssl/rand.h>
#include <string.h>

static bizid_status run_round(bz_redis *redis, const char *name, json_t *ask, bz_round *round,
                              bizid_error *error)
{
    return bz_operate_round(redis, (bz_operation){.name = name, .ask = ask}, round,
                            bz_store_deadline(&redis->store), error);
}

static json_t *identity_json(const bz_redis *redis, const bz_identity *identity, bool fresh)
{
    g_autofree char *secret = g_base64_encode(identity->secret, sizeof identity->secret);
    return json_pack("{si so ss so* sb si}", "format", BZ_FORMAT_VERSION, "id",
                     bz_script_repl_id(identity->id), "secret", secret, "created_ms",
                     identity->created_ms ? json_integer(identity->created_ms) : NULL, "fresh",
                     fresh, "lease_ms", (int)redis->network.address.lease_ms);
}

static bizid_status invent_identity(bz_identity *identity, bizid_error *error)
{
    if (RAND_bytes((unsigned char *)identity, sizeof *identity) != 1) {
        return bz_fail(error, BIZID_FAILED, "the system gives no random bytes");
    }
    identity->id = identity->id >> 4 | 1;
    identity->created_ms = 0;
    return BIZID_OK;
}

/* Every shard carries the identity. Gives that of the store with this id or, for 0, of any. */
static bizid_status find_identity(bz_redis *redis, uint64_t id, json_t **identity,
                                  bool *has_catalog, bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(BZ_ALL_SHARDS, true);
    BZ_TRY(run_round(redis, "identify", NULL, &round, error));
    *has_catalog = json_object_get(round.results[BZ_CATALOG], "identity");
    *identity = NULL;
    for (unsigned shard = 0; !*identity && shard < BZ_REDIS_SHARDS; shard++) {
        json_t *found = json_object_get(round.results[shard], "identity");
        if (id == 0 || id == bz_parse_repl_id(bz_member_text(found, "id"))) {
            *identity = json_incref(found);
        }
    }
    return BIZID_OK;
}

static bz_identity known_identity(bz_redis *redis)
{
    pthread_mutex_lock(&redis->lock);
    bz_identity known = redis->memory.identity;
    pthread_mutex_unlock(&redis->lock);
    return known;
}

/* Keeps it for the shards that are to be halted and, if they `bear` it already, as this host's. */
static void keep_identity(bz_redis *redis, json_t *identity, bool bear)
{
    pthread_mutex_lock(&redis->lock);
    json_decref(redis->identity);
    redis->identity = json_incref(identity);
    if (bear) {
        bz_redis_take_identity(redis, identity);
    }
    pthread_mutex_unlock(&redis->lock);
}

/* `ask` has any further arguments, and is taken over. */
static bizid_status halt_round(bz_redis *redis, bz_round *round, const char *new_as, json_t *ask,
                               bizid_error *error)
{
    json_object_update_new(ask,
                           json_pack("{sO ss}", "identity", redis->identity, "new_as", new_as));
    return run_round(redis, "halt", ask, round, error);
}

static bizid_status resume_on(bz_redis *redis, bz_endpoint *primary, const bz_topology *polled,
                              bz_round *round, const bz_resumption *resumption, bizid_error *error)
{
    g_auto(bz_server_info) server = {0};
    BZ_TRY(bz_server_info_read(&redis->network, primary, polled, NULL, &server, error));
    if (!bz_member_flag(server.facts, "named")) {
        return bz_fail(error, BIZID_UNAVAILABLE, "cannot tell whether %s is the primary: %s",
                       primary->place, polled->doubt.message);
    }
    const GPtrArray *catalog = round->shards[BZ_CATALOG] ? resumption->catalog : NULL;
    json_t *entries =
        catalog ? bz_entries_to_json((const char *const *)catalog->pdata, catalog->len) : NULL;
    json_t *ask =
        json_pack("{sI so sO so* sb sb sb}", "now_ms", (json_int_t)bz_now_ms(&redis->store.options),
                  "repl_id", bz_script_repl_id(server.repl_id), "server", server.facts, "entries",
                  entries, "intact", resumption->intact, "by_skip", resumption->by_skip, "stopped",
                  redis->was_stopped);
    BZ_TRY(bz_operate_round(redis, (bz_operation){.name = "resume", .ask = ask, .also = ":ledger"},
                            round, bz_store_deadline(&redis->store), error));
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (bz_member_flag(round->results[shard], "check")) {
            return bz_fail(error, BIZID_UNAVAILABLE,
                           "Redis at %s restarted or failed over meanwhile; run this again",
                           primary->place);
        }
    }
    return BIZID_OK;
}

static bizid_status resume_shards(bz_redis *redis, const bz_round *wanted,
                                  const bz_resumption *resumption, bizid_error *error)
{
    g_auto(bz_topology) polled = {0};
    BZ_TRY(bz_topology_discover(&redis->network, true, &polled, error));
    bz_redis_follow(redis, &polled);
    g_autoptr(GPtrArray) primaries = bz_topology_primaries(&polled);
    for (guint index = 0; index < primaries->len; index++) {
        g_auto(bz_round) round = {0};
        for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
            round.shards[shard] =
                wanted->shards[shard] && polled.primaries[shard] == primaries->pdata[index];
        }
        BZ_TRY(resume_on(redis, primaries->pdata[index], &polled, &round, resumption, error));
    }
    return BIZID_OK;
}

/* Waits until all that is written in these shards is confirmed. */
static bizid_status confirm_shards(bz_redis *redis, const bz_round *wanted, bizid_error *error)
{
    BZ_TRY(bz_redis_check_all(redis, error));
    g_auto(bz_round) round = {0};
    memcpy(round.shards, wanted->shards, sizeof round.shards);
    BZ_TRY(run_round(redis, "identify", NULL, &round, error));
    BZ_TRY(bz_confirm_round(redis, &round, BZ_NOW, error));
    return bz_redis_save_memory(redis, error);
}

static bizid_status resume_and_confirm(bz_redis *redis, bz_shards shards, bool with_catalog,
                                       const bz_resumption *resumption, bizid_error *error)
{
    const bz_round counters = bz_round_of(shards, false);
    const bz_round definitions = bz_round_of(0, true);
    const bz_round all = bz_round_of(shards, with_catalog);
    BZ_TRY(resume_shards(redis, &counters, resumption, error));
    if (with_catalog) {
        BZ_TRY(resume_shards(redis, &definitions, resumption, error));
    }
    redis->halted &= ~shards;
    redis->catalog_halted = false;
    return confirm_shards(redis, &all, error);
}

static bizid_status refuse_existing(const bz_redis *redis, bool whole, bizid_error *error)
{
    return bz_fail(error, BIZID_CONFLICT,
                   whole ? "Redis at %s already has a bizid store, and needs no \"bizid init\""
                         : "Redis at %s has part of a bizid store. If numbers were issued from it, "
                           "run \"bizid recover\"; if not, \"bizid init --fresh\"",
                   redis->store.address);
}

/* Nothing is written to a server that could not then be used. */
static bizid_status check_servers(bz_redis *redis, bool warn, bizid_error *error)
{
    g_auto(bz_topology) polled = {0};
    BZ_TRY(bz_topology_discover(&redis->network, true, &polled, error));
    g_autoptr(GPtrArray) primaries = bz_topology_primaries(&polled);
    for (guint index = 0; index < primaries->len; index++) {
        g_auto(bz_server_info) server = {0};
        BZ_TRY(bz_server_info_read(&redis->network, primaries->pdata[index], &polled, NULL, &server,
                                   error));
        if (warn) {
            bz_redis_warn_of_stops(redis, ((bz_endpoint *)primaries->pdata[index])->place, &server);
        }
    }
    return BIZID_OK;
}

static bizid_status finish_init(bz_redis *redis, bizid_error *error)
{
    BZ_TRY(bz_redis_save_memory(redis, error));
    g_auto(bz_round) all = bz_round_of(BZ_ALL_SHARDS, true);
    BZ_TRY(halt_round(redis, &all, "halted", json_object(), error));
    g_autoptr(GPtrArray) no_series = g_ptr_array_new();
    BZ_TRY(resume_and_confirm(redis, BZ_ALL_SHARDS, true, &(bz_resumption){.catalog = no_series},
                              error));
    return check_servers(redis, true, error);
}

/* Takes over from one that was cut short, and otherwise refuses the store that is there. */
static bizid_status take_over_init(bz_redis *redis, json_t *existing, const uint8_t *secret,
                                   bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(0, true);
    if (secret && memcmp(secret, bz_identity_from_json(existing).secret, BZ_SECRET_SIZE) != 0) {
        return refuse_existing(redis, true, error);
    }
    json_t *ask = json_pack("{sO sb}", "identity", existing, "only_if_unfinished", true);
    BZ_TRY(run_round(redis, "halt", ask, &round, error));
    if (bz_member_flag(round.results[BZ_CATALOG], "exists")) {
        return refuse_existing(redis, true, error);
    }
    keep_identity(redis, existing, true);
    return finish_init(redis, error);
}

bizid_status bz_redis_init(bz_store *store, bool fresh, const uint8_t *secret, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    store->writes = true;
    BZ_TRY(check_servers(redis, false, error));
    json_auto_t *existing = NULL;
    bool has_catalog = false;
    BZ_TRY(find_identity(redis, 0, &existing, &has_catalog, error));
    if (redis->network.address.id &&
        redis->network.address.id != (has_catalog ? bz_identity_from_json(existing).id : 0)) {
        return bz_fail(
            error, BIZID_STOPPED,
            "the URL's id= names a store that is not at %s, and a new one would repeat "
            "its numbers. Check the address; if the store is lost, run \"bizid recover - "
            "< numbers.txt\" with the numbers in your own database",
            store->address);
    }
    if (has_catalog) {
        return take_over_init(redis, existing, secret, error);
    }
    if (existing && !fresh) {
        return refuse_existing(redis, false, error);
    }
    if (known_identity(redis).id != 0 && !fresh) {
        return bz_fail(error, BIZID_STOPPED,
                       "this host remembers a store at %s, which is now missing; a new one would "
                       "repeat its numbers. Run \"bizid recover - < numbers.txt\" with the numbers "
                       "in your own database or, to start again at 1, \"bizid init --fresh\"",
                       store->address);
    }
    bz_identity identity;
    BZ_TRY(invent_identity(&identity, error));
    if (secret) {
        memcpy(identity.secret, secret, sizeof identity.secret);
    }
    /* The first shard decides a race, and the catalog, which hosts look for, comes last. */
    g_auto(bz_round) first = bz_round_of(1, false);
    json_t *claim = json_pack("{so ss sb}", "identity", identity_json(redis, &identity, fresh),
                              "new_as", "halted", "only_if_missing", !existing);
    BZ_TRY(run_round(redis, "halt", claim, &first, error));
    if (bz_member_flag(first.results[0], "exists")) {
        return refuse_existing(redis, true, error);
    }
    keep_identity(redis, json_object_get(first.results[0], "identity"), true);
    return finish_init(redis, error);
}

/* What this host remembers wins over a store that was made in its place. */
static bizid_status choose_identity(bz_redis *redis, bool *invented, bizid_error *error)
{
    bz_identity known = known_identity(redis);
    json_auto_t *identity = NULL;
    bool has_catalog = false;
    uint64_t meant = redis->network.address.id;
    BZ_TRY(find_identity(redis, meant ? meant : known.id, &identity, &has_catalog, error));
    *invented = !identity && known.id == 0;
    if (*invented) {
        BZ_TRY(invent_identity(&known, error));
        known.id = meant ? meant : known.id;
        known.created_ms = g_get_real_time() / 1000;
    }
    identity = identity ? identity : identity_json(redis, &known, *invented);
    keep_identity(redis, identity, !*invented);
    return BIZID_OK;
}

static bizid_status tally_damage(bz_redis *redis, bz_damage *damage, bool *foreign,
                                 bizid_error *error)
{
    bz_shards stopped = 0;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const bz_shard *state = &redis->shards[shard];
        bizid_status status = state->trouble.status;
        const char *kind = status == BIZID_UNINITIALISED ? "missing" : state->stop_kind;
        if (status == BIZID_OK) {
            continue;
        }
        if ((status != BIZID_STOPPED && status != BIZID_UNINITIALISED) ||
            g_str_equal(kind, "other")) {
            return bz_fail(error, status, "%s", state->trouble.message);
        }
        bz_shards bit = shard == BZ_CATALOG ? 0 : UINT64_C(1) << shard;
        bool is_foreign = g_str_equal(kind, "foreign");
        *foreign = *foreign || is_foreign;
        stopped |= bit;
        damage->parts_missing += bit && (is_foreign || g_str_equal(kind, "missing"));
        damage->catalog_stopped = damage->catalog_stopped || shard == BZ_CATALOG;
        damage->rolled_back =
            damage->rolled_back || g_str_equal(kind, "behind") || g_str_equal(kind, "diverged");
        damage->lost_writes = damage->lost_writes ||
                              !bz_stop_may_be_intact(&(bz_stop){kind, .lost = state->lost_writes});
        if (g_str_equal(kind, "retired")) {
            damage->retired = true;
            g_strlcpy(damage->successor, state->successor, sizeof damage->successor);
        }
    }
    /* With nothing stopped, a recovery is the last step of a restore, which no store can see. */
    redis->in_doubt = damage->rolled_back || !stopped ? BZ_ALL_SHARDS : stopped;
    damage->stopped = stopped != 0;
    redis->was_stopped = damage->stopped || damage->catalog_stopped;
    damage->parts_in_doubt = (unsigned)__builtin_popcountll(redis->in_doubt);
    return BIZID_OK;
}

/* A receipt holds only while every shard has it. */
static bizid_status find_earlier_work(bz_redis *redis, bz_damage *damage, bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(BZ_ALL_SHARDS, true);
    BZ_TRY(run_round(redis, "identify", NULL, &round, error));
    const char *receipt = bz_member_text(round.results[BZ_CATALOG], "receipt");
    for (unsigned shard = 0; shard < BZ_SHARDS; shard++) {
        const json_t *result = round.results[shard];
        damage->copy_unfinished = damage->copy_unfinished || bz_member_flag(result, "copying");
        receipt = g_str_equal(receipt, bz_member_text(result, "receipt")) ? receipt : "";
    }
    g_strlcpy(damage->receipt, receipt, sizeof damage->receipt);
    if (bz_member_flag(round.results[BZ_CATALOG], "doubts_all")) {
        redis->in_doubt = BZ_ALL_SHARDS; /* as it was for the recovery that was cut short */
        damage->parts_in_doubt = BZ_PARTS;
    }
    return BIZID_OK;
}

bizid_status bz_redis_assess(bz_store *store, bz_damage *damage, GPtrArray *catalog,
                             uint8_t secret[BZ_SECRET_SIZE], bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    *damage = (bz_damage){0};
    BZ_TRY(bz_redis_check_all(redis, error));
    BZ_TRY(choose_identity(redis, &damage->secret_lost, error));
    BZ_TRY(bz_redis_check_all(redis, error));
    bool foreign = false;
    pthread_mutex_lock(&redis->lock);
    bizid_status status = tally_damage(redis, damage, &foreign, error);
    bz_identity identity = bz_identity_from_json(redis->identity);
    pthread_mutex_unlock(&redis->lock);
    memcpy(secret, identity.secret, BZ_SECRET_SIZE);
    BZ_TRY(status);
    BZ_TRY(find_earlier_work(redis, damage, error));
    return bz_redis_salvage_catalog(redis, foreign, catalog, error);
}

bool bz_redis_is_in_doubt(bz_store *store, const char *counter_name)
{
    return bz_redis_of(store)->in_doubt >> bz_placement(counter_name) & 1;
}

void bz_redis_doubt_all(bz_store *store)
{
    bz_redis_of(store)->in_doubt = BZ_ALL_SHARDS;
}

/* A recovery writes the catalog as it was assessed, which must not undo a later change. */
static bizid_status halt_catalog(bz_redis *redis, bool intact, bizid_error *error)
{
    g_auto(bz_round) round = bz_round_of(0, true);
    json_t *length = redis->catalog_length < 0 ? NULL : json_integer(redis->catalog_length);
    json_t *ask = json_pack("{so* sb sb}", "length", length, "intact", intact, "doubts_all",
                            redis->in_doubt == BZ_ALL_SHARDS);
    BZ_TRY(halt_round(redis, &round, "missing", ask, error));
    return bz_member_flag(round.results[BZ_CATALOG], "conflict")
               ? bz_fail(error, BIZID_CONFLICT, "the series were changed meanwhile; run this again")
               : BIZID_OK;
}

bizid_status bz_redis_halt(bz_store *store, bz_halt_reason reason, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    bz_shards shards = reason == BZ_HALT_TO_COPY ? BZ_ALL_SHARDS : redis->in_doubt;
    store->writes = true;
    if (!redis->identity) {
        bool invented = false;
        BZ_TRY(choose_identity(redis, &invented, error));
    }
    pthread_mutex_lock(&redis->lock);
    bz_redis_take_identity(redis, redis->identity);
    redis->catalog_halted =
        reason != BZ_HALT_TO_COPY || redis->shards[BZ_CATALOG].trouble.status != BIZID_OK;
    pthread_mutex_unlock(&redis->lock);
    BZ_TRY(reason != BZ_HALT_TO_COPY ? halt_catalog(redis, reason == BZ_HALT_INTACT, error)
                                     : BIZID_OK);
    g_auto(bz_round) round = bz_round_of(shards, redis->catalog_halted);
    json_t *ask = json_pack("{sb sb}", "copying", reason == BZ_HALT_TO_COPY, "intact",
                            reason == BZ_HALT_INTACT);
    BZ_TRY(halt_round(redis, &round, "missing", ask, error));
    redis->halted = shards;
    return bz_redis_check_all(redis, error);
}

bizid_status bz_redis_resume(bz_store *store, const bz_resumption *resumption, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    return resume_and_confirm(redis, redis->halted, redis->catalog_halted, resumption, error);
}

bizid_status bz_redis_keep_receipt(bz_store *store, const char *receipt, bizid_error *error)
{
    g_auto(bz_round) all = bz_round_of(BZ_ALL_SHARDS, true);
    return run_round(bz_redis_of(store), "keep_receipt", json_pack("{ss}", "receipt", receipt),
                     &all, error);
}

bizid_status bz_redis_retire(bz_store *store, const char *successor, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    store->writes = true;
    BZ_TRY(bz_redis_check_all(redis, error));
    g_auto(bz_round) round = bz_round_of(BZ_ALL_SHARDS, true);
    BZ_TRY(run_round(redis, "stop", json_pack("{ss ss}", "kind", "retired", "detail", successor),
                     &round, error));
    return confirm_shards(redis, &round, error);
}

bizid_status bz_redis_forget_replica(bz_store *store, const char *replica, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    store->writes = true;
    BZ_TRY(bz_redis_check_all(redis, error));
    g_auto(bz_round) round = bz_round_of(BZ_ALL_SHARDS, true);
    g_autofree char *name = g_utf8_make_valid(replica, -1);
    BZ_TRY(run_round(redis, "forget", json_pack("{ss}", "replica", name), &round, error));
    bool found = false;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        round.shards[shard] = bz_member_flag(round.results[shard], "found");
        found = found || round.shards[shard];
    }
    if (!found) {
        BZ_TRY(bz_shard_await(redis, BZ_CATALOG, &(bz_ticket){0}, bz_store_deadline(&redis->store),
                              error));
        return bz_fail(
            error, BIZID_NOT_FOUND,
            "no replica \"%s\" is in the replica set; \"bizid doctor\" lists those that are",
            replica);
    }
    /* If this is lost, the replica is only waited for again; so nothing need wait for it. */
    return bz_redis_check_all(redis, error);
}

bizid_status bz_redis_address_with_id(bz_store *store, char **address, bizid_error *error)
{
    bz_redis *redis = bz_redis_of(store);
    BZ_TRY(bz_shard_await(redis, BZ_CATALOG, &(bz_ticket){0}, bz_store_deadline(store), error));
    *address = bz_address_with_id(&redis->network.address, known_identity(redis).id);
    return BIZID_OK;
}
