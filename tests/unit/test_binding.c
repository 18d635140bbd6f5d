#include "base/hash.h"
#include "format/parse/counter_name.h"
#include "store/records.h"
#include "support/templates.h"

#define APRIL OPTIONS(.fiscal_start = "04-01")
#define DAY "2024-01-01"

static void each_field_prints(void **state)
{
    const struct {
        const char *text;
        const char *date;
        uint64_t serial;
        const char *number;
        const bizid_pair *params;
        const bz_template_options *options;
    } cases[] = {
        {"SO{shop:7}{yyyyMMdd}{seq:5}", DAY, 1, "SODGDA0102024010100001",
         BIZID_PAIRS({"shop", "DGDA010"})},
        {"{{{seq}}}", DAY, INT64_MAX, "{9223372036854775807}"},
        {"{seq:21}", DAY, 201605131024011015, "000201605131024011015"},
        {"{seq:3:base32}", DAY, 1234, "16J"},
        {"{seq:base36}", DAY, 3000, "2BC"},
        {"{YYYYMMdd}-{seq}", "2025-12-31", 1, "20251231-1"},
        {"{yyyy-MM-ddTHH:mm}/{seq}", "2024-05-06T07:08", 1, "2024-05-06T07:08/1"},
        {"单{yy年MM月}{seq:2}", DAY, 1, "单24年01月01"},
        {"{yy}{doy}-{seq}", "2024-12-31", 1, "24366-1"},
        {"{weekyear}W{week}-{seq}", "2024-12-30", 1, "2025W01-1"},
        {"{weekyear}W{week}-{seq}", "2000-01-01", 1, "1999W52-1"},
        {"{weekyear:yy}W{week}-{seq}", "2021-01-03", 1, "20W53-1"},
        {"{fy:yy-yy}/{seq:4}", "2025-03-31", 1, "24-25/0001", NULL, APRIL},
        {"{fy:yy-yy}/{seq:4}", "2025-04-01", 1, "25-26/0001", NULL, APRIL},
        {"{fy:yyyy-yy}/{seq:4}", "2099-04-01", 1, "2099-00/0001", NULL, APRIL},
        {"{fy:yyyy} {fy:end:yy} {seq}", "2025-03-31", 1, "2024 25 1", NULL, APRIL},
        {"{shop:2}{seq:2}", DAY, 1, "北京01", BIZID_PAIRS({"shop", "\u3000北京 \r\n"})},
        {"{seq:2}{buyer:tail4}", DAY, 1, "016789", BIZID_PAIRS({"buyer", "123456789"})},
        {"{seq:2}{buyer:tail4}", DAY, 1, "0100é7", BIZID_PAIRS({"buyer", "é7"})},
        {"{user:shard16}-{seq}", DAY, 1, "02-1", BIZID_PAIRS({"user", "100000000000000000000002"})},
        /* The CRC-32 of "abc" is 891568578. */
        {"{user:shard1000}-{seq}", DAY, 1, "578-1", BIZID_PAIRS({"user", "abc"})},
        {"RB{seq:8}{check:s10}GB", DAY, 12345678, "RB123456785GB"},
        {"RB{seq:8}{check:s10}GB", DAY, 8, "RB000000080GB"},
        {"RB{seq:8}{check:s10}GB", DAY, 15, "RB000000155GB"},
        {"10614141{seq:9}{check:gs1}", DAY, 234567890, "106141412345678908"},
        {"RF{check:rf}{seq}", DAY, 539007547034, "RF18539007547034"},
        {"{seq}{check:luhn}", DAY, 123, "1230"},
        {"7992-7398-{seq:2}{check:luhn}", DAY, 71, "7992-7398-713"},
        {"176-{seq:7}{check:mod7}", DAY, 1234567, "176-12345675"},
        {"{seq}{check:mod97}", DAY, 794, "79444"},
        {"WEST12345698{seq}GB{check:mod97}", DAY, 765432, "WEST12345698765432GB82"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, cases[i].options);
        bz_binding binding = binding_of(compiled, cases[i].params, cases[i].date);
        bizid_number number;
        bz_layout_print(&binding.layout, NULL, cases[i].serial, &number);
        assert_string_equal(number.text, cases[i].number);
        assert_int_equal(number.length, strlen(cases[i].number));
    }
}

/* Stores hold these names and shards, and numbers follow from the hashes: none may ever change. */
static void names_labels_and_shards_are_fixed(void **state)
{
    const struct {
        const char *text;
        const char *name;
        const char *label;
        const bizid_pair *params;
        const bz_template_options *options;
    } cases[] = {
        {"SO{shop:7}{yyyyMMdd}{seq:5}", "SODGDA010{yyyy}{MM}{dd}#|day|2024-05-20",
         "SODGDA01020240520#####", BIZID_PAIRS({"shop", "dgda010"})},
        {"inv-{yyyyMM}-{seq:3}{check:luhn}", "INV-{yyyy}{MM}-#|year|2024", "inv-2024?\?-###?", NULL,
         OPTIONS(.reset = "year")},
        {"*{a}#{seq}", "\\*\\|\\{\\\\\\##|@eu|tenant=A\\|B", "*|{\\## (tenant=A|B)",
         BIZID_PAIRS({"a", "|{\\"}, {"tenant", "a|b"}),
         OPTIONS(.per = "tenant", .namespace_name = "EU")},
        {"{fy:yy-yy}/{seq:2}", "{fy:yy}-{fy:end:yy}/#|from 04-01|fiscal-year|2024-04-01",
         "24-25/##", NULL, APRIL},
        {"K{seq:3}", "K#|hour|2024-05-20T09:00", "K### (2024-05-20T09:00)", NULL,
         OPTIONS(.reset = "hour", .allow_repeats = true)},
        {"A{seq}|2024", "A#\\|2024", "A#|2024", NULL},
        {"{u:shard10}{seq:2}{u:tail2}", "7#", "7##??", BIZID_PAIRS({"u", "1237"})},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, cases[i].options);
        bz_binding binding = binding_of(compiled, cases[i].params, "2024-05-20T09:30");
        assert_string_equal(binding.name, cases[i].name);
        assert_int_equal(bz_placement(binding.name),
                         bz_hash_text(binding.name, binding.stem_length) >> 58);
        g_autofree char *label = bz_counter_label(compiled, binding.name);
        assert_string_equal(label, cases[i].label);
        assert_int_equal(bz_counter_belongs(compiled, cases[0].name), i == 0);
    }
    g_autoptr(bz_template) compiled = template_of("SO{yyyyMMdd}{seq:8:scramble}", NULL);
    bz_binding binding = binding_of(compiled, NULL, DAY);
    bizid_number number;
    bz_layout_print(&binding.layout, test_scrambler(), 1, &number);
    assert_string_equal(number.text, "SO2024010120610205");
    assert_int_equal(bz_placement(binding.name), 62);
}

static void what_prints_alike_counts_together(void **state)
{
    g_autoptr(bz_template) one = template_of("{a}{b}{yyyy}{MM}{seq:5}", NULL);
    g_autoptr(bz_template) wider = template_of("x{c:2}{yyyyMM}{seq:6}", NULL);
    bz_binding first = binding_of(one, BIZID_PAIRS({"a", "X"}, {"b", "23"}), DAY);
    bz_binding second = binding_of(one, BIZID_PAIRS({"b", "3"}, {"a", "x2"}), "2024-01-31");
    bz_binding third = binding_of(wider, BIZID_PAIRS({"c", "23"}), DAY);
    bz_binding later = binding_of(wider, BIZID_PAIRS({"c", "23"}), "2024-02-01");
    assert_string_equal(first.name, second.name);
    assert_string_equal(first.name, third.name);
    assert_string_not_equal(first.name, later.name);
    assert_int_equal(bz_placement(first.name), bz_placement(later.name));
    assert_int_equal(later.period, minute_of("2024-02-01"));

    g_autofree char *canonical = bz_params_canonical(one, BIZID_PAIRS({"b", " y"}, {"a", "x"}));
    assert_string_equal(canonical, "X Y");
}

static void shards_fill_evenly(void **state)
{
    enum { SHARDS = 64, EACH = 200 };
    g_autoptr(bz_template) compiled = template_of("SO{shop}-{yyyyMMdd}{seq:5}", NULL);
    unsigned counts[SHARDS] = {0};
    for (int i = 0; i < SHARDS * EACH; i++) {
        g_autofree char *shop = g_strdup_printf("%d", i);
        bz_binding binding = binding_of(compiled, BIZID_PAIRS({"shop", shop}), DAY);
        counts[bz_placement(binding.name)]++;
    }
    for (int shard = 0; shard < SHARDS; shard++) {
        assert_in_range(counts[shard], EACH * 3 / 4, EACH * 5 / 4);
    }
}

static void bad_parameters_are_named(void **state)
{
    g_autofree char *long_value = g_strnfill(65, 'x');
    g_autoptr(GString) wide = g_string_new("");
    for (int i = 0; i < BZ_PARAM_LENGTH_MAX; i++) {
        g_string_append(wide, "😀");
    }
    const struct {
        const bizid_pair *params;
        const char *mentions;
    } cases[] = {
        {NULL, "\"shop\" is missing"},
        {BIZID_PAIRS({"shpo", "AB"}), "did you mean shop?"},
        {BIZID_PAIRS({"colour", "AB"}), "takes shop, user"},
        {BIZID_PAIRS({"shop", "AB"}, {"shop", "AB"}), "twice"},
        {BIZID_PAIRS({"shop", "ABC"}), "exactly 2"},
        {BIZID_PAIRS({"user", " "}), "empty"},
        {BIZID_PAIRS({"user", NULL}), "empty"},
        {BIZID_PAIRS({"user", "a b"}), "space"},
        {BIZID_PAIRS({"user", "a\nb"}), "a\\x0ab"},
        {BIZID_PAIRS({"user", "a\u200bb"}), "invisible"},
        {BIZID_PAIRS({"user", "a\xe4"}), "not UTF-8"},
        {BIZID_PAIRS({"user", long_value}), "too long"},
        {BIZID_PAIRS({"shop", "AB"}, {"user", wide->str}), "255 bytes"},
    };
    g_autoptr(bz_template) compiled = template_of("{shop:2}{user}-{seq}", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bz_binding binding;
        bizid_error error;
        assert_int_equal(bz_bind(compiled, cases[i].params, 0, &binding, &error), BIZID_INVALID);
        assert_mentions(error.message, cases[i].mentions);
    }
}

static void the_length_limit_holds_for_each_number(void **state)
{
    g_autoptr(bz_template) compiled = template_of("{shop}-{seq}", OPTIONS(.max_length = 6));
    assert_int_equal(bz_template_describe(compiled)->end, 10000);
    assert_int_equal(binding_of(compiled, BIZID_PAIRS({"shop", "北京店"}), DAY).end, 100);
    bz_binding binding;
    bizid_error error;
    assert_int_equal(bz_bind(compiled, BIZID_PAIRS({"shop", "ABCDE"}), 0, &binding, &error),
                     BIZID_INVALID);
    assert_mentions(error.message, "--max-length is 6");
}

static void two_digits_never_stand_for_1999(void **state)
{
    g_autoptr(bz_template) compiled = template_of("{fy:yy-yy}/{seq:4}", APRIL);
    bz_binding binding;
    bizid_error error;
    assert_int_equal(bz_bind(compiled, NULL, 0, &binding, &error), BIZID_INVALID);
    assert_mentions(error.message, "from 2000-04-01");
}

static void assert_printers_agree(const bz_layout *layout, uint64_t first, uint64_t end)
{
    g_autoptr(GString) expected = g_string_new("");
    for (uint64_t serial = first; serial < end; serial++) {
        bizid_number printed;
        bz_layout_print(layout, test_scrambler(), serial, &printed);
        g_string_append_printf(expected, "%s\n", printed.text);
    }
    g_autoptr(GString) bulk = g_string_new("");
    char buffer[BIZID_NUMBER_MAX + 1];
    size_t size = 0;
    while ((size = bz_layout_print_run(layout, test_scrambler(), &first, end, '\n', buffer,
                                       sizeof buffer))) {
        g_string_append_len(bulk, buffer, (gssize)size);
    }
    assert_string_equal(bulk->str, expected->str);
}

static void all_printers_agree_from_a_cut_down_layout(void **state)
{
    static const char *const texts[] = {
        "9{seq:4}9",           "9{seq}9",
        "9{seq:13}",           "{seq:base36}",
        "{seq}{check:luhn}/X", "RF{check:rf}{seq}",
        "{seq:4:scramble}",    "A-PREFIX-OF-MORE-THAN-THIRTY-TWO-BYTES-{seq:5}"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(bz_template) compiled = template_of(texts[i], NULL);
        bz_binding binding = binding_of(compiled, NULL, DAY);
        g_autofree bz_layout *layout = g_memdup2(&binding.layout, bz_layout_size(&binding.layout));
        assert_printers_agree(layout, 0, 1400);
    }
    assert_printers_agree(&bz_decimal_layout, 999999999999999990, 1000000000000000010);
}

static void integers_print_as_printf_does(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (uint64_t i = 0; i < 20000; i++) {
        uint64_t wide = (uint64_t)g_rand_int(random) << 31 ^ g_rand_int(random);
        uint64_t value = i < 10000 ? i * 10001 : wide >> i % 63;
        bizid_number number;
        char expected[32];
        bz_print_integer(value, &number);
        g_snprintf(expected, sizeof expected, "%" G_GUINT64_FORMAT, value);
        assert_string_equal(number.text, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_prints),
        cmocka_unit_test(names_labels_and_shards_are_fixed),
        cmocka_unit_test(what_prints_alike_counts_together),
        cmocka_unit_test(shards_fill_evenly),
        cmocka_unit_test(bad_parameters_are_named),
        cmocka_unit_test(the_length_limit_holds_for_each_number),
        cmocka_unit_test(two_digits_never_stand_for_1999),
        cmocka_unit_test(all_printers_agree_from_a_cut_down_layout),
        cmocka_unit_test(integers_print_as_printf_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
