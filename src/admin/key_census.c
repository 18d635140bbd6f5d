#include "admin/key_census.h"

#include "base/json.h"
#include "issue/incr_key.h"

static void clear_counter(void *counter)
{
    g_free((char *)((bz_counter *)counter)->name);
}

static int compare_counters(const void *left, const void *right)
{
    const bz_counter *a = left;
    const bz_counter *b = right;
    return a->used_on_day != b->used_on_day ? b->used_on_day - a->used_on_day
                                            : strcmp(a->name, b->name);
}

static void keep_the_first(bz_key_census *census)
{
    g_array_sort(census->counters, compare_counters);
    if (census->limit && census->counters->len > census->limit) {
        g_array_set_size(census->counters, (guint)census->limit);
    }
}

void bz_key_census_add(bz_key_census *census, const bz_counter *counter)
{
    char key[BZ_COUNTER_NAME_MAX + 1];
    if (!bz_incr_key_of(counter->name, key) ||
        bz_routes_match(census->routes, key) < census->routes->count) {
        return;
    }
    if (!census->counters) {
        census->counters = g_array_new(false, false, sizeof(bz_counter));
        g_array_set_clear_func(census->counters, clear_counter);
    }
    bz_counter kept = {.name = g_strdup(counter->name),
                       .next = counter->next,
                       .used_on_day = counter->used_on_day};
    g_array_append_val(census->counters, kept);
    census->count++;
    if (census->limit && census->counters->len / 2 > census->limit) {
        keep_the_first(census);
    }
}

json_t *bz_key_census_report(bz_key_census *census)
{
    json_t *keys = json_array();
    if (census->counters) {
        keep_the_first(census);
    }
    for (guint i = 0; census->counters && i < census->counters->len; i++) {
        const bz_counter *counter = &g_array_index(census->counters, bz_counter, i);
        json_array_append_new(keys,
                              json_pack("{ss so}", "key", counter->name + 1, "value",
                                        bz_json_serial((uint64_t)bz_incr_key_value(counter))));
    }
    bizid_error reason;
    bool stopped = census->routes->stopped;
    (void)bz_fail_incr_stopped(&reason);
    return json_pack("{ss ss? sI so}", "state", stopped ? "stopped" : "ok", "message",
                     stopped ? reason.message : NULL, "key_count", census->count, "keys", keys);
}

void bz_key_census_clear(bz_key_census *census)
{
    g_clear_pointer(&census->counters, g_array_unref);
}
