/* Recovery. A store that has issued less than its evidence stands for one restored from a backup.
 */
#include "support/operator.h"
#include "support/temp_dir.h"

#define DAILY "SO{shop:1}{yyMMdd}{seq:5}" /* its margin is 999 */

static bizid_status recover_with(host *self, const char *evidence, bizid_recovery recovery)
{
    recovery.evidence = evidence ? read_line_of : NULL;
    recovery.context = &evidence;
    return bizid_recover(self->store, &recovery, new_report(), &self->error);
}

static bizid_status recover(host *self, const char *evidence, uint64_t skip)
{
    return recover_with(self, evidence, (bizid_recovery){.skip = skip});
}

static int64_t next_serial(host *self, const char *series, const bizid_request *request)
{
    HOST_MUST(self, bizid_next(series_named(self, series), request, &self->number, &self->error));
    return self->number.serial;
}

static void bad_requests_and_dry_runs_change_nothing(void **state)
{
    host *self = *state;
    host_define(self, "order", DAILY, NULL);
    next_of(self, "order", HOST_SHOP("A"));
    HOST_REFUSES(self, recover(self, NULL, 0), BIZID_INVALID, "--skip");
    HOST_REFUSES(self, recover(self, "order_no\n", 0), BIZID_INVALID, "holds no number");
    HOST_REFUSES(self, recover(self, "SOA24010105000\nPO17", 5), BIZID_INVALID, "line 2: \"PO17\"");
    HOST_REFUSES(self, recover_with(self, NULL, (bizid_recovery){.skip = 1, .definitions = "[a"}),
                 BIZID_INVALID, "the definitions: line 1");
    HOST_MUST(self, recover_with(self, "SOA24010105000", (bizid_recovery){.dry_run = true}));
    assert_string_equal(last_report(),
                        "{\"dry_run\":true,\"shards\":64,\"recreated\":0,\"numbers\":1,"
                        "\"counter_count\":1,\"counters\":[{\"series\":\"order\","
                        "\"counter\":\"SOA240101#####\",\"from\":\"2\",\"to\":\"6000\"}]}");
    assert_int_equal(next_serial(self, "order", HOST_SHOP("A")), 2);
}

static void evidence_raises_found_lost_and_unseen_counters(void **state)
{
    host *self = *state;
    host_define(self, "order", DAILY, NULL);
    host_define(self, "old", "OLD{seq:3}", NULL);
    HOST_MUST(self, bizid_series_remove(self->store, "old", &self->error));
    draw_from(self, "order", HOST_SHOP("A"), 10);
    draw_from(self, "order", HOST_SHOP("D"), 7000);
    HOST_MUST(self, recover(self,
                            "order_no\r\nSOA24010105000\r\nsob24010108000\r\nSOE24010199500\r\n"
                            "SOD24010100003\r\nOLD500\r\n",
                            0));
    assert_int_equal(next_serial(self, "order", HOST_SHOP("A")), 6000);
    assert_int_equal(next_serial(self, "order", HOST_SHOP("B")), 9000);
    assert_in_range(next_serial(self, "order", HOST_SHOP("C")), 1000, 3000);
    assert_in_range(next_serial(self, "order", HOST_SHOP("D")), 8000, 10000);
    assert_string_equal(next_of(self, "order", HOST_SHOP("E")), "exhausted");
    host_define(self, "old", "OLD{seq:3}", NULL);
    assert_string_equal(next_of(self, "old", NULL), "OLD510");

    bizid_request later = {BIZID_PAIRS({"shop", "A"}), "2024-01-02", NULL};
    assert_true(next_serial(self, "order", &later) >= 1000);
    later.date = "2024-01-03";
    assert_int_equal(next_serial(self, "order", &later), 1);
}

static void a_skip_alone_goes_past_the_ceiling(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:4}", NULL);
    host_define(self, "wide", "W{seq}", NULL);
    draw_from(self, "n", NULL, 10);
    HOST_MUST(self, recover(self, NULL, 500));
    assert_in_range(next_serial(self, "n", NULL), 511, 511 + 99);
    assert_int_equal(next_serial(self, "wide", NULL), 501);
    HOST_MUST(self, recover(self, "", UINT64_MAX));
    assert_string_equal(next_of(self, "wide", NULL), "exhausted");
    assert_string_equal(next_of(self, "n", NULL), "exhausted");
    HOST_MUST(self, bizid_series_set(self->store, "n", "N{seq:5}", NULL, &self->error));
    assert_string_equal(next_of(self, "n", NULL), "N10000");
}

static void blocks_get_a_wider_margin_and_are_dropped(void **state)
{
    host *self = *state;
    host_define(self, "b", "B{seq:9}", BIZID_PAIRS({"mode", "block"}, {"block", "100"}));
    host_define(self, "was", "W{seq:9}", BIZID_PAIRS({"mode", "block"}));
    HOST_MUST(self, bizid_series_set(self->store, "was", NULL, BIZID_PAIRS({"mode", "ordered"}),
                                     &self->error));
    assert_int_equal(next_serial(self, "b", NULL), 1);
    HOST_MUST(self, recover(self, "B000002000\nW000050000", 0));
    assert_int_equal(next_serial(self, "b", NULL), 2001 + 10000);
    assert_int_equal(next_serial(self, "was", NULL), 50001 + 4 * 50000);
}

static void evidence_without_its_tenant_raises_them_all(void **state)
{
    host *self = *state;
    host_define(self, "t", "T{yy}-{seq:4}", BIZID_PAIRS({"per", "shop"}));
    host_define(self, "s", "S{seq:6:scramble}", BIZID_PAIRS({"per", "shop"}));
    next_of(self, "t", HOST_SHOP("A"));
    HOST_REFUSES(self, recover(self, "S123456", 0), BIZID_INVALID, "shop=VALUE");
    HOST_REFUSES(self, recover(self, "T24-0700 shoop=7", 0), BIZID_INVALID, "line 1");
    HOST_MUST(self, recover(self, "T24-0700\nT24-3000 shop=C", 0));
    assert_string_equal(next_of(self, "t", HOST_SHOP("A")), "T24-0800");
    assert_string_equal(next_of(self, "t", HOST_SHOP("B")), "T24-0800");
    assert_string_equal(next_of(self, "t", HOST_SHOP("C")), "T24-3100");
}

static int64_t counter_value(host *self, const char *key)
{
    int64_t value = 0;
    HOST_MUST(self, bizid_counter_raise(self->store, key, 0, true, &(bool){0}, &self->error));
    HOST_MUST(self, bizid_counter_get(self->store, key, &value, &(int64_t){0}, &self->error));
    return value;
}

static void incr_keys_are_recovered(void **state)
{
    host *self = *state;
    host_define(self, "order", DAILY, NULL); /* so that there is a store */
    HOST_MUST(self, recover(self, NULL, 5));
    assert_int_equal(counter_value(self, "found"), 0);
    HOST_MUST(self, recover(self, "seed:20240101=7000", 5));
    assert_int_equal(counter_value(self, "seed:20240101"), 8005);
    assert_in_range(counter_value(self, "found"), 1005, 2005);
    assert_int_equal(counter_value(self, "unseen"), 1005);
}

static void snowflake_ids_go_on_above_any_lease(void **state)
{
    host *self = *state;
    host_define(self, "id", NULL, BIZID_PAIRS({"snowflake", "true"}, {"epoch", "2020-01-01"}));
    g_autofree char *before = g_strdup(next_of(self, "id", NULL));
    int64_t last = self->number.serial;
    HOST_MUST(self, recover(self, before, UINT64_C(1) << 40));
    self->place->now_ms += 600000;
    assert_in_range(next_serial(self, "id", NULL) >> 22, (last >> 22) + 1, (last >> 22) + 1200000);
}

static void series_defined_since_the_backup_come_from_an_export(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:4}", NULL);
    const char *export = "[n]\ntemplate=N{seq:5}\n[m]\ntemplate=M{seq:4}";
    HOST_MUST(self, recover_with(self, "N20000\nM0100", (bizid_recovery){.definitions = export}));
    assert_string_equal(next_of(self, "n", NULL), "N21000");
    assert_string_equal(next_of(self, "m", NULL), "M0200");
}

/* ---- What only Redis can lose ---- */

static void flush(host *self)
{
    g_free(redis_server_command(self->place->redis, "FLUSHALL"));
}

static void a_flushed_store_needs_evidence(void **state)
{
    host *self = *state;
    host_define(self, "order", DAILY, NULL);
    host_define(self, "inv", "I{seq:2}", BIZID_PAIRS({"mode", "gapless"}));
    host_define(self, "code", "C{seq:6:scramble}", NULL);
    draw_from(self, "order", HOST_SHOP("A"), 30);
    draw_from(self, "inv", WITH_KEY("a"), 2);
    g_autofree char *evidence =
        g_strconcat("SOA24010100030\nI02\n", next_of(self, "code", NULL), NULL);
    flush(self);
    assert_string_equal(next_of(self, "order", HOST_SHOP("A")), "stopped");
    HOST_MUST(self, bizid_status_report(self->store, NULL, 0, new_report(), &self->error));
    assert_string_equal(reported("store.state"), "stopped");
    HOST_REFUSES(self, recover(self, NULL, 1000), BIZID_INVALID, "missing");

    HOST_MUST(self, recover(self, evidence, 0));
    assert_string_equal(reported("recreated"), "64");
    assert_int_equal(next_serial(self, "order", HOST_SHOP("A")), 1030);
    assert_int_equal(next_serial(self, "code", NULL), 1002);
    assert_int_equal(next_serial(self, "inv", WITH_KEY("b")), 4);
    HOST_MUST(self,
              bizid_audit(series_named(self, "inv"), NULL, NULL, NULL, new_report(), &self->error));
    assert_string_equal(reported("lost"), "3");
}

static void a_host_with_no_memory_needs_an_export(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:3}", NULL);
    host_define(self, "code", "C{yyMMdd}{seq:6:scramble}", NULL);
    HOST_MUST(self, bizid_series_set(self->store, "n", "N{seq:4}", NULL, &self->error));
    g_autofree char *evidence = g_strconcat("N500\n", next_of(self, "code", NULL), NULL);
    g_autofree char *export = NULL;
    HOST_MUST(self, bizid_series_export(self->store, &export, &self->error));
    flush(self);

    char *state_dir = temp_dir_new();
    self->place->options.state_dir = state_dir;
    host *stranger = host_open(self->place);
    HOST_REFUSES(stranger, recover(stranger, evidence, 0), BIZID_INVALID, "--definitions");
    HOST_MUST(stranger, recover_with(stranger, evidence, (bizid_recovery){.definitions = export}));
    assert_string_equal(next_of(stranger, "n", NULL), "N0600");
    assert_string_equal(next_of(stranger, "code", NULL), "exhausted");
    assert_int_equal(next_serial(stranger, "code", ON_DATE("2024-01-02")), 1);
    host_close(stranger);
    temp_dir_free(state_dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(bad_requests_and_dry_runs_change_nothing),
        HOST_TEST(evidence_raises_found_lost_and_unseen_counters),
        HOST_TEST(a_skip_alone_goes_past_the_ceiling),
        HOST_TEST(blocks_get_a_wider_margin_and_are_dropped),
        HOST_TEST(evidence_without_its_tenant_raises_them_all),
        HOST_TEST(incr_keys_are_recovered),
        HOST_TEST(snowflake_ids_go_on_above_any_lease),
        HOST_TEST(series_defined_since_the_backup_come_from_an_export),
    };
    const struct CMUnitTest losses[] = {
        HOST_TEST(a_flushed_store_needs_evidence),
        HOST_TEST(a_host_with_no_memory_needs_an_export),
    };
    return RUN_ON_BOTH_STORES(tests) || HOST_RUN(SITE_REDIS_DURABLE, losses);
}
