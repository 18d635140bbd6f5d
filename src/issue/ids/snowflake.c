/* The issuer of Snowflake series: it finds each one's worker, and prints its ticks as ids. */
#include "base/error.h"
#include "issue/ids/snowflake_worker.h"
#include "issue/issuer.h"

#include <inttypes.h>

/* Only ever added to, so that it can be read without a lock. */
typedef _Atomic(bz_worker *) worker_list;

static inline bool count_together(const bz_settings *a, const bz_settings *b)
{
    const char *space = a->printing.namespace_name;
    const char *other_space = b->printing.namespace_name;
    return a == b ||
           (a->epoch_ms == b->epoch_ms && memcmp(&a->bits, &b->bits, sizeof a->bits) == 0 &&
            g_ascii_strcasecmp(space ? space : "", other_space ? other_space : "") == 0);
}

static inline bz_worker *worker_of(bz_runtime *runtime, const bz_definition *definition)
{
    worker_list *list = runtime->issuers[BZ_SNOWFLAKE];
    for (bz_worker *newest = *list;;) {
        for (bz_worker *worker = newest; worker; worker = worker->older) {
            if (count_together(worker->search.settings, &definition->settings)) {
                return worker;
            }
        }
        bz_worker *added = bz_worker_new(runtime, definition);
        added->older = newest;
        if (atomic_compare_exchange_strong(list, &newest, added)) {
            return added;
        }
        g_free(added);
    }
}

static bool take_id(bz_runtime *runtime, const bz_definition *definition,
                    const bizid_request *request, bizid_number *number)
{
    uint64_t id = 0;
    if (!bz_request_is_empty(request) || !bz_worker_take(worker_of(runtime, definition), &id)) {
        return false;
    }
    bz_print_integer(id, number);
    return true;
}

static bool next_id(bz_id_run *ids, bizid_number *number)
{
    if (ids->snowflake.tick == ids->snowflake.end) {
        return false;
    }
    unsigned bits = (unsigned)ids->snowflake.bits;
    bz_print_integer(
        bz_id_of_tick(ids->snowflake.tick++, ids->snowflake.slot, bits >> 8, bits & 0xff), number);
    return true;
}

/* A thread that can wait gets no id long before its time. Sleeping until half the lead is left
 * makes for few sleeps, and wastes no tick if one runs late. */
static bool next_id_in_time(bz_id_run *ids, bizid_number *number)
{
    uint64_t tick = ids->snowflake.tick;
    uint64_t first = ids->snowflake.end - ids->count;
    unsigned bits = ids->snowflake.bits & 0xff;
    if (tick == first || tick >> bits != (tick - 1) >> bits) {
        int64_t due = ids->first_due_at + (int64_t)((tick >> bits) - (first >> bits)) * 1000;
        int64_t lead_us = due - g_get_monotonic_time();
        if (lead_us > BZ_LEAD_MS * INT64_C(1000)) {
            g_usleep((gulong)(lead_us - BZ_LEAD_MS * 1000 / 2));
        }
    }
    return next_id(ids, number);
}

static bizid_status start_call(bz_call *call, const bizid_request *request, bizid_error *error)
{
    const bz_definition *definition = call->definition;
    uint64_t most = (uint64_t)BZ_LONGEST_BATCH_MS << definition->settings.bits.sequence;
    if (call->count > most) {
        return bz_fail(error, BIZID_INVALID,
                       "%s: a batch holds at most %" PRIu64
                       " ids, which is a minute's worth of its "
                       "layout; ask for several",
                       definition->name, most);
    }
    bz_id_call *waiter = NULL;
    BZ_TRY(bz_id_call_new(call, request, &waiter, error));
    call->batch->next_id = bz_call_is_awaited(call) ? next_id_in_time : next_id;
    bz_worker_serve(worker_of(call->runtime, definition), waiter);
    return BIZID_OK;
}

static bizid_status peek_id(bz_runtime *runtime, const bz_definition *definition,
                            const bizid_request *request, bizid_number *number, bizid_error *error)
{
    uint64_t id = 0;
    BZ_TRY(bz_id_check(definition, request, error));
    BZ_TRY(bz_worker_peek(worker_of(runtime, definition), definition->name, &id, error));
    bz_print_integer(id, number);
    return BIZID_OK;
}

static bizid_status prepare_ids(bz_runtime *runtime, const bz_definition *definition,
                                const bizid_request *request, bizid_error *error)
{
    bizid_number likely;
    BZ_TRY(peek_id(runtime, definition, request, &likely, error));
    bz_worker_renew(worker_of(runtime, definition), true);
    return BIZID_OK;
}

static void *open_list(G_GNUC_UNUSED bz_runtime *runtime)
{
    return g_new0(worker_list, 1);
}

static void close_list(void *list)
{
    for (bz_worker *worker = *(worker_list *)list, *older = NULL; worker; worker = older) {
        older = worker->older;
        g_free(worker);
    }
    g_free(list);
}

static void revoke_leases(void *list)
{
    for (bz_worker *worker = *(worker_list *)list; worker; worker = worker->older) {
        bz_worker_revoke(worker);
    }
}

static void maintain(void *list)
{
    for (bz_worker *worker = *(worker_list *)list; worker; worker = worker->older) {
        bz_worker_renew(worker, false);
    }
}

const bz_issuer bz_snowflake_issuer = {.start = start_call,
                                       .peek = peek_id,
                                       .take = take_id,
                                       .prepare = prepare_ids,
                                       .open = open_list,
                                       .close = close_list,
                                       .revoke = revoke_leases,
                                       .maintain = maintain};
