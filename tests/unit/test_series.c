/* Defining, finding, changing and showing series. */
#include "support/host.h"

#include <jansson.h>
#include <string.h>

static bizid_status define(host *self, const char *name, const char *text,
                           const bizid_pair *options)
{
    return bizid_series_define(self->store, name, text, options, NULL, &self->error);
}

static bizid_status set(host *self, const char *name, const char *text, const bizid_pair *options)
{
    return bizid_series_set(self->store, name, text, options, &self->error);
}

static bizid_series *get(host *self, const char *name)
{
    bizid_series *series = NULL;
    HOST_MUST(self, bizid_series_get(self->store, name, &series, &self->error));
    return series;
}

static const char *shown(host *self, bizid_series *series)
{
    g_autofree char *json = NULL;
    HOST_MUST(self, bizid_series_show(series, &json, &self->error));
    g_strlcpy(self->text, json, sizeof self->text);
    return self->text;
}

static void defining_again_does_not_apply_the_start_again(void **state)
{
    host *self = *state;
    const bizid_pair *options = BIZID_PAIRS({"start", "50"});
    host_batch(self, host_define(self, "po", "PO{seq:4}", options), NULL, 8);
    host_reopen(self);
    assert_string_equal(host_next(self, host_define(self, "po", "PO{seq:4}", options), NULL),
                        "PO0058");
}

static void the_same_definition_may_be_spelled_otherwise(void **state)
{
    host *self = *state;
    host_define(self, "po", "PO{yyyyMMdd}{seq:4}", BIZID_PAIRS({"timezone", "Asia/Tokyo"}));
    HOST_MUST(self, define(self, "po", "PO{YYYYMMDD}{seq:4}",
                           BIZID_PAIRS({"mode", "Ordered"}, {"keep", "35"}, {"reset", "day"},
                                       {"warn-at", "80%"}, {"allow-repeats", "false"})));
    HOST_CONTAINS(shown(self, get(self, "po")), "\"timezone\":\"Asia/Tokyo\"");
}

static void another_definition_under_the_name_is_a_conflict(void **state)
{
    host *self = *state;
    host_define(self, "po", "PO{seq:4}", NULL);
    HOST_REFUSES(self, define(self, "po", "PO{seq:5}", NULL), BIZID_CONFLICT, "bizid series set");
    HOST_REFUSES(self, define(self, "po", "PO{seq:4}", BIZID_PAIRS({"mode", "block"})),
                 BIZID_CONFLICT, "mode \"ordered\", not \"block\"");
    HOST_REFUSES(self, define(self, "po", "PO{seq:4}", BIZID_PAIRS({"timezone", "Asia/Tokyo"})),
                 BIZID_CONFLICT, "timezone");
}

static void bad_options_are_refused(void **state)
{
    host *self = *state;
    static const struct {
        bizid_pair options[3];
        const char *words;
    } cases[] = {
        {{{"colour", "red"}}, "no option \"colour\""},
        {{{"start", "1"}, {"START", "1"}}, "given twice"},
        {{{"mode", "fast"}}, "ordered, block or gapless"},
        {{{"mode", NULL}}, "ordered, block or gapless"},
        {{{"start", "-1"}}, "whole number"},
        {{{"start", "10000"}}, "does not fit"},
        {{{"warn-at", "101"}}, "percentage"},
        {{{"keep", "0"}}, "forever"},
        {{{"timezone", "Asia/Shanghia"}}, "Shanghia"},
        {{{"bits", "41,10,12"}}, "does not apply"},
        {{{"snowflake", "true"}}, "no template"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HOST_REFUSES(self, define(self, "po", "PO{seq:4}", cases[i].options), BIZID_INVALID,
                     cases[i].words);
    }
    HOST_REFUSES(self, define(self, "po", NULL, NULL), BIZID_INVALID, "needs a template");
    HOST_REFUSES(self, define(self, "p\to", "PO{seq:4}", NULL), BIZID_INVALID, "letters, digits");
    HOST_REFUSES(self, define(self, "", "PO{seq:4}", NULL), BIZID_INVALID, "letters, digits");
    HOST_REFUSES(self, define(self, "PO{seq:4}", "po", NULL), BIZID_INVALID, "name first");
    HOST_MUST(self, define(self, "订单", "PO{seq:4}", NULL));
}

static void unsafe_templates_are_refused(void **state)
{
    host *self = *state;
    assert_int_equal(define(self, "a", "{yyyy}-{seq:3}", BIZID_PAIRS({"reset", "month"})),
                     BIZID_INVALID);
    HOST_MUST(self, define(self, "a", "{yyyy}-{MM}-{seq:3}", BIZID_PAIRS({"reset", "year"})));
    HOST_REFUSES(self,
                 define(self, "b", "SINV-{fy:yyyy-yy}-{seq:5}",
                        BIZID_PAIRS({"fiscal-start", "04-01"}, {"max-length", "16"})),
                 BIZID_INVALID, "16");
}

static void a_long_number_of_digits_is_warned_of_once(void **state)
{
    host *self = *state;
    host_define(self, "long", "{yyyyMMdd}{seq:10}", NULL);
    host_define(self, "long", "{yyyyMMdd}{seq:10}", NULL);
    assert_int_equal(host_logged(self, "spreadsheet"), 1);
}

static void an_unknown_name_suggests_a_near_one(void **state)
{
    host *self = *state;
    bizid_series *series = NULL;
    host_define(self, "order", HOST_ORDER, NULL);
    HOST_REFUSES(self, bizid_series_get(self->store, "odrer", &series, &self->error),
                 BIZID_NOT_FOUND, "did you mean \"order\"");
    HOST_REFUSES(self, bizid_series_find(self->store, "X{seq:4}", &series, &self->error),
                 BIZID_NOT_FOUND, "not registered");
    assert_null(bizid_series_cached(self->store, "X{seq:4}"));
    series = get(self, "X{seq:4}");
    assert_ptr_equal(bizid_series_cached(self->store, "X{seq:4}"), series);
}

static void a_bare_template_and_its_name_count_together(void **state)
{
    host *self = *state;
    assert_string_equal(host_next(self, get(self, "A{seq:3}"), NULL), "A001");
    assert_string_equal(host_next(self, host_define(self, "a", "A{seq:3}", NULL), NULL), "A002");

    host_define(self, "b", "B{yyyyMMdd}{seq:3}", BIZID_PAIRS({"timezone", "Pacific/Kiritimati"}));
    assert_string_equal(host_next(self, get(self, "b"), NULL), "B20240102001");
    assert_string_equal(host_next(self, get(self, "B{yyyyMMdd}{seq:3}"), NULL), "B20240102002");

    bizid_series *bare = get(self, "C{yyyyMMddHH}{seq:3}");
    host_define(self, "c", "C{yyyyMMddHH}{seq:3}", BIZID_PAIRS({"timezone", "Pacific/Kiritimati"}));
    assert_string_equal(host_next(self, bare, NULL), "C2024010202001");
}

static void overlaps_are_refused_even_after_removal(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "inv", "INV-{yyyy}-{seq:4}", NULL);
    assert_string_equal(host_next(self, series, NULL), "INV-2024-0001");
    HOST_REFUSES(self, define(self, "x", "INV-2027-{seq:4}", NULL), BIZID_CONFLICT, "INV-2027-");
    HOST_MUST(self, bizid_series_remove(self->store, "inv", &self->error));
    assert_string_equal(host_next(self, series, NULL), "not-found");
    assert_int_equal(bizid_series_remove(self->store, "inv", NULL), BIZID_NOT_FOUND);
    HOST_REFUSES(self, define(self, "x", "INV-2027-{seq:4}", NULL), BIZID_CONFLICT, "earlier");
    HOST_MUST(self, define(self, "x", "INV-2027-{seq:4}", BIZID_PAIRS({"namespace", "other"})));
    host_define(self, "inv", "INV-{yyyy}-{seq:4}", NULL);
    assert_string_equal(host_next(self, series, NULL), "INV-2024-0002");
}

static void an_overlap_is_found_however_the_two_begin(void **state)
{
    static const char *const pairs[][2] = {
        {"A1{seq:3}", "a{seq:4}"},           {"B{seq:4}", "B12{seq:2}"},
        {"{shop:2}-{seq:3}", "C1-1{seq:2}"}, {"D-D1{seq:2}", "{shop:1}-D{seq:3}"},
        {"订单1{seq:3}", "订单{seq:4}"},     {"E{yy}{seq:3}", "E27{seq:3}"}};
    host *self = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *name = g_strdup_printf("s%zu", i);
        HOST_MUST(self, define(self, name, pairs[i][0], NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *words = g_strdup_printf("overlaps series s%zu ", i);
        assert_int_equal(define(self, "new", pairs[i][1], NULL), BIZID_CONFLICT);
        assert_non_null(strstr(self->error.message, words));
    }
}

static void gapless_counters_are_not_shared_with_other_modes(void **state)
{
    host *self = *state;
    const bizid_pair *gapless = BIZID_PAIRS({"mode", "gapless"});
    bizid_series *series = NULL;
    host_define(self, "a", "A{seq:4}", NULL);
    HOST_REFUSES(self, define(self, "a2", "A{seq:4}", gapless), BIZID_CONFLICT, "share counters");
    host_define(self, "b", "B{seq:4}", gapless);
    HOST_REFUSES(self, define(self, "b2", "B{seq:4}", NULL), BIZID_CONFLICT, "share counters");
    assert_int_equal(bizid_series_get(self->store, "B{seq:4}", &series, NULL), BIZID_CONFLICT);
    get(self, "C{seq:4}");
    host_define(self, "c", "C{seq:4}", gapless);
}

static void widening_carries_the_count_on_for_all_hosts(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "po", "PO-{seq:1}", NULL);
    host_batch(self, series, NULL, 9);
    assert_string_equal(host_next(self, series, NULL), "exhausted");
    host *other = host_open(self->place);
    HOST_MUST(other, set(other, "po", "PO-{seq:3}", NULL));
    host_close(other);
    HOST_AWAIT(strcmp(host_next(self, series, NULL), "exhausted") != 0);
    assert_string_equal(self->number.text, "PO-010");
}

static void only_some_things_may_change(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "po", "PO{seq:4}", BIZID_PAIRS({"start", "7"}));
    HOST_REFUSES(self, set(self, "po", "PO{seq:3}", NULL), BIZID_INVALID, "can only widen");
    HOST_REFUSES(self, set(self, "po", "PX{seq:5}", NULL), BIZID_INVALID, "can only widen");
    HOST_REFUSES(self, set(self, "po", NULL, BIZID_PAIRS({"start", "9"})), BIZID_INVALID, "start");
    HOST_REFUSES(self, set(self, "po", NULL, BIZID_PAIRS({"namespace", "n"})), BIZID_INVALID,
                 "namespace");
    HOST_REFUSES(self, set(self, "po", NULL, BIZID_PAIRS({"mode", "gapless"})), BIZID_INVALID,
                 "mode");
    HOST_REFUSES(self, set(self, "op", NULL, NULL), BIZID_NOT_FOUND, "op");
    HOST_MUST(self, set(self, "po", NULL,
                        BIZID_PAIRS({"mode", "block"}, {"block", "10"}, {"max-length", "9"})));
    HOST_CONTAINS(shown(self, series), "\"mode\":\"block\"");
    HOST_CONTAINS(self->text, "\"start\":\"7\"");
    HOST_CONTAINS(self->text, "\"max-length\":9,\"block\":10");
    HOST_MUST(self, set(self, "po", NULL, BIZID_PAIRS({"block", "auto"})));
    HOST_CONTAINS(shown(self, series), "\"block\":null");
}

static void series_are_listed_by_name(void **state)
{
    host *self = *state;
    host_define(self, "b", "B{shop}-{seq:2}", NULL);
    host_define(self, "gone", "G{seq:2}", NULL);
    host_define(self, "a", "A{seq:3}", NULL);
    HOST_MUST(self, bizid_series_remove(self->store, "gone", &self->error));
    g_autofree char *text = NULL;
    HOST_MUST(self, bizid_series_list(self->store, &text, &self->error));
    json_auto_t *list = json_loads(text, 0, NULL);
    const char *fields[4] = {0};
    assert_int_equal(json_unpack(list, "[{ss ss} {ss s[s!]}!]", "name", &fields[0], "example",
                                 &fields[1], "capacity", &fields[2], "parameters", &fields[3]),
                     0);
    g_autofree char *all = g_strjoin(" ", fields[0], fields[1], fields[2], fields[3], NULL);
    assert_string_equal(all, "a A001 99 shop");
}

static void snowflake_layouts_are_checked_and_show_their_end(void **state)
{
    host *self = *state;
    bizid_series *leaf = host_define(
        self, "leaf", NULL, BIZID_PAIRS({"snowflake", "true"}, {"epoch", "1288834974657"}));
    HOST_CONTAINS(shown(self, leaf), "\"ends\":\"2080-07-10T17:30:30.209Z\"");
    host_define(self, "same", NULL,
                BIZID_PAIRS({"snowflake", "true"}, {"epoch", "2010-11-04T01:42:54.657Z"}));
    HOST_REFUSES(self, define(self, "x", NULL, BIZID_PAIRS({"snowflake", "true"})), BIZID_CONFLICT,
                 "another epoch");
    HOST_REFUSES(self,
                 define(self, "x", NULL, BIZID_PAIRS({"snowflake", "1"}, {"bits", "42,10,12"})),
                 BIZID_INVALID, "63");
    HOST_REFUSES(self, define(self, "x", "{seq:19}", NULL), BIZID_CONFLICT, "leaf");
    host_define(self, "short", "{seq:6}", NULL);
    host_define(self, "x", NULL, BIZID_PAIRS({"snowflake", "true"}, {"namespace", "web"}));
}

static void a_preview_needs_no_store(void **state)
{
    (void)state;
    g_autofree char *json = NULL;
    bizid_request request = {.params = BIZID_PAIRS({"shop", "DGDA010"}), .date = "2024-01-01"};
    assert_int_equal(
        bizid_preview(HOST_ORDER, BIZID_PAIRS({"start", "99998"}), &request, &json, NULL),
        BIZID_OK);
    HOST_CONTAINS(json, "[\"SODGDA0102024010199998\",\"SODGDA0102024010199999\"],"
                        "\"parameters\":[\"shop\"],\"reset\":\"day\",\"capacity\":\"2\"");
    assert_int_equal(bizid_preview("{sqe:5}", NULL, NULL, &json, NULL), BIZID_INVALID);
}

static void a_mistyped_url_is_not_taken_for_a_file(void **state)
{
    host *self = *state;
    bizid_store *store = self->store;
    HOST_REFUSES(self, bizid_open("localhost:6379", &self->place->options, &store, &self->error),
                 BIZID_INVALID, "redis://HOST:PORT");
    assert_null(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(defining_again_does_not_apply_the_start_again),
        HOST_TEST(the_same_definition_may_be_spelled_otherwise),
        HOST_TEST(another_definition_under_the_name_is_a_conflict),
        HOST_TEST(bad_options_are_refused),
        HOST_TEST(unsafe_templates_are_refused),
        HOST_TEST(a_long_number_of_digits_is_warned_of_once),
        HOST_TEST(an_unknown_name_suggests_a_near_one),
        HOST_TEST(a_bare_template_and_its_name_count_together),
        HOST_TEST(overlaps_are_refused_even_after_removal),
        HOST_TEST(an_overlap_is_found_however_the_two_begin),
        HOST_TEST(gapless_counters_are_not_shared_with_other_modes),
        HOST_TEST(widening_carries_the_count_on_for_all_hosts),
        HOST_TEST(only_some_things_may_change),
        HOST_TEST(series_are_listed_by_name),
        HOST_TEST(snowflake_layouts_are_checked_and_show_their_end),
        HOST_TEST(a_mistyped_url_is_not_taken_for_a_file),
        cmocka_unit_test(a_preview_needs_no_store),
    };
    return HOST_RUN(SITE_FILE, tests) + HOST_RUN(SITE_REDIS_DURABLE, tests);
}
