#include "base/hash.h"
#include "format/parse/counter_name.h"
#include "format/parse/parse.h"
#include "store/records.h"
#include "support/templates.h"

#define ORDER "SO{shop:7}{yyyyMMdd}{seq:5}"

static bool describe(void *context, const bz_reading *reading)
{
    char date[BZ_DATE_TEXT_SIZE];
    bz_minute_text(reading->minute, reading->period_guessed ? BZ_DAY : reading->precision, date);
    for (const bizid_pair *pair = reading->params; pair->name; pair++) {
        g_string_append_printf(context, "%s=%s ", pair->name, pair->value);
    }
    g_string_append_printf(context, "%s#%" G_GUINT64_FORMAT "%s;", date, reading->serial,
                           reading->lacks ? reading->lacks : "");
    return true;
}

static void numbers_are_read(void **state)
{
    const struct {
        const char *text;
        const char *number;
        const char *readings;
        const bz_template_options *options;
        const bizid_pair *hidden;
    } cases[] = {
        {ORDER, "SODGDA0102024010100417", "shop=DGDA010 2024-01-01#417;"},
        {ORDER, "sodgda0102024010100417", "shop=dgda010 2024-01-01#417;"},
        {"{a}{b}{seq:2}", "xyz07", "a=x b=yz #7;a=xy b=z #7;"},
        {"{shop}-{seq:base32}", "北-京-16j", "shop=北-京 #1234;"},
        {"{weekyear}W{week}-{seq}", "2025W01-9", "2024-12-30#9;"},
        {"{fy:yy-yy}/{seq:4}", "24-25/0001", "2024-04-01#1;", OPTIONS(.fiscal_start = "04-01")},
        {"{u:shard10}{seq:3}{v:tail4}", "70010042", "u=7 v=0042 #1;"},
        {"T{seq}", "T5", "#5tenant;", OPTIONS(.per = "tenant")},
        {"T{seq}", "T5", "tenant=a #5;", OPTIONS(.per = "tenant"), BIZID_PAIRS({"tenant", "a"})},
        {"{dd}{seq:3}", "31005", "2024-03-31#5;", OPTIONS(.allow_repeats = true)},
        {"{s}{seq}", "a12", "s=a #12;s=a1 #2;", OPTIONS(.allow_repeats = true)},
        {ORDER, "SODGDA0102024023000417", ""},
        {ORDER, "SODGDA010202401010041", ""},
        {ORDER, "SODGDA 102024010100417", ""},
        {"{seq}", "007", ""},
        {"{seq}", "9223372036854775808", ""},
        {"{a:1}{seq:2}{a:1}", "x01y", ""},
        {"{u:2}{u:shard10}{seq:2}", "17801", ""},
        {"{fy:yy-yy}/{seq:4}", "24-26/0001", "", OPTIONS(.fiscal_start = "04-01")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, cases[i].options);
        g_autoptr(GString) readings = g_string_new("");
        bz_parser parser = {compiled, NULL, cases[i].hidden, minute_of("2024-05-20")};
        bizid_error error;
        bizid_status status =
            bz_parse(&parser, cases[i].number, strlen(cases[i].number), describe, readings, &error);
        assert_string_equal(readings->str, cases[i].readings);
        assert_int_equal(status, readings->len ? BIZID_OK : BIZID_NOT_FOUND);
    }
}

static void a_wrong_check_digit_is_its_own_error(void **state)
{
    g_autoptr(bz_template) compiled = template_of("176-{seq:7}{check:mod7}", NULL);
    bz_parser parser = {compiled};
    bizid_error error;
    assert_int_equal(bz_parse(&parser, "176-12345679", 12, describe, NULL, &error), BIZID_INVALID);
    assert_mentions(error.message, "check digit");
    assert_int_equal(bz_parse(&parser, "177-12345675", 12, describe, NULL, NULL), BIZID_NOT_FOUND);
}

/* Without remembering dead ends, this would try some 10^13 cuts. */
static void many_free_parameters_end_soon(void **state)
{
    g_autoptr(bz_template) compiled = template_of("{a}{b}{c}{d}{e}{f}{g}{h}{seq:2}", NULL);
    g_autofree char *number = g_strnfill(200, 'x');
    g_autoptr(GString) readings = g_string_new("");
    bz_parser parser = {compiled};
    assert_int_equal(bz_parse(&parser, number, 200, describe, readings, NULL), BIZID_NOT_FOUND);
    number[198] = number[199] = '1';
    assert_int_equal(bz_parse(&parser, number, 200, describe, readings, NULL), BIZID_OK);
    g_auto(GStrv) each = g_strsplit(readings->str, ";", -1);
    assert_int_equal(g_strv_length(each) - 1, BZ_READINGS_MAX);
}

static void keys_of_incr_recipes_name_counters(void **state)
{
    const struct {
        const char *text;
        const char *key;
        const char *label;
        const bizid_pair *hidden;
    } cases[] = {
        {ORDER, "redis_biz_id_lock:SODGDA01020240101", "SODGDA01020240101#####"},
        {ORDER, "seq:DGDA010:2024-01-01", "SODGDA01020240101#####"},
        {ORDER, "order_id_seed:20240520", "SODGDA01020240520#####",
         BIZID_PAIRS({"shop", "DGDA010"})},
        {"ORD{yyyyMMdd}{seq:6}", "order_id_seed:20240520", "ORD20240520######"},
        {"ORD{yyMMdd}{seq:2}", "order_id_seed_20240520", "ORD240520##"},
        {"{shop}{yyyyMMdd}{seq:2}", "lock:A_120240101", "A_120240101##"},
        {"{shop}{yyyyMMdd}{seq:2}", "app:seed:A01_20240101", "A0120240101##"},
        {"SO{shop}{yyyy}{seq:2}", "lock:SOMASON2024", "SOMASON2024##"},
        {"SO{shop}{yyyy}{seq:2}", "lock_SOMASON2024", "SOMASON2024##"},
        {"{seq:4}/{yyyy}", "invoice:2024", "####/2024"},
        {"C{seq:4}", "customer_id", "C####"},
        {"{a}{b}{yy}{seq:2}", "app:seed:A1:B2:24", "A1B224##"},
        {"{a}{b}{yy}{seq:2}", "app:seed:A1B224", "A1B224##"},
        {"{shop}{yyyy}{seq:2}", "app:seed:2024", "A2024##", BIZID_PAIRS({"shop", "A"})},
        {"{shop}{yyyyMMdd}{seq:2}", "order_id_seed:20240520", NULL},
        {ORDER, "order_id_seed:20240520", NULL},
        {ORDER, "order_id_seed_20240520", NULL},
        {"ORD{yyyyMMdd}{seq:6}", "order_id_seed:20241320", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, NULL);
        bz_parser parser = {compiled, NULL, cases[i].hidden};
        bz_binding binding;
        assert_int_equal(bz_parse_key(&parser, cases[i].key, &binding, NULL),
                         cases[i].label ? BIZID_OK : BIZID_NOT_FOUND);
        if (cases[i].label) {
            g_autofree char *label = bz_counter_label(compiled, binding.name);
            assert_string_equal(label, cases[i].label);
        }
    }
}

#define PICK(random, choices) (choices)[g_rand_int_range((random), 0, G_N_ELEMENTS(choices))]

static bz_template *random_template(GRand *random)
{
    static const char *const pieces[] = {"A",         "-",      "单#",          "0",
                                         "{a}",       "{b:2}",  "{c:tail3}",    "{yyyyMM}",
                                         "{yy}{doy}", "{dd}",   "{fy:yy-yy}",   "{d:shard12}",
                                         "{a:tail1}", "{week}", "{HH}",         "{weekyear}",
                                         "{yyMMdd}",  "{e}",    "{weekyear:yy}"};
    static const char *const serials[] = {"{seq}",
                                          "{seq:3}",
                                          "{seq:base36}",
                                          "{seq:4:base32}",
                                          "{seq:5:scramble}",
                                          "{seq}{check:luhn}",
                                          "{check:rf}{seq:2:base36:scramble}",
                                          "{seq:8}{check:s10}"};
    static const char *const resets[] = {NULL, NULL, "never", "year", "week"};
    g_autoptr(GString) text = g_string_new(PICK(random, serials));
    for (int count = g_rand_int_range(random, 0, 6); count > 0; count--) {
        g_string_insert(text, g_rand_boolean(random) ? 0 : -1, PICK(random, pieces));
    }
    bz_template *compiled = NULL;
    bz_template_compile(text->str,
                        OPTIONS(.reset = PICK(random, resets), .fiscal_start = "04-06",
                                .per = g_rand_boolean(random) ? "tenant" : NULL),
                        &compiled, NULL);
    return compiled;
}

typedef struct issued {
    bz_binding binding;
    bizid_number number;
} issued;

static bool assert_same_counter_and_serial(void *context, const bz_reading *reading)
{
    const issued *original = context;
    assert_string_equal(reading->binding.name, original->binding.name);
    const bz_binding *bound = &original->binding;
    assert_int_equal(bz_placement(bound->name),
                     bz_hash_text(bound->name, bound->stem_length) >> 58);
    assert_int_equal(reading->binding.period, original->binding.period);
    assert_int_equal(reading->serial, original->number.serial);
    return true;
}

static void assert_round_trip(const bz_template *compiled, GRand *random)
{
    static const char *const values[] = {"12", "ab", "北京", "1-", "!|", "0A", "7", "2024011", "x"};
    const bz_template_facts *facts = bz_template_describe(compiled);
    bizid_pair params[BZ_PARAMS_MAX + 1] = {{0}};
    for (size_t i = 0; i < facts->parameter_count; i++) {
        int choices = strcmp(facts->parameters[i], "b") == 0 ? 6 : G_N_ELEMENTS(values);
        params[i] =
            (bizid_pair){facts->parameters[i], values[g_rand_int_range(random, 0, choices)]};
    }
    issued original;
    bz_minute minute = g_rand_int_range(random, 100 * BZ_DAY_MINUTES, BZ_MINUTE_END);
    assert_int_equal(bz_bind(compiled, params, minute, &original.binding, NULL), BIZID_OK);
    uint64_t serial =
        (g_rand_int(random) >> g_rand_int_range(random, 0, 32)) % original.binding.end;
    bz_layout_print(&original.binding.layout, test_scrambler(), serial, &original.number);

    bz_parser parser = {compiled, test_scrambler(), params, minute_of("2024-05-20")};
    g_autofree char *lower = g_ascii_strdown(original.number.text, -1);
    if (bz_parse(&parser, lower, strlen(lower), assert_same_counter_and_serial, &original, NULL)) {
        fail_msg("%s cannot read %s", facts->text, lower);
    }
    if (!bz_counter_belongs(compiled, original.binding.name)) {
        fail_msg("%s disowns %s", facts->text, original.binding.name);
    }
}

static void parsing_undoes_printing(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int accepted = 0; accepted < 1000;) {
        g_autoptr(bz_template) compiled = random_template(random);
        for (int i = 0; compiled && i < 20; i++) {
            assert_round_trip(compiled, random);
        }
        accepted += compiled != NULL;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read),
        cmocka_unit_test(a_wrong_check_digit_is_its_own_error),
        cmocka_unit_test(many_free_parameters_end_soon),
        cmocka_unit_test(keys_of_incr_recipes_name_counters),
        cmocka_unit_test(parsing_undoes_printing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
