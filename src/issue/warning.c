#include "issue/warning.h"

#include "catalog/counter.h"
#include "format/parse/counter_name.h"

#include <inttypes.h>

enum { REMEMBERED_MAX = 65536 };

static bool is_news(bizid_store *store, const bz_binding *binding)
{
    uint64_t id = binding->hash ^ binding->end; /* a widened counter may fill again */
    bz_fork_lock_take(&store->lock);
    bool news = !g_hash_table_contains(store->warned, &id);
    if (news) {
        if (g_hash_table_size(store->warned) >= REMEMBERED_MAX) {
            g_hash_table_remove_all(store->warned);
        }
        g_hash_table_add(store->warned, g_memdup2(&id, sizeof id));
    }
    bz_fork_lock_release(&store->lock);
    return news;
}

void bz_warn_if_nearly_full(const bz_runtime *runtime, const bz_bound_request *bound,
                            const bz_reservation *reserved)
{
    const bz_definition *definition = bound->definition;
    unsigned percent = definition->settings.warn_at;
    uint64_t capacity = bz_serials_left(definition, &bound->binding, 0);
    uint64_t threshold = capacity / 100 * percent + (capacity % 100 * percent + 99) / 100;
    uint64_t used_before = reserved->first - definition->settings.start;
    uint64_t used = used_before + reserved->granted;
    if (percent == 0 || used < threshold) {
        return;
    }
    /* One-shot processes remember nothing, so only the one that crosses the threshold speaks.
     * Others also notice a counter that an adoption or a skip carried past it. */
    bizid_store *store = runtime->store;
    if (store->options.one_shot ? used_before >= threshold : !is_news(store, &bound->binding)) {
        return;
    }
    g_autofree char *label = bz_counter_label(definition->template, bound->binding.name);
    g_autofree char *advice = bz_room_advice(definition, &bound->binding);
    bz_store_log(runtime->backend, BIZID_LOG_WARNING,
                 "%s: counter %s has used %u%% of its %" PRIu64 " numbers, and has %" PRIu64
                 " left; %s",
                 definition->name, label, percent, capacity, capacity - used, advice);
}
