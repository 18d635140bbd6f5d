#include "support/templates.h"

#define APRIL OPTIONS(.fiscal_start = "04-01")

typedef struct refusal {
    const char *text;
    const char *mentions;
    const bz_template_options *options;
} refusal;

static void assert_refusals(const refusal *cases, size_t count)
{
    for (const refusal *each = cases; each < cases + count; each++) {
        bz_template *compiled = NULL;
        bizid_error error;
        if (bz_template_compile(each->text, each->options, &compiled, &error) != BIZID_INVALID) {
            fail_msg("%s was accepted", each->text);
        }
        assert_null(compiled);
        assert_mentions(error.message, each->mentions);
    }
}

static void typos_get_a_suggestion(void **state)
{
    const refusal cases[] = {
        {"SO{yyyyMMd}{seq:5}", "did you mean {yyyyMMdd}?"},
        {"SO{yyy-MM}{seq:5}", "did you mean {yyyy-MM}?"},
        {"SO{%Y%m%d}{seq:5}", "did you mean {yyyyMMdd}?"},
        {"SO{yyyyMMddHHmmss}{seq:5}", "no finer than the minute"},
        {"SO{sqe:6}", "did you mean {seq:6}?"},
        {"SO{sequence}", "did you mean {seq:5}?"},
        {"SO{seq:5:base63}", "did you mean base36?"},
        {"SO{seq:5:scrambled}", "did you mean scramble?"},
        {"SO{seq:0}", "from 1 to 32"},
        {"SO{seq:5:6}", "one width"},
        {"SO{seq:scramble}", "needs a width"},
        {"SO{seq:20:scramble}", "from 1 to 19"},
        {"SO{seq:5}{check:lunh}", "did you mean {check:luhn}?"},
        {"SO{seq:5}{chek:luhn}", "did you mean check?"},
        {"SO{date}{seq:5}", "{yyyyMMdd}"},
        {"SO{count}", "reserved"},
        {"SO{shop:65}{seq:5}", "{shop:7}"},
        {"SO{shop:shard1}{seq:5}", "{shop:shard10}"},
        {"SO{shop id}{seq:5}", "cannot be a parameter"},
        {"{a:2}{seq:5}{a:3}", "another width"},
        {"{fy:yyy}{seq:5}", "{fy:yy-yy}"},
        {"SO{seq:5", "not closed"},
        {"SO{shop{seq:5}", "not closed"},
        {"SOseq:5}", "closes no field"},
        {"SO{}{seq:5}", "empty"},
        {"SO", "no serial"},
        {"", "no serial"},
        {"{seq:2}{seq:3}", "exactly one serial"},
        {"SO\n{seq}", "SO\\x0a{seq}"},
        {"\xef\xbb\xbfSO{seq}", "invisible"},
        {"SO\xff{seq}", "not UTF-8"},
        {"{check:luhn}{seq:5}", "move it after"},
        {"{seq:5}{check:rf}", "move it before"},
        {"RB{seq:7}{check:s10}GB", "{seq:8}"},
        {"{seq:7:base36}{check:mod7}", "decimal"},
    };
    assert_refusals(cases, G_N_ELEMENTS(cases));
}

static void carets_point_at_the_place(void **state)
{
    const refusal cases[] = {
        {"SO{yyyyMMd}{seq:5}", "\n  SO{yyyyMMd}{seq:5}\n    ^^^^^^^^^"},
        {"订单{sq:5}", "\n  订单{sq:5}\n      ^^^^^^"},
    };
    assert_refusals(cases, G_N_ELEMENTS(cases));
}

static void what_would_repeat_is_refused(void **state)
{
    const refusal cases[] = {
        {"{dd}{seq:3}", "Print {yyyyMMdd}, or use --reset never"},
        {"{yyyy}{week}{seq:3}", "{weekyear}{week}"},
        {"{weekyear}{MMdd}{seq:3}", "twice"},
        {"{yyyyMM}{HH}{seq:3}", "--reset month"},
        {"{yyyy}-{seq:3}", "which month", OPTIONS(.reset = "month")},
        {"{yyyy}-{seq:3}", "which fiscal-year",
         OPTIONS(.reset = "fiscal-year", .fiscal_start = "04-01")},
        {"{fy}{MM}{seq:3}", "--reset fiscal-year", OPTIONS(.fiscal_start = "04-06")},
        {"{store}{seq}", "such as A11, because nothing shows where {store} ends"},
        {"{a}{yyyy}{b}{seq:3}", "twice"},
    };
    assert_refusals(cases, G_N_ELEMENTS(cases));
}

static void bad_options_are_named(void **state)
{
    g_autofree char *long_text = g_strdup_printf("%0300d{seq}", 0);
    g_autofree char *longer_text = g_strdup_printf("%0600d{seq}", 0);
    const refusal cases[] = {
        {"SINV-{fy:yyyy-yy}-{seq:5}", "18 characters, and --max-length is 16",
         OPTIONS(.fiscal_start = "04-01", .max_length = 16)},
        {"{fy}{seq:5}", "--fiscal-start"},
        {"{fy}{seq:5}", "every year has", OPTIONS(.fiscal_start = "02-29")},
        {"{seq:5}", "never, year", OPTIONS(.reset = "often")},
        {"{seq:5}", "--namespace", OPTIONS(.namespace_name = "a|b")},
        {"{shop:2}{seq:5}", "already has", OPTIONS(.per = "shop")},
        {"{seq:5}", "cannot be a parameter", OPTIONS(.per = "a,,b")},
        {long_text, "at most 255"},
        {longer_text, "over 512 bytes"},
        {"{a}{b}{c}{d}{e}{f}{g}{h}{i}{seq:5}", "at most 8"},
        {"{a}{b}{a}{seq:5}", "printed twice"},
    };
    assert_refusals(cases, G_N_ELEMENTS(cases));
}

static void the_reset_is_the_finest_unit_printed(void **state)
{
    const struct {
        const char *text;
        bz_unit reset;
        const bz_template_options *options;
    } cases[] = {
        {"A{seq}", BZ_NEVER},
        {"{yy}{seq}", BZ_YEAR},
        {"{fy}{seq}", BZ_FISCAL_YEAR, APRIL},
        {"{fy}{MM}{seq}", BZ_MONTH, APRIL},
        {"{weekyear}{week}{seq}", BZ_WEEK},
        {"{yy}{doy}{seq}", BZ_DAY},
        {"{seq:3}/{dd.MM.yyyy}", BZ_DAY},
        {"{yyyyMMdd}{HH}{mm}{seq}", BZ_MINUTE},
        {"{yyyyMM}{seq}", BZ_YEAR, OPTIONS(.reset = "year")},
        {"{dd}{seq}", BZ_NEVER, OPTIONS(.reset = "never")},
        {"{dd}{seq:3}", BZ_DAY, OPTIONS(.allow_repeats = true)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, cases[i].options);
        assert_int_equal(bz_template_describe(compiled)->reset, cases[i].reset);
        assert_int_equal(bz_template_describe(compiled)->daily, cases[i].reset >= BZ_DAY);
    }
}

static void it_describes_itself(void **state)
{
    g_autoptr(bz_template) compiled =
        template_of("{shop:7}{yy}{seq:3:base36}{buyer:tail4}", OPTIONS(.per = "tenant, app"));
    const bz_template_facts *facts = bz_template_describe(compiled);
    g_autofree char *names = g_strjoinv(" ", (char **)facts->parameters);
    assert_string_equal(names, "shop buyer app tenant");
    assert_int_equal(facts->end, 36 * 36 * 36);
    assert_true(facts->spread && facts->has_tail && !facts->has_shard);
    assert_int_equal(binding_of(compiled, facts->samples, "2024-01-01").layout.length, 16);

    g_autoptr(bz_template) unpadded = template_of("{seq}{buyer:tail4}", NULL);
    assert_int_equal(bz_template_describe(unpadded)->end, UINT64_C(1) << 63);
    assert_false(bz_template_describe(unpadded)->spread);
}

static void spellings_compare_equal_and_serials_widen(void **state)
{
    g_autoptr(bz_template) one = template_of("A{yyyy-MM}{seq:5}", NULL);
    g_autoptr(bz_template) same = template_of("A{YYYY}-{mm}{ SEQ:05 }", OPTIONS(.reset = "month"));
    g_autoptr(bz_template) other = template_of("A{yyyy-MM}{seq:6:base36}", NULL);
    g_autofree char *text = bz_template_widened_text(one);
    g_autoptr(bz_template) wider = template_of(text, NULL);
    assert_string_equal(text, "A{yyyy-MM}{seq:6}");
    assert_string_equal(bz_template_describe(one)->canonical,
                        bz_template_describe(same)->canonical);
    assert_string_not_equal(bz_template_describe(one)->canonical,
                            bz_template_describe(wider)->canonical);
    assert_true(bz_template_widens(same, wider));
    assert_false(bz_template_widens(wider, one));
    assert_false(bz_template_widens(one, same));
    assert_false(bz_template_widens(one, other));
}

static void regrets_are_warned_of(void **state)
{
    const refusal cases[] = {
        {"{yyyyMMdd}{seq:8}", "16 digits"},
        {"{shop}{seq:5}", "could not be widened"},
        {"{seq:5:base36}{check:luhn}", "letters"},
        {"{yyyy}{seq:5}", "no effect", APRIL},
        {"{yyyyMMdd}{seq:7}", NULL},
        {"A{yyyyMMdd}{seq:8}", NULL},
        {"{shop}-{seq:5}", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, cases[i].options);
        g_auto(GStrv) warnings = bz_template_warnings(compiled);
        assert_int_equal(g_strv_length(warnings), cases[i].mentions != NULL);
        if (cases[i].mentions) {
            assert_mentions(warnings[0], cases[i].mentions);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typos_get_a_suggestion),
        cmocka_unit_test(carets_point_at_the_place),
        cmocka_unit_test(what_would_repeat_is_refused),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(the_reset_is_the_finest_unit_printed),
        cmocka_unit_test(it_describes_itself),
        cmocka_unit_test(spellings_compare_equal_and_serials_widen),
        cmocka_unit_test(regrets_are_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
