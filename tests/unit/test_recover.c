/* Recovery. A store that has issued less than its evidence stands for one restored from a backup.
 */
#include "admin/input/incr_values.h"
#include "admin/records.h"
#include "catalog/counter.h"
#include "catalog/series.h"
#include "issue/incr_key.h"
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

static bizid_status recover_by(host *self, const char *evidence, uint64_t skip,
                               const bizid_pair *options)
{
    bizid_recovery recovery = {evidence ? read_line_of : NULL, &evidence, .skip = skip};
    return bizid_recover_with(self->store, &recovery, options, new_report(), &self->error);
}

#define FLAGS(evidence, ...) recover_by(self, evidence, 0, BIZID_PAIRS(__VA_ARGS__))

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
    assert_string_equal(reported("counters"),
                        "[{\"series\":\"order\",\"counter\":\"SOA240101#####\",\"from\":\"2\","
                        "\"to\":\"6000\",\"next\":\"SOA24010106000\"}]");
    assert_string_equal(reported("floors.0.series"), "order");
    assert_string_equal(reported("shards"), self->place->redis ? "64" : "0");
    const char *const bad_flags[][3] = {{"skip", "order", "SERIES=N"},
                                        {"skip", "order=-1", "SERIES=N"},
                                        {"unused", "order", "there is a line"},
                                        {"intact", "true", "takes no list"},
                                        {"intact", "1", "unfit"},
                                        {"skip", "INCR=1", "keep one"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bad_flags); i++) {
        HOST_REFUSES(
            self, FLAGS("SOA24010105000", {"unused", "INCR"}, {bad_flags[i][0], bad_flags[i][1]}),
            BIZID_INVALID, bad_flags[i][2]);
    }
    HOST_REFUSES(self, FLAGS("SOA24010105000", {"unused", "odrer"}), BIZID_NOT_FOUND, "odrer");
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
    assert_int_equal(next_serial(self, "order", HOST_SHOP("E")), 99750); /* half of what was left */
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
    HOST_MUST(self, FLAGS(NULL, {"skip", "n=10000"}, {"skip", "wide=9223372036854775807"}));
    assert_string_equal(reported("exhausted"), "[\"n\",\"wide\"]");
    assert_string_equal(next_of(self, "wide", NULL), "exhausted");
    assert_string_equal(next_of(self, "n", NULL), "exhausted");
    HOST_MUST(self, bizid_series_set(self->store, "n", "N{seq:5}", NULL, &self->error));
    assert_in_range(next_serial(self, "n", NULL), 10512, 10512 + 2 * 99);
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
    assert_int_equal(next_serial(self, "b", NULL), 2001 + 32 * 100);
    assert_int_equal(next_serial(self, "was", NULL), 50001 + 8 * 50000 + 10000);
}

static void evidence_without_its_tenant_raises_them_all(void **state)
{
    host *self = *state;
    host_define(self, "t", "T{yy}-{seq:4}", BIZID_PAIRS({"per", "shop"}));
    host_define(self, "s", "S{seq:6:scramble}", BIZID_PAIRS({"per", "shop"}));
    next_of(self, "t", HOST_SHOP("A"));
    HOST_REFUSES(self, recover(self, "S123456", 0), BIZID_INVALID, "shop=VALUE");
    HOST_REFUSES(self, recover(self, "T24-0700 shoop=7", 0), BIZID_INVALID, "line 1");
    HOST_MUST(self, FLAGS("T24-0700\nT24-3000 shop=C", {"unused", "s"}));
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
    assert_int_equal(counter_value(self, "found"), 0);
    HOST_MUST(self, recover_by(self, "seed:20240101=7000", 5, BIZID_PAIRS({"unused", "order"})));
    assert_string_equal(reported("incr_stopped"), "false");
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

static void every_series_must_be_covered(void **state)
{
    host *self = *state;
    host_define(self, "order", DAILY, NULL);
    host_define(self, "inv", "I{seq:4}", BIZID_PAIRS({"mode", "gapless"}, {"start", "7"}));
    host_define(self, "gone", "G{seq:4}", NULL);
    host_define(self, "renamed", "R{seq:4}", NULL);
    host_define(self, "id", NULL, BIZID_PAIRS({"snowflake", "true"}, {"epoch", "2020-01-01"}));
    HOST_MUST(self, bizid_series_remove(self->store, "gone", &self->error));
    HOST_MUST(self, bizid_series_remove(self->store, "renamed", &self->error));
    host_define(self, "refund", "R{seq:4}", NULL);
    series_named(self, "a=b{seq:3}");
    const char *list = "SOA24010105000";
    const char *all = "inv, gone, renamed, refund, 'a=b{seq:3}', which";
    HOST_REFUSES(self, recover(self, list, 100), BIZID_INVALID, all);
    HOST_REFUSES(self, recover_with(self, list, (bizid_recovery){.dry_run = true}), BIZID_INVALID,
                 all);
    HOST_REFUSES(self, FLAGS(NULL, {"skip", "refund=5"}), BIZID_INVALID,
                 "order, inv, gone, 'a=b{seq:3}', which");
    assert_int_equal(next_serial(self, "order", HOST_SHOP("A")), 1);

    HOST_MUST(self, FLAGS(list, {"unused", "inv"}, {"unused", "gone"}, {"skip", "refund=40"},
                          {"skip", "a=b{seq:3}=500"}, {"skip", "order=0"}));
    assert_int_equal(next_serial(self, "order", HOST_SHOP("A")), 5001);
    assert_int_equal(next_serial(self, "inv", WITH_KEY("a")), 7);
    assert_int_equal(next_serial(self, "refund", NULL), 41);
    assert_int_equal(next_serial(self, "a=b{seq:3}", NULL), 501);
}

static void nothing_is_exhausted_unasked(void **state)
{
    host *self = *state;
    host_define(self, "wide", "W{seq:7}", NULL);
    host_define(self, "lot", "L{yyMMdd}{seq:3}", NULL);
    host_define(self, "short", "S{seq}", BIZID_PAIRS({"max-length", "5"}));
    host_define(self, "b", "B{seq:5}", BIZID_PAIRS({"mode", "block"}));
    next_of(self, "short", NULL);
    HOST_REFUSES(self, recover(self, NULL, 10000), BIZID_INVALID, "no numbers in short, lot;");
    HOST_CONTAINS(self->error.message, "--skip short=N");
    HOST_REFUSES(self, recover(self, "W0000001\nL240101998\nS1\nB70000", 0), BIZID_INVALID,
                 "no numbers in b;");
    assert_string_equal(next_of(self, "wide", NULL), "W0000001");

    HOST_MUST(self, recover(self, "W0000001\nL240101998\nS1\nB60000", 0));
    assert_string_equal(reported("exhausted"), "[]");
    assert_string_equal(next_of(self, "lot", NULL), "L240101999");
    assert_int_equal(next_serial(self, "b", NULL), 60001 + 32 * 999);
}

static void a_floor_ends_with_its_own_period(void **state)
{
    host *self = *state;
    host_define(self, "lot", "L{yyMMdd}{seq:3}", NULL);
    HOST_MUST(self, FLAGS(NULL, {"skip", "lot=1000"}));
    assert_string_equal(reported("floors"),
                        "[{\"series\":\"lot\",\"through\":\"2024-01-02\",\"first\":null}]");
    host_set_time(self, "2024-01-21T12:00:00Z");
    HOST_MUST(self, recover(self, "L240121001", 0));
    assert_string_equal(reported("floors.1"),
                        "{\"series\":\"lot\",\"through\":\"2024-01-22\",\"first\":\"10\"}");
    assert_string_equal(next_of(self, "lot", ON_DATE("2024-01-02")), "exhausted");
    assert_string_equal(next_of(self, "lot", ON_DATE("2024-01-22")), "L240122010");
    assert_string_equal(next_of(self, "lot", ON_DATE("2024-01-23")), "L240123001");
}

static void a_period_has_one_floor(void **state)
{
    host *self = *state;
    host_define(self, "m", "M{yyMM}{seq:5}", BIZID_PAIRS({"per", "shop"}));
    HOST_MUST(self, recover(self, "M240105000", 0));
    assert_string_equal(reported("floors"),
                        "[{\"series\":\"m\",\"through\":\"2024-01\",\"first\":\"6000\"}]");
}

static int64_t stored_lead(host *self, const char *series)
{
    const bz_definition *definition = NULL;
    HOST_MUST(self, bz_refresh_catalog(self->store, &self->error));
    HOST_MUST(self, bz_catalog_find(self->store->catalog, series, &definition, &self->error));
    g_autofree char *name = bz_lead_property(definition);
    return bz_catalog_property(self->store->catalog, name);
}

static void floors_reach_as_far_ahead_as_numbers_were_dated(void **state)
{
    host *self = *state;
    host_define(self, "ship", "S{yyMMdd}{seq:5}", NULL);
    host_define(self, "b", "B{yyMMdd}{seq:5}", BIZID_PAIRS({"mode", "block"}));
    host_peek(self, series_named(self, "ship"), ON_DATE("2024-03-01"));
    host_peek(self, series_named(self, "b"), ON_DATE("2024-03-01"));
    next_of(self, "b", ON_DATE("2024-01-04"));
    HOST_AWAIT(stored_lead(self, "b") == 3);
    next_of(self, "ship", ON_DATE("2024-01-06"));
    host_reopen(self);
    assert_int_equal(stored_lead(self, "ship"), 5);

    host_set_time(self, "2024-01-11T12:00:00Z");
    HOST_MUST(self, recover(self, NULL, 100));
    assert_int_equal(next_serial(self, "ship", ON_DATE("2024-01-17")), 101);
    assert_int_equal(next_serial(self, "ship", ON_DATE("2024-01-18")), 1);
    assert_int_equal(next_serial(self, "b", ON_DATE("2024-01-15")), 101);
    assert_int_equal(next_serial(self, "b", ON_DATE("2024-01-16")), 1);
}

/* As in a store that an older bizid used, whose catalog has no lead. */
static void stored_counters_show_a_lead_too(void **state)
{
    host *self = *state;
    host_define(self, "ship", "S{yyMMdd}{seq:5}", NULL);
    next_of(self, "ship", ON_DATE("2024-01-06"));
    ((bz_definition *)series_named(self, "ship")->definition)->lead_days = 0;
    host_set_time(self, "2024-01-11T12:00:00Z");
    HOST_MUST(self, recover(self, NULL, 100));
    assert_int_equal(next_serial(self, "ship", ON_DATE("2024-01-17")), 101);
}

static void the_next_number_is_the_one_shown(void **state)
{
    host *self = *state;
    host_set_time(self, "2024-01-17T12:00:00Z");
    host_define(self, "a", "A{yyMMdd}{seq:4}{check:luhn}", BIZID_PAIRS({"reset", "month"}));
    host_define(self, "s", "S{seq:6:scramble}", NULL);
    host_define(self, "x", "X{seq:4:base36}", NULL);
    const char *const names[] = {"a", "s", "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        draw_from(self, names[i], NULL, 20);
    }
    HOST_MUST(self, recover_with(self, NULL, (bizid_recovery){.skip = 50, .dry_run = true}));
    g_autofree char *planned = g_strdup(reported("counters"));
    HOST_MUST(self, recover(self, NULL, 50));
    assert_string_equal(reported("counters"), planned);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *shown = g_strdup_printf("\"next\":\"%s\"", next_of(self, names[i], NULL));
        HOST_CONTAINS(planned, shown);
    }
}

static void a_second_run_changes_nothing(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:6}", NULL);
    HOST_MUST(self, recover(self, "N000100\nN000200", 5));
    host_reopen(self);
    HOST_MUST(self, recover(self, "N000200", 5));
    assert_string_equal(reported("outcome"), "already_made");
    assert_string_equal(host_peek(self, series_named(self, "n"), NULL), "N001206");
    HOST_MUST(self, recover(self, "N000200", 6));
    assert_string_equal(reported("outcome"), "recovered");
    host_set_time(self, "2024-01-01T13:00:00Z");
    HOST_MUST(self, recover(self, "N000200", 6));
    assert_string_equal(reported("outcome"), "recovered");
}

static void intact_moves_nothing_on_a_running_store(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:6}", NULL);
    draw_from(self, "n", NULL, 5);
    HOST_MUST(self, FLAGS(NULL, {"intact", "true"}));
    assert_string_equal(reported("outcome"), self->place->redis ? "recovered" : "nothing_to_do");
    assert_string_equal(reported("counters"), "[]");
    assert_string_equal(next_of(self, "n", NULL), "N000006");
}

static void intact_cannot_finish_a_recovery_that_was_cut_short(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:6}", NULL);
    g_auto(bz_assessment) assessment = {0};
    bz_runtime *runtime = self->store->runtime;
    HOST_MUST(self, bz_assess(runtime, &assessment, &self->error));
    HOST_MUST(self, BZ_ASK(runtime, halt, BZ_HALT_TO_RECOVER, &self->error));
    host_reopen(self);
    HOST_REFUSES(self, FLAGS(NULL, {"intact", "true"}), BIZID_INVALID, "cut short");
    HOST_MUST(self, recover(self, "N000005", 0));
}

static bool incr_is_stopped(host *self)
{
    HOST_MUST(self, bz_refresh_catalog(self->store, &self->error));
    return bz_catalog_property(self->store->catalog, BZ_INCR_STOPPED);
}

static void incr_keys_stay_stopped_until_they_are_covered(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:6}", NULL);
    HOST_MUST(self, recover(self, "N000005", 0));
    assert_string_equal(reported("incr_stopped"), "true");
    assert_true(incr_is_stopped(self));
    assert_int_equal(next_serial(self, "n", NULL), 1006);

    for (int run = 0; run < 2; run++) {
        HOST_MUST(self, FLAGS(NULL, {"incr-values", "k 3000"}));
        assert_false(incr_is_stopped(self));
        assert_int_equal(counter_value(self, "k"), 4000);
    }
    assert_int_equal(counter_value(self, "unseen"), 1000);
    assert_int_equal(next_serial(self, "n", NULL), 1007);

    HOST_MUST(self, recover(self, "N002000", 0));
    assert_true(incr_is_stopped(self));
    HOST_MUST(self, FLAGS("N002000", {"unused", "INCR"}));
    assert_false(incr_is_stopped(self));
}

static bizid_status describe_value(void *text, const char *key, uint64_t value,
                                   G_GNUC_UNUSED bizid_error *error)
{
    g_string_append_printf(text, "<%s>%" G_GUINT64_FORMAT, key, value);
    return BIZID_OK;
}

static void incr_values_are_read_as_people_save_them(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a:1 5\nb\t6\nc,7\nd=8\ne|9\nf = 1\ng，2", "<a:1>5<b>6<c>7<d>8<e>9<f>1<g>2"},
        {"\xEF\xBB\xBFkey,value\r\n\r\n\"a, \"\"b\"\"\",\"5\",,\r\n,,\r\n", "<a, \"b\">5"},
        {"key_name\tlast_value\r'a b' '007'\rYQ===3", "<a b>7<YQ==>3"},
        {"a 5\n1|k|5", "line 2"},
        {"k 1,234", "line 1"},
        {"k=1,234", "line 1"},
        {"k: 5", "line 1"},
        {"YQ== 5", "line 1"},
        {"'k 5", "line 1"},
        {"k 1.2E+5", "line 1"},
        {"k -5", "line 1"},
        {"\x1b[32mk\x1b[0m 5", "line 1"},
        {"mykey (nil)\na 5", "line 1"},
        {"k 9223372036854775808", "line 1"},
        {"\xB6\xA9 5", "UTF-8"},
        {"key,value\n", "--unused INCR"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) read = g_string_new("");
        bizid_error error;
        if (bz_incr_values_read(cases[i][0], describe_value, read, &error) == BIZID_OK) {
            assert_string_equal(read->str, cases[i][1]);
        } else {
            HOST_CONTAINS(error.message, cases[i][1]);
        }
    }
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
    HOST_REFUSES(self, FLAGS(NULL, {"intact", "true"}), BIZID_INVALID, "missing");

    HOST_MUST(self, recover(self, evidence, 0));
    assert_string_equal(reported("recreated"), "64");
    assert_int_equal(next_serial(self, "order", HOST_SHOP("A")), 1030);
    assert_int_equal(next_serial(self, "code", NULL), 1002);
    assert_int_equal(next_serial(self, "inv", WITH_KEY("b")), 4);
    HOST_MUST(self,
              bizid_audit(series_named(self, "inv"), NULL, NULL, NULL, new_report(), &self->error));
    assert_string_equal(reported("lost"), "3");
}

static void a_skip_for_each_series_will_do_where_shards_are_missing(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:4}", NULL);
    draw_from(self, "n", NULL, 30);
    flush(self);
    HOST_MUST(self, FLAGS(NULL, {"skip", "n=50"}));
    assert_string_equal(next_of(self, "n", NULL), "N0051");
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
    assert_string_equal(reported("closed"), "[\"code\"]");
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
        HOST_TEST(every_series_must_be_covered),
        HOST_TEST(nothing_is_exhausted_unasked),
        HOST_TEST(a_floor_ends_with_its_own_period),
        HOST_TEST(a_period_has_one_floor),
        HOST_TEST(floors_reach_as_far_ahead_as_numbers_were_dated),
        HOST_TEST(stored_counters_show_a_lead_too),
        HOST_TEST(the_next_number_is_the_one_shown),
        HOST_TEST(a_second_run_changes_nothing),
        HOST_TEST(intact_moves_nothing_on_a_running_store),
        HOST_TEST(intact_cannot_finish_a_recovery_that_was_cut_short),
        HOST_TEST(incr_keys_stay_stopped_until_they_are_covered),
        cmocka_unit_test(incr_values_are_read_as_people_save_them),
    };
    const struct CMUnitTest losses[] = {
        HOST_TEST(a_flushed_store_needs_evidence),
        HOST_TEST(a_skip_for_each_series_will_do_where_shards_are_missing),
        HOST_TEST(a_host_with_no_memory_needs_an_export),
    };
    return RUN_ON_BOTH_STORES(tests) || HOST_RUN(SITE_REDIS_DURABLE, losses);
}
