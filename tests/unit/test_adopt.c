/* Moving in: lists of numbers, and the keys of INCR recipes. */
#include "support/operator.h"

#include <string.h>

static bizid_status adopt_with(host *self, const char *series, const bizid_pair *hidden,
                               const char *lines)
{
    return bizid_adopt(series_named(self, series), hidden, read_line_of, &lines, new_report(),
                       &self->error);
}

static bizid_status adopt(host *self, const char *series, const char *lines)
{
    return adopt_with(self, series, NULL, lines);
}

static void adopting_raises_and_never_lowers(void **state)
{
    host *self = *state;
    host_define(self, "order", HOST_ORDER, NULL);
    HOST_MUST(self,
              adopt(self, "order",
                    "SODGDA0102024010100417\nSODGDA0102024010100005\nSODGDA0112023123199999"));
    assert_string_equal(last_report(), "{\"numbers\":3,\"counters\":2,\"raised\":2}");
    HOST_MUST(self, adopt(self, "order", "SODGDA0102024010100300"));
    assert_string_equal(reported("raised"), "0");
    assert_string_equal(next_of(self, "order", HOST_SHOP("DGDA010")), "SODGDA0102024010100418");
    bizid_request full = {.params = BIZID_PAIRS({"shop", "DGDA011"}), .date = "2023-12-31"};
    assert_string_equal(next_of(self, "order", &full), "exhausted");

    host_define(self, "wide", "{seq}", NULL);
    HOST_MUST(self, adopt(self, "wide", "201605131024011014"));
    assert_string_equal(next_of(self, "wide", NULL), "201605131024011015");
}

static void lists_are_read_as_people_save_them(void **state)
{
    static const char *const lists[] = {
        "\xEF\xBB\xBFN-%04d\r\nN-0001\r\n",
        "\n\n  N-0001\t\n\n N-%04d \n\n",
        "order_no\nn-%04d\nN-0001",
        "\xEF\xBB\xBF\"Order No.\"\r\n\"N-%04d\"\r\n\"\"\r\n'N-0001'",
        "订单号\n\u00a0N-%04d\u3000\nN-0001",
        "N-0001\rN-%04d\r",
        "Orders,\n,\norder_no,\nN-%04d,\n\"N-0001\";;\n",
        "=\"N-%04d\"\n=\"N-0001\"\n",
    };
    host *self = *state;
    host_define(self, "n", "N-{seq:4}", NULL);
    for (int i = 0; i < (int)G_N_ELEMENTS(lists); i++) {
        g_autofree char *list = g_strdup_printf(lists[i], 100 * (i + 1));
        HOST_MUST(self, adopt(self, "n", list));
        assert_string_equal(reported("numbers"), "2");
        next_of(self, "n", NULL);
        assert_int_equal(self->number.serial, 100 * (i + 1) + 1);
    }
}

static void a_bad_line_is_named_and_nothing_changes(void **state)
{
    static const char *const cases[][3] = {
        {"n", "N-0500\n\nN-05x1\n", "line 3: \"N-05x1\""},
        {"n", "N-O417\nN-0002", "line 1: \"N-O417\""},
        {"n", "N-0500\norder_no", "line 2"},
        {"n", "id,order_no\n7,N-0500", "line 2: \"7,N-0500\": the line seems to have several"},
        {"n", "7\tN-0500", "several columns"},
        {"n", "\xFF\xFEN", "UTF-16"},
        {"n", "N-0500\nN-\xB6\xA9", "not UTF-8"},
        {"n", "order_no\n\n", "no number, only \"order_no\""},
        {"free", "7,AB/0500", "several columns"},
        {"free", "1|AB/0001\n2|AB/0500", "line 1: \"1|AB/0001\": the line seems to have several"},
        {"free", "7，AB/0500", "several columns"},
        {"free", "7；AB/0500", "several columns"},
        {"free", "7\tAB/0500", "several columns"},
        {"free", "7 AB/0500", "several columns"},
        {"free", "'7','AB/0500'", "several columns"},
        {"free", "'AB/0500", "apostrophe"},
        {"bar", "7|AB|0500", "several columns"},
        {"luhn", "2024010100000013\n1.23E+17", "line 1: \"2024010100000013\" has a wrong check"},
        {"luhn", "1.23E+17", "scientific notation"},
        {"code", "ZZZZ\n0000A", "line 1"},
    };
    host *self = *state;
    host_define(self, "n", "N-{seq:4}", NULL);
    host_define(self, "free", "{shop}/{seq:4}", NULL);
    host_define(self, "bar", "{shop}|{seq:4}", NULL);
    host_define(self, "luhn", "{yyyyMMdd}{seq:7}{check:luhn}", NULL);
    host_define(self, "code", "{seq:5:base36}", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HOST_REFUSES(self, adopt(self, cases[i][0], cases[i][1]), BIZID_INVALID, cases[i][2]);
    }
    assert_string_equal(next_of(self, "n", NULL), "N-0001");
    HOST_MUST(self, adopt(self, "free", "\"A,B/0500\""));
    assert_string_equal(next_of(self, "free", HOST_SHOP("A,B")), "A,B/0501");
    HOST_MUST(self, adopt(self, "free", "\"'A|B/0600\""));
    assert_string_equal(next_of(self, "free", HOST_SHOP("'A|B")), "'A|B/0601");
    HOST_MUST(self, adopt(self, "bar", "AB|0500"));
    assert_string_equal(next_of(self, "bar", HOST_SHOP("AB")), "AB|0501");
}

static const char *fail_after_one(void *calls, size_t *length)
{
    bool first = (*(int *)calls)++ == 0;
    *length = first ? strlen("N-0500") : SIZE_MAX;
    return first ? "N-0500" : NULL;
}

static void a_list_cut_short_changes_nothing(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "n", "N-{seq:4}", NULL);
    HOST_REFUSES(self, bizid_adopt(series, NULL, fail_after_one, &(int){0}, NULL, &self->error),
                 BIZID_FAILED, "past line 1");
    assert_string_equal(next_of(self, "n", NULL), "N-0001");
}

static void hidden_parameters_and_older_widths(void **state)
{
    host *self = *state;
    host_define(self, "t", "T-{seq:3}", BIZID_PAIRS({"per", "shop"}));
    HOST_MUST(self, bizid_series_set(self->store, "t", "T-{seq:4}", NULL, &self->error));
    HOST_REFUSES(self, adopt(self, "t", "T-0041"), BIZID_INVALID, "shop=VALUE");
    HOST_REFUSES(self, adopt_with(self, "t", BIZID_PAIRS({"shoop", "A"}), "T-0041"), BIZID_INVALID,
                 "shoop");
    HOST_MUST(self, adopt_with(self, "t", BIZID_PAIRS({"shop", "A"}), "T-0007\nT-041"));
    assert_string_equal(next_of(self, "t", HOST_SHOP("A")), "T-0042");
    assert_string_equal(next_of(self, "t", HOST_SHOP("B")), "T-0001");
}

static void an_ambiguous_number_raises_every_reading(void **state)
{
    host *self = *state;
    host_define(self, "k", "{shop}{seq}", BIZID_PAIRS({"allow-repeats", "true"}));
    HOST_MUST(self, adopt(self, "k", "A12"));
    assert_string_equal(next_of(self, "k", HOST_SHOP("A")), "A13");
    assert_string_equal(next_of(self, "k", HOST_SHOP("A1")), "A13");
}

static void blocks_and_ledgers_are_protected(void **state)
{
    host *self = *state;
    host_define(self, "b", "B{seq:6}", BIZID_PAIRS({"mode", "block"}, {"block", "100"}));
    HOST_MUST(self, adopt(self, "b", "B000010"));
    assert_string_equal(next_of(self, "b", NULL), "B000011");
    HOST_REFUSES(self, adopt(self, "b", "B000050"), BIZID_CONFLICT, "in blocks");
    HOST_MUST(self, adopt(self, "b", "B000010"));
    HOST_MUST(self, adopt(self, "b", "B005000"));

    host_define(self, "g", "G{yyyy}-{seq:4}", BIZID_PAIRS({"mode", "gapless"}));
    HOST_MUST(self, adopt(self, "g", "G2024-0041"));
    assert_string_equal(next_of(self, "g", &(bizid_request){.key = "a"}), "G2024-0042");
    HOST_REFUSES(self, adopt(self, "g", "G2023-0007\nG2024-0050"), BIZID_CONFLICT, "hole");
    assert_string_equal(next_of(self, "g", &(bizid_request){.key = "b", .date = "2023-06-01"}),
                        "G2023-0001");
}

static void a_snowflake_series_moves_past_the_last_id(void **state)
{
    host *self = *state;
    host_define(self, "id", NULL, BIZID_PAIRS({"snowflake", "true"}, {"epoch", "1288834974657"}));
    int64_t last = (NOON_MS + 500 - 1288834974657) << 22 | 0x3FFFFF;
    g_autofree char *line = g_strdup_printf("%" G_GINT64_FORMAT, last);
    HOST_MUST(self, adopt(self, "id", line));
    HOST_MUST(self, bizid_next(series_named(self, "id"), NULL, &self->number, &self->error));
    assert_true(self->number.serial > last);
    HOST_REFUSES(self, adopt(self, "id", "9000000000000000000"), BIZID_INVALID, "in the future");
}

static bizid_status adopt_keys(host *self, const char *series, const redis_server *old,
                               const char *match)
{
    return bizid_adopt_from_redis(series_named(self, series), NULL, old->url, match, new_report(),
                                  &self->error);
}

static void the_keys_of_incr_recipes_are_read(void **state)
{
    host *self = *state;
    redis_server *old = redis_server_start(REDIS_MEMORY);
    g_free(redis_server_command(old, "MSET redis_biz_id_lock:SODGDA01020240101 417 "
                                     "order_id_seed:20240101 9 order_id_seed:20231231 55 "
                                     "last_ticket T000700 bad:20240101 soon bad:20231231 800"));
    host_define(self, "order", HOST_ORDER, NULL);
    host_define(self, "ord", "ORD{yyyyMMdd}{seq:6}", NULL);
    host_define(self, "ticket", "T{seq:6}", NULL);
    HOST_MUST(self, adopt_keys(self, "order", old, "redis_biz_id_lock:*"));
    HOST_MUST(self, adopt_keys(self, "ticket", old, "last_ticket"));
    HOST_MUST(self, adopt_keys(self, "ord", old, "order_id_seed:*"));
    assert_string_equal(reported("counters"), "2");
    HOST_REFUSES(self, adopt_keys(self, "ord", old, "bad:*"), BIZID_INVALID, "bad:20240101");
    HOST_REFUSES(self, adopt_keys(self, "ord", old, "order_id_seed"), BIZID_NOT_FOUND, "pattern");
    redis_server_stop(old);
    assert_string_equal(next_of(self, "order", HOST_SHOP("DGDA010")), "SODGDA0102024010100418");
    assert_string_equal(next_of(self, "ticket", NULL), "T000701");
    assert_string_equal(next_of(self, "ord", NULL), "ORD20240101000010");
    assert_string_equal(next_of(self, "ord", &(bizid_request){.date = "20231231"}),
                        "ORD20231231000056");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(adopting_raises_and_never_lowers),
        HOST_TEST(lists_are_read_as_people_save_them),
        HOST_TEST(a_bad_line_is_named_and_nothing_changes),
        HOST_TEST(a_list_cut_short_changes_nothing),
        HOST_TEST(hidden_parameters_and_older_widths),
        HOST_TEST(an_ambiguous_number_raises_every_reading),
        HOST_TEST(blocks_and_ledgers_are_protected),
        HOST_TEST(a_snowflake_series_moves_past_the_last_id),
        HOST_TEST(the_keys_of_incr_recipes_are_read),
    };
    return RUN_ON_BOTH_STORES(tests);
}
