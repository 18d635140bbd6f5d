#include "format/template/date_part.h"
#include "support/templates.h"

static const bz_month_day april = {4, 1};

static bz_zone *zone_of(const char *name)
{
    bz_zone *zone = NULL;
    assert_int_equal(bz_zone_load(name, &zone, NULL), BIZID_OK);
    return zone;
}

static int64_t instant_of(const char *text)
{
    int64_t instant = 0;
    assert_int_equal(bz_instant_parse(text, &instant, NULL), BIZID_OK);
    return instant;
}

static void every_day_agrees_with_glib(void **state)
{
    GDate date = {0};
    g_date_set_dmy(&date, 1, G_DATE_JANUARY, BZ_FIRST_YEAR);
    for (bz_minute day = 0; day < BZ_MINUTE_END; day += BZ_DAY_MINUTES) {
        bz_minute minute = day + day / BZ_DAY_MINUTES % BZ_DAY_MINUTES;
        bz_civil civil = bz_civil_from_minute(minute);
        assert_int_equal(civil.year, g_date_get_year(&date));
        assert_int_equal(civil.month, g_date_get_month(&date));
        assert_int_equal(civil.day, g_date_get_day(&date));
        assert_int_equal(bz_minute_from_civil(civil), minute);
        assert_int_equal(bz_date_part_value(BZ_PART_WEEK, april, minute, &civil),
                         g_date_get_iso8601_week_of_year(&date));
        assert_int_equal(bz_date_part_value(BZ_PART_DAY_OF_YEAR, april, minute, &civil),
                         g_date_get_day_of_year(&date));
        for (bz_unit unit = BZ_YEAR; unit < BZ_UNITS; unit++) {
            bz_minute start = bz_period_start(unit, april, minute);
            bz_minute end = bz_period_end(unit, april, minute);
            assert_true(start <= minute && minute < end);
            assert_int_equal(bz_period_start(unit, april, end - 1), start);
            assert_int_equal(bz_period_start(unit, april, end), end);
        }
        g_date_add_days(&date, 1);
    }
    assert_int_equal(g_date_get_year(&date), BZ_LAST_YEAR + 1);
}

static uint64_t printed_values(unsigned parts, bz_month_day fiscal_start, bz_minute minute)
{
    bz_civil civil = bz_civil_from_minute(minute);
    uint64_t values = 0;
    for (bz_date_part part = 0; part < BZ_DATE_PARTS; part++) {
        if (parts & BZ_BIT(part)) {
            values = values * (bz_date_parts[part].most + 1) +
                     bz_date_part_value(part, fiscal_start, minute, &civil);
        }
    }
    return values;
}

static void assert_told_rightly(unsigned parts, bz_month_day fiscal_start)
{
    g_autoptr(GHashTable) first_days = g_hash_table_new(NULL, NULL);
    unsigned told = bz_units_told(parts, fiscal_start);
    for (bz_minute day = bz_first_printable(parts, fiscal_start); day < BZ_MINUTE_END;
         day += BZ_DAY_MINUTES) {
        void *values = GSIZE_TO_POINTER(printed_values(parts, fiscal_start, day)); // NOLINT
        void *first = NULL;
        if (!g_hash_table_lookup_extended(first_days, values, NULL, &first)) {
            g_hash_table_insert(first_days, values, GINT_TO_POINTER(day)); // NOLINT
            continue;
        }
        for (bz_unit unit = BZ_YEAR; unit < BZ_UNITS; unit++) {
            if (told & BZ_BIT(unit)) {
                assert_int_equal(bz_period_start(unit, fiscal_start, day),
                                 bz_period_start(unit, fiscal_start, GPOINTER_TO_INT(first)));
            }
        }
    }
}

/* If this failed, two periods would print alike, and a reset would repeat numbers. */
static void dates_that_print_alike_lie_in_one_period_of_each_unit_told(void **state)
{
    static const bz_date_part parts[] = {BZ_PART_SHORT_YEAR,
                                         BZ_PART_SHORT_WEEK_YEAR,
                                         BZ_PART_SHORT_FISCAL_YEAR,
                                         BZ_PART_MONTH,
                                         BZ_PART_WEEK,
                                         BZ_PART_DAY,
                                         BZ_PART_DAY_OF_YEAR};
    static const bz_month_day starts[] = {{1, 1}, {4, 1}, {4, 6}};
    for (unsigned choice = 1; choice < BZ_BIT(G_N_ELEMENTS(parts)); choice++) {
        unsigned chosen = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
            chosen |= choice & BZ_BIT(i) ? BZ_BIT(parts[i]) : 0;
        }
        bool fiscal = chosen & BZ_BIT(BZ_PART_SHORT_FISCAL_YEAR);
        for (size_t i = 0; i < (fiscal ? G_N_ELEMENTS(starts) : 1); i++) {
            assert_told_rightly(chosen, starts[i]);
        }
    }
}

static void dates_are_read_as_users_write_them(void **state)
{
    static const char *const cases[][2] = {
        {"2024-01-02", "2024-01-02T00:00"},
        {"20240102", "2024-01-02T00:00"},
        {"2024/1/2", "2024-01-02T00:00"},
        {" 2024-02-29\r\n", "2024-02-29T00:00"},
        {"2024-01-02 9:30", "2024-01-02T09:30"},
        {"2023-12-27T21:00Z", "2023-12-28T04:00"},
        {"2024-01-01t23:59:60.999999z", "2024-01-02T06:59"},
        {"2024-01-01T00:00:00+08:00", "2023-12-31T23:00"},
        {"2024-01-01 00:00:00 -0330", "2024-01-01T10:30"},
    };
    g_autoptr(bz_zone) jakarta = zone_of("Asia/Jakarta");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bz_minute minute = 0;
        char text[BZ_DATE_TEXT_SIZE];
        assert_int_equal(bz_date_parse(cases[i][0], jakarta, &minute, NULL), BIZID_OK);
        bz_minute_text(minute, BZ_MINUTE, text);
        assert_string_equal(text, cases[i][1]);
    }
}

static void bad_dates_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"2023-02-29", "does not exist"},      {"2024-31-01", "year, month, day"},
        {"01/02/2024", "2024-01-31"},          {"", "cannot read"},
        {"2024-01/02", "cannot read"},         {"2024-01-01T24:00", "does not exist"},
        {"1999-12-31", "2000 to 2099"},        {"9999-01-01", "2000 to 2099"},
        {"2099-12-31T23:00Z", "2000 to 2099"}, {"2024-01-01x", "cannot read"},
    };
    g_autoptr(bz_zone) jakarta = zone_of("Asia/Jakarta");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bz_minute minute = 0;
        bizid_error error;
        assert_int_equal(bz_date_parse(cases[i][0], jakarta, &minute, &error), BIZID_INVALID);
        assert_mentions(error.message, cases[i][1]);
    }
}

static void bad_zones_name_the_fix(void **state)
{
    static const char *const cases[][2] = {
        {"UTC+8", "write +08:00"},
        {"GMT-03:30", "write -03:30"},
        {"Asia/Shangai", "Asia/Shanghai?"},
        {"asia/tokyo", "Asia/Tokyo?"},
        {"Jakarta", "Asia/Jakarta?"},
        {"CST-8", "unknown"},
        {"/etc/localtime", "unknown"},
        {"Asia", "unknown"},
        {"leapseconds", "unknown"},
        {"+25:00", "unknown"},
        {"", "unknown"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bz_zone *zone = NULL;
        bizid_error error;
        assert_int_equal(bz_zone_load(cases[i][0], &zone, &error), BIZID_INVALID);
        assert_mentions(error.message, cases[i][1]);
    }
}

static void the_local_zone_has_a_name_that_loads(void **state)
{
    static const char *const cases[][2] = {{"Asia/Tokyo", "Asia/Tokyo"},
                                           {":Europe/Paris", "Europe/Paris"},
                                           {"/usr/share/zoneinfo/Asia/Dubai", "Asia/Dubai"},
                                           {"CST-8", "+08:00"},
                                           {"UTC0", "UTC"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("TZ", cases[i][0], TRUE);
        g_autofree char *name = bz_local_zone_name();
        assert_string_equal(name, cases[i][1]);
        bz_zone_free(zone_of(name));
    }
}

static void the_next_change_follows_daylight_saving(void **state)
{
    static const char *const cases[][4] = {
        {"{yyyyMMdd}{seq}", "+08:00", "2024-01-01T10:00Z", "2024-01-02T00:00:00+08:00"},
        {"{yyyyMMdd}{seq}", "Europe/Berlin", "2024-03-30T23:30Z", "2024-04-01T00:00:00+02:00"},
        {"{yyyyMMddHH}{seq}", "Europe/Berlin", "2024-03-31T00:30Z", "2024-03-31T03:00:00+02:00"},
        {"{yyyyMMddHH}{seq}", "Europe/Berlin", "2024-10-27T00:30Z", "2024-10-27T03:00:00+01:00"},
        {"{yyyyMMddHHmm}{seq}", "Europe/Berlin", "2024-10-27T00:59Z", "2024-10-27T02:00:00+01:00"},
        {"{yyyyMMdd}{seq}", "America/Sao_Paulo", "2018-11-03T12:00Z", "2018-11-04T01:00:00-02:00"},
        {"{yyyy}{seq}", "Europe/Berlin", "2024-02-01T00:00Z", "2025-01-01T00:00:00+01:00"},
        {"{yyyyMM}{week}{seq}", "UTC", "2024-01-30T00:00Z", "2024-02-01T00:00:00Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i][0], NULL);
        g_autoptr(bz_zone) zone = zone_of(cases[i][1]);
        g_autofree char *text =
            bz_instant_text(bz_template_next_change(compiled, zone, instant_of(cases[i][2])), zone);
        assert_string_equal(text, cases[i][3]);
    }
}

static void a_wall_time_is_its_first_instant(void **state)
{
    g_autoptr(bz_zone) berlin = zone_of("Europe/Berlin");
    assert_int_equal(bz_zone_instant(berlin, minute_of("2024-10-27T02:30")),
                     instant_of("2024-10-27T00:30Z"));
    assert_int_equal(bz_zone_instant(berlin, minute_of("2024-03-31T02:30")),
                     instant_of("2024-03-31T01:00Z"));
    g_autofree char *text = bz_instant_text(1288834974657, NULL);
    assert_string_equal(text, "2010-11-04T01:42:54.657Z");
    assert_int_equal(instant_of(text), 1288834974657);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_day_agrees_with_glib),
        cmocka_unit_test(dates_that_print_alike_lie_in_one_period_of_each_unit_told),
        cmocka_unit_test(dates_are_read_as_users_write_them),
        cmocka_unit_test(bad_dates_are_named),
        cmocka_unit_test(bad_zones_name_the_fix),
        cmocka_unit_test(the_local_zone_has_a_name_that_loads),
        cmocka_unit_test(the_next_change_follows_daylight_saving),
        cmocka_unit_test(a_wall_time_is_its_first_instant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
