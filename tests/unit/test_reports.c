/* `parse`, `status` and `doctor`. */
#include "support/operator.h"

#include <string.h>

enum { HOUR_MS = 3600000 };

static bizid_status parse(host *self, const char *number)
{
    return bizid_parse(self->store, number, new_report(), &self->error);
}

static void parsing_knows_every_definition_ever_stored(void **state)
{
    host *self = *state;
    series_named(self, "SO{shop:7}{yyyyMMdd}{seq:5}");
    host_define(self, "order", "SO{shop:7}{yyyyMMdd}{seq:5}", NULL);
    HOST_MUST(self, bizid_series_set(self->store, "order", "SO{shop:7}{yyyyMMdd}{seq:5}",
                                     BIZID_PAIRS({"warn-at", "50"}), &self->error));
    HOST_MUST(self, parse(self, " SODGDA0102024010100417\r\n"));
    assert_string_equal(last_report(),
                        "{\"number\":\"SODGDA0102024010100417\",\"series\":\"order\","
                        "\"params\":{\"shop\":\"DGDA010\"},\"date\":\"2024-01-01\","
                        "\"serial\":\"417\",\"ambiguous\":false}");

    host_define(self, "old", "L{seq:3}{check:luhn}", NULL);
    HOST_MUST(self, bizid_series_remove(self->store, "old", &self->error));
    HOST_MUST(self, parse(self, "L1230"));
    assert_string_equal(reported("series"), "old");
    assert_string_equal(reported("date"), "null");
    HOST_REFUSES(self, parse(self, "L1231"), BIZID_INVALID, "check digit");
    HOST_REFUSES(self, parse(self, "nothing\xFF"), BIZID_NOT_FOUND, "no series prints");
    HOST_REFUSES(self, parse(self, " "), BIZID_INVALID, "no number");
}

static void parsing_says_when_it_cannot_tell(void **state)
{
    host *self = *state;
    host_define(self, "a", "N{seq:3}", NULL);
    host_define(self, "b", "N{seq:3}", BIZID_PAIRS({"namespace", "test"}));
    HOST_MUST(self, parse(self, "N007"));
    assert_string_equal(reported("ambiguous"), "true");
    assert_string_equal(reported("readings.1.series"), "b");

    host_define(self, "s", "S{seq:8:scramble}", BIZID_PAIRS({"per", "shop"}));
    draw_from(self, "s", HOST_SHOP("A"), 6);
    g_autofree char *qualified = g_strconcat(next_of(self, "s", HOST_SHOP("A")), " shop=A", NULL);
    HOST_MUST(self, parse(self, self->number.text));
    assert_string_equal(reported("serial"), "null");
    HOST_MUST(self, parse(self, qualified));
    assert_string_equal(reported("serial"), "7");
}

static void parsing_an_id(void **state)
{
    host *self = *state;
    host_define(self, "id", NULL, BIZID_PAIRS({"snowflake", "true"}, {"epoch", "1288834974657"}));
    int64_t id = (NOON_MS + 250 - 1288834974657) << 22 | 17 << 12 | 5;
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, id);
    HOST_MUST(self, parse(self, text));
    assert_string_equal(reported("time"), "2024-01-01T12:00:00.250Z");
    assert_string_equal(reported("worker"), "17");
    assert_string_equal(reported("sequence"), "5");

    host_define(self, "uuid", NULL, BIZID_PAIRS({"uuid7", "true"}));
    HOST_MUST(self, parse(self, "017F22E2-79B0-7CC3-98C4-DC0C0C07398F"));
    assert_string_equal(reported("time"), "2022-02-22T19:22:22Z");
}

static bizid_status status(host *self, const char *series, size_t limit)
{
    return bizid_status_report(self->store, series, limit, new_report(), &self->error);
}

static void status_lists_the_fullest_open_counters_first(void **state)
{
    host *self = *state;
    host_define(self, "order", "{shop:1}{yyMMdd}{seq:3}", BIZID_PAIRS({"start", "0"}));
    host_define(self, "unused", "U-{seq}", NULL);
    draw_from(self, "order", &(bizid_request){BIZID_PAIRS({"shop", "Z"}), "2023-12-31", NULL}, 900);
    const char *const shops[] = {"A", "B", "C", "D", "E", "F"};
    for (size_t i = 0; i < G_N_ELEMENTS(shops); i++) {
        draw_from(self, "order", HOST_SHOP(shops[i]), i == 2 ? 250 : i + 1);
    }
    self->place->now_ms += HOUR_MS;
    HOST_MUST(self, status(self, NULL, 0));
    assert_string_equal(reported("store.state"), "ok");
    assert_string_equal(reported("series.0.counters.0"),
                        "{\"counter\":\"C240101###\",\"open\":true,\"last\":\"C240101249\","
                        "\"used\":\"250\",\"capacity\":\"1000\",\"left\":\"750\",\"percent\":25.0,"
                        "\"exhausted_at\":\"2024-01-01T16:00:00Z\",\"skips\":[]}");
    assert_string_equal(reported("series.0.counters.1.exhausted_at"), "null");
    assert_string_equal(reported("series.0.counters.6.open"), "false");
    assert_string_equal(reported("series.1.counters"), "[]");

    HOST_MUST(self, status(self, "order", 2));
    assert_string_equal(reported("series.0.counter_count"), "7");
    assert_string_equal(reported("series.0.counters.1.counter"), "F240101###");
    assert_string_equal(reported("series.0.counters.2"), "absent");
    assert_string_equal(reported("series.1"), "absent");
    HOST_REFUSES(self, status(self, "ordre", 0), BIZID_NOT_FOUND, "ordre");
}

static void status_lists_skips(void **state)
{
    host *self = *state;
    host_define(self, "g", "G{seq:4}", BIZID_PAIRS({"mode", "gapless"}));
    next_of(self, "g", WITH_KEY("a"));
    HOST_MUST(self, bizid_recover(self->store, &(bizid_recovery){.skip = 50}, NULL, &self->error));
    HOST_MUST(self, status(self, "g", 0));
    assert_string_equal(reported("series.0.counters.0.skips.0.first"), "2");
    assert_string_equal(reported("series.0.counters.0.skips.0.last"), "51");
    assert_string_equal(reported("series.0.counters.0.skips.0.cause"), "recovery");
}

static void the_doctor_sees_a_counter_filling(void **state)
{
    host *self = *state;
    host_define(self, "n", "N{seq:2}", NULL);
    draw_from(self, "n", NULL, 70);
    HOST_MUST(self, bizid_doctor(self->store, new_report(), &self->error));
    assert_string_equal(reported("kind"), self->place->redis ? "redis" : "embedded");
    assert_null(strstr(last_report(), "N##"));
    draw_from(self, "n", NULL, 20);
    HOST_MUST(self, bizid_doctor(self->store, new_report(), &self->error));
    assert_non_null(strstr(last_report(), "counter N## is 90% used, with 9 left"));
    HOST_REFUSES(self, bizid_forget_replica(self->store, "", &self->error), BIZID_INVALID,
                 "replica");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(parsing_knows_every_definition_ever_stored),
        HOST_TEST(parsing_says_when_it_cannot_tell),
        HOST_TEST(parsing_an_id),
        HOST_TEST(status_lists_the_fullest_open_counters_first),
        HOST_TEST(status_lists_skips),
        HOST_TEST(the_doctor_sees_a_counter_filling),
    };
    return RUN_ON_BOTH_STORES(tests);
}
