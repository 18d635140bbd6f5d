/* Moving a whole store, from each kind to the other. */
#include "admin/records.h"
#include "client/handle.h"
#include "support/operator.h"

static host *open_other_kind(const host *source)
{
    return other_host(source->place->redis ? SITE_FILE : SITE_REDIS_DURABLE);
}

static bizid_status copy(host *source, host *target)
{
    return bizid_copy(source->store, target->store, new_report(), &source->error);
}

static void everything_moves_and_the_source_retires(void **state)
{
    host *source = *state;
    host_define(source, "order", "SO{shop:1}{yyMMdd}{seq:5}", NULL);
    host_define(source, "inv", "INV{seq:4}", BIZID_PAIRS({"mode", "gapless"}));
    host_define(source, "code", "C{seq:8:scramble}", NULL);
    draw_from(source, "order", HOST_SHOP("A"), 7);
    draw_from(source, "inv", WITH_KEY("a"), 3);
    g_autofree char *code = g_strdup(next_of(source, "code", WITH_KEY("k")));
    HOST_MUST(source, bizid_void(source->store, "INV0002", "torn", &source->error));
    HOST_MUST(source,
              bizid_counter_raise(source->store, "hits", 41, false, &(bool){0}, &source->error));

    host *target = open_other_kind(source);
    HOST_MUST(source, copy(source, target));
    assert_string_equal(last_report(), "{\"series\":3,\"counters\":4,\"entries\":3}");
    assert_string_equal(next_of(source, "order", HOST_SHOP("A")), "stopped");
    assert_string_equal(next_of(target, "order", HOST_SHOP("A")), "SOA24010100008");
    assert_string_equal(next_of(target, "order", HOST_SHOP("B")), "SOB24010100001");
    assert_string_equal(next_of(target, "code", WITH_KEY("k")), code);
    assert_string_equal(next_of(target, "inv", WITH_KEY("b")), "INV0004");
    HOST_MUST(target, bizid_audit(series_named(target, "inv"), NULL, NULL, NULL, new_report(),
                                  &target->error));
    assert_string_equal(reported("counters.0"),
                        "{\"counter\":\"INV####\",\"first\":\"INV0001\",\"last\":\"INV0004\","
                        "\"issued\":3,\"void\":1,\"lost\":0}");
    int64_t hits = 0;
    HOST_MUST(target,
              bizid_counter_get(target->store, "hits", &hits, &(int64_t){0}, &target->error));
    assert_int_equal(hits, 41);

    HOST_MUST(source, bizid_status_report(source->store, NULL, 1, new_report(), &source->error));
    assert_string_equal(reported("store.state"), "stopped");
    HOST_REFUSES(source,
                 bizid_recover(source->store, &(bizid_recovery){.skip = 9}, NULL, &source->error),
                 BIZID_STOPPED, target->place->address);
    HOST_REFUSES(source, copy(source, target), BIZID_CONFLICT, "retired");
    host *third = other_host(SITE_FILE);
    HOST_REFUSES(source, copy(source, third), BIZID_CONFLICT, "retired");
    other_host_free(third);
    other_host_free(target);
}

static void floors_move_too(void **state)
{
    host *source = *state;
    host_define(source, "t", "T{seq:4}", BIZID_PAIRS({"per", "shop"}));
    HOST_MUST(source,
              bizid_recover(source->store, &(bizid_recovery){.skip = 500}, NULL, &source->error));
    host_define(source, "d", "D{yyMMdd}{seq:4}", NULL);
    HOST_MUST(source,
              bizid_recover(source->store, &(bizid_recovery){.skip = 300}, NULL, &source->error));
    host_set_time(source, "2024-01-03T12:00:00Z");
    HOST_MUST(source,
              bizid_recover(source->store, &(bizid_recovery){.skip = 7}, NULL, &source->error));
    host *target = open_other_kind(source);
    HOST_MUST(source, copy(source, target));
    assert_string_equal(next_of(target, "t", HOST_SHOP("A")), "T0808");
    assert_in_range(strtol(next_of(target, "d", ON_DATE("2024-01-02")) + 7, NULL, 10), 308, 499);
    assert_string_equal(next_of(target, "d", ON_DATE("2024-01-04")), "D2401040008");
    other_host_free(target);
}

static void an_unfit_target_leaves_the_source_issuing(void **state)
{
    host *source = *state;
    host *used = other_host(SITE_FILE);
    host *initialised = other_host(SITE_FILE);
    HOST_MUST(initialised, bizid_init(initialised->store, false, &initialised->error));
    HOST_REFUSES(source, copy(source, initialised), BIZID_INVALID, "nothing to copy");
    next_of(used, "U{seq}", NULL);
    host_define(source, "inv", "INV{seq:4}", BIZID_PAIRS({"mode", "gapless"}));
    HOST_REFUSES(source, copy(source, used), BIZID_CONFLICT, "has been used");
    HOST_REFUSES(source, copy(source, source), BIZID_CONFLICT, "has been used");
    host *stock = other_host(SITE_REDIS_STOCK);
    HOST_REFUSES(source, copy(source, stock), BIZID_INVALID, "gapless");
    other_host_free(stock);
    host_define(source, "code", "C{seq:8:scramble}", NULL);
    HOST_REFUSES(source, copy(source, initialised), BIZID_CONFLICT, "secret");
    assert_string_equal(next_of(source, "inv", WITH_KEY("a")), "INV0001");
    assert_string_equal(next_of(used, "U{seq}", NULL), "U2");

    HOST_MUST(used, copy(used, initialised));
    assert_string_equal(next_of(initialised, "U{seq}", NULL), "U3");
    other_host_free(used);
    other_host_free(initialised);
}

static const bz_store_ops *real_operations;

static bizid_status update_then_fail(bz_store *store, bz_counter_rule *rule,
                                     const bz_counter *given, size_t count, bool *existed,
                                     bizid_error *error)
{
    real_operations->update_counters(store, rule, given, count / 2, existed, error);
    *error = (bizid_error){BIZID_FAILED, "the disk is full"};
    return BIZID_FAILED;
}

static guint catalog_length(host *self)
{
    bz_runtime *runtime = NULL;
    g_auto(bz_assessment) assessment = {0};
    HOST_MUST(self, bz_runtime_get(self->store, &runtime, &self->error));
    HOST_MUST(self, bz_assess(runtime, &assessment, &self->error));
    return assessment.entries->len;
}

static void an_interrupted_copy_is_run_again(void **state)
{
    host *source = *state;
    host_define(source, "t", "{shop:1}{seq:4}", NULL);
    draw_from(source, "t", HOST_SHOP("A"), 5);
    draw_from(source, "t", HOST_SHOP("B"), 6);
    host *target = open_other_kind(source);
    bz_runtime *runtime = NULL;
    HOST_MUST(target, bz_runtime_get(target->store, &runtime, &target->error));
    real_operations = runtime->backend->ops;
    static bz_store_ops failing;
    failing = *real_operations;
    failing.update_counters = update_then_fail;
    runtime->backend->ops = &failing;
    HOST_REFUSES(source, copy(source, target), BIZID_FAILED, "run again: the disk is full");

    host *again = host_open(target->place);
    assert_string_equal(next_of(source, "t", HOST_SHOP("A")), "stopped");
    assert_string_equal(next_of(again, "t", HOST_SHOP("A")), "stopped");
    assert_string_equal(next_of(again, "NEW{seq:4}", NULL), "stopped");
    const bizid_recovery by_skipping = {.skip = 1};
    HOST_REFUSES(again, bizid_recover(again->store, &by_skipping, new_report(), &again->error),
                 BIZID_INVALID, "a copy into this store was cut short");
    assert_int_equal(catalog_length(again), catalog_length(source));
    HOST_MUST(source, copy(source, again));
    assert_string_equal(next_of(again, "t", HOST_SHOP("A")), "A0006");
    assert_string_equal(next_of(again, "t", HOST_SHOP("B")), "B0007");
    HOST_MUST(again, bizid_recover(again->store, &by_skipping, new_report(), &again->error));
    host_close(again);
    other_host_free(target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(everything_moves_and_the_source_retires),
        HOST_TEST(floors_move_too),
        HOST_TEST(an_unfit_target_leaves_the_source_issuing),
        HOST_TEST(an_interrupted_copy_is_run_again),
    };
    return RUN_ON_BOTH_STORES(tests);
}
