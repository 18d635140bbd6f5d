#include "store/redis/operation.h"

#include "base/error.h"
#include "store/redis/net/reply.h"

#include <stdlib.h>
#include <string.h>

void bz_round_clear(bz_round *round)
{
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        json_decref(g_steal_pointer(&round->results[shard]));
    }
}

bz_round bz_round_of(bz_shards shards, bool catalog)
{
    bz_round round = {.shards[BZ_CATALOG] = catalog};
    for (unsigned shard = 0; shard < BZ_SHARDS; shard++) {
        round.shards[shard] = shards >> shard & 1;
    }
    return round;
}

static void prepare(bz_redis *redis, const bz_operation *operation, const char *ask, unsigned shard,
                    bz_round *round, bz_script_call *call)
{
    const bz_seen *seen = &redis->memory.shards[shard];
    round->asked_as[shard] = *seen;
    g_autofree char *host = g_strdup_printf(
        "{\"host\":\"%s\",\"machine\":\"%s\",\"visited\":%" G_GUINT64_FORMAT
        ",\"id\":\"" BZ_REPL_ID_FORMAT "\",\"version\":\"%s\""
        ",\"repl_id\":\"" BZ_REPL_ID_FORMAT "\",\"confirmed_repl_id\":\"" BZ_REPL_ID_FORMAT
        "\",\"recovered\":%" G_GUINT64_FORMAT ",\"count\":%" G_GUINT64_FORMAT
        ",\"confirmed_count\":%" G_GUINT64_FORMAT ",\"asked_count\":%" G_GUINT64_FORMAT "}",
        redis->host, redis->machine, seen->visited, redis->memory.identity.id,
        redis->shards[shard].version, seen->repl_id, seen->confirmed_repl_id, seen->recovered,
        seen->count, seen->confirmed_count, round->counts ? round->counts[shard] : 0);
    bz_script_call_reset(call, shard);
    bz_script_call_add_key(call, redis->shards[shard].key, "");
    if (operation->also) {
        bz_script_call_add_key(call, redis->shards[shard].key, operation->also);
    }
    bz_script_call_add(call, operation->name, strlen(operation->name));
    bz_script_call_add(call, ask, strlen(ask));
    bz_script_call_add(call, host, strlen(host));
}

static void take_result(bz_redis *redis, bz_script_call *call, bz_round *round)
{
    json_t *result = json_loads(bz_reply_text(call->reply), 0, NULL);
    if (!result) {
        bz_error_set(&call->error, BIZID_FAILED, "Redis at %s gave a reply that makes no sense",
                     call->endpoint->place);
        return;
    }
    round->results[call->shard] = result;
    const bz_seen *asked_as = &round->asked_as[call->shard];
    if (bz_member_flag(result, "current")) {
        pthread_mutex_lock(&redis->lock);
        bz_shard_note_counts(redis, call->shard, asked_as,
                             (uint64_t)bz_member_number(result, "count"),
                             (uint64_t)bz_member_number(result, "confirmed"));
        pthread_mutex_unlock(&redis->lock);
    }
}

bizid_status bz_operate_round(bz_redis *redis, bz_operation operation, bz_round *round,
                              int64_t deadline, bizid_error *error)
{
    json_auto_t *arguments = operation.ask ? operation.ask : json_object();
    g_autofree char *ask = json_dumps(arguments, JSON_COMPACT);
    bz_round_clear(round);
    size_t count = 0;
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        count += round->shards[shard];
    }
    g_autofree bz_script_call *calls = g_new0(bz_script_call, count);
    pthread_mutex_lock(&redis->lock);
    for (unsigned shard = 0, index = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (round->shards[shard]) {
            prepare(redis, &operation, ask, shard, round, &calls[index++]);
        }
    }
    pthread_mutex_unlock(&redis->lock);

    bz_script_run(redis, BZ_OPERATE_SCRIPT, calls, count, deadline);
    bizid_status status = BIZID_OK;
    for (bz_script_call *call = calls; call < calls + count; call++) {
        if (call->reply) {
            take_result(redis, call, round);
        }
        if (status == BIZID_OK && call->error.status != BIZID_OK) {
            status = bz_fail(error, call->error.status, "%s", call->error.message);
        }
        bz_script_call_clear(call);
    }
    return status;
}

static bz_ticket ticket_for(bz_redis *redis, const bz_round *round, unsigned shard,
                            bz_urgency urgency)
{
    const json_t *result = round->results[shard];
    uint64_t dirty = (uint64_t)bz_member_number(result, "dirty");
    pthread_mutex_lock(&redis->lock);
    bz_ticket ticket =
        bz_shard_want_confirming(redis, shard, &round->asked_as[shard], dirty, urgency);
    pthread_mutex_unlock(&redis->lock);
    return ticket;
}

bizid_status bz_operate(bz_redis *redis, bz_operation operation, unsigned shard, json_t **result,
                        bz_ticket *ticket, bizid_error *error)
{
    json_auto_t *ask = operation.ask;
    int64_t deadline = bz_store_deadline(&redis->store);
    g_auto(bz_round) round = {0};
    round.shards[shard] = true;
    bz_ticket turn = {0};
    do {
        if (!operation.when_stopped || turn.count != 0) {
            BZ_TRY(bz_shard_await(redis, shard, &turn, deadline, error));
        }
        operation.ask = json_incref(ask);
        BZ_TRY(bz_operate_round(redis, operation, &round, deadline, error));
        if (operation.when_stopped && bz_member_flag(round.results[shard], "missing")) {
            *result = NULL;
            return BIZID_OK;
        }
        if (!bz_member_flag(round.results[shard], "check")) {
            if (ticket) {
                *ticket = ticket_for(redis, &round, shard, BZ_UNHURRIED);
            }
            *result = g_steal_pointer(&round.results[shard]);
            return BIZID_OK;
        }
        pthread_mutex_lock(&redis->lock);
        turn = bz_shard_want_checking(redis, shard);
        pthread_mutex_unlock(&redis->lock);
    } while (g_get_monotonic_time() < deadline);
    return bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s keeps changing", redis->store.address);
}

bizid_status bz_confirm(bz_redis *redis, const bz_ticket *tickets, unsigned first_shard,
                        unsigned count, bizid_error *error)
{
    bool waiting[BZ_REDIS_SHARDS] = {0};
    pthread_mutex_lock(&redis->lock);
    for (unsigned index = 0, shard = first_shard; index < count; index++, shard++) {
        const bz_seen *seen = &redis->memory.shards[shard];
        waiting[index] =
            tickets[index].count != 0 && !bz_shard_is_confirmed(redis, shard, &tickets[index]);
        if (waiting[index]) {
            bz_shard_want_confirming(redis, shard, seen, MIN(tickets[index].count, seen->count),
                                     BZ_NOW);
        }
    }
    pthread_mutex_unlock(&redis->lock);

    int64_t deadline = bz_store_deadline(&redis->store);
    for (unsigned index = 0; index < count; index++) {
        bz_ticket ticket = tickets[index];
        BZ_TRY(waiting[index] ? bz_shard_await(redis, first_shard + index, &ticket, deadline, error)
                              : BIZID_OK);
        if (ticket.count != tickets[index].count) {
            return bz_fail(error, BIZID_UNAVAILABLE,
                           "Redis at %s restarted or failed over before it confirmed the change; "
                           "try again",
                           redis->store.address);
        }
    }
    return BIZID_OK;
}

bizid_status bz_confirm_round(bz_redis *redis, const bz_round *round, bz_urgency urgency,
                              bizid_error *error)
{
    bz_ticket tickets[BZ_REDIS_SHARDS] = {0};
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        const json_t *result = round->results[shard];
        if (bz_member_number(result, "dirty") > bz_member_number(result, "confirmed")) {
            tickets[shard] =
                ticket_for(redis, round, shard, urgency == BZ_SOON ? BZ_SOON : BZ_UNHURRIED);
        }
    }
    return urgency == BZ_NOW ? bz_confirm(redis, tickets, 0, BZ_REDIS_SHARDS, error) : BIZID_OK;
}
