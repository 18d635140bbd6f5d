#include "format/overlap/overlap.h"
#include "format/parse/parse.h"
#include "support/templates.h"

static bool leads_agree(const bz_template *a, const bz_template *b)
{
    g_autofree char *one = bz_overlap_lead(a);
    g_autofree char *other = bz_overlap_lead(b);
    return g_str_has_prefix(one, other) || g_str_has_prefix(other, one);
}

static void verdicts_on_everyday_pairs(void **state)
{
    const struct {
        const char *a;
        const char *b;
        bz_overlap_kind overlap;
        const char *example;
        const bz_template_options *a_options;
        const bz_template_options *b_options;
    } cases[] = {
        {"SO{shop}{yyyyMMdd}{seq:5}", "PO{shop}{yyyyMMdd}{seq:5}", BZ_DISJOINT},
        {"{shop}-SO-{seq}", "{shop}-PO-{seq}", BZ_DISJOINT},
        {"{shop:3}A{yy}{seq:4}", "{shop:3}{yyyy}{seq:3}", BZ_DISJOINT},
        {"A{yyyy}{seq:2}", "A3000{seq:2}", BZ_DISJOINT},
        {"A{yyMM}{seq:2}", "A{yy}13{seq:2}", BZ_DISJOINT},
        {"A{seq}", "A0{seq}", BZ_DISJOINT},
        {"{seq:5}", "{seq:5:base36}", BZ_DISJOINT, NULL, OPTIONS(.namespace_name = "eu")},
        {"A{yyyyMM}{seq:5}", "a{yyyy}{MM}{seq:6}", BZ_SHARES},
        {"A{seq:5}", "A{seq}", BZ_SHARES},
        {"A{seq:5}", "A{seq:6:base36}", BZ_SHARES},
        {"A{seq:5}", "A{seq:5}{check:luhn}{u:tail2}", BZ_SHARES},
        {"{shop}-{seq:5}", "INV-{seq:5}", BZ_SHARES},
        {"{shop:2}{seq:5}", "北京{seq:5}", BZ_SHARES},
        {"A{seq:5:scramble}", "A{seq:5:scramble}", BZ_SHARES},
        {"{s}{seq}", "{s}{seq}", BZ_SHARES, NULL, OPTIONS(.allow_repeats = true),
         OPTIONS(.allow_repeats = true)},
        {"INV-2027-{seq:4}", "INV-{yyyy}-{seq:4}", BZ_CLASHES, "INV-2027-1111"},
        {"A{seq:2}", "a{seq:2:base36}", BZ_CLASHES, "A11"},
        {"A{seq:2}", "A{seq:2:scramble}", BZ_CLASHES, "A11"},
        {"A{seq:2}{check:luhn}", "A{seq:3}", BZ_CLASHES},
        {"{shop}{seq:2}", "{shop}{seq:3}", BZ_CLASHES, "A111"},
        {"{yyMM}{seq:2}", "{yyMM}{seq:2}", BZ_CLASHES, "110111", OPTIONS(.reset = "year")},
        {"K{seq:2}", "K{seq:2}", BZ_CLASHES, "K11", OPTIONS(.per = "tenant")},
        {"K{seq:2}", "K{seq:2}", BZ_CLASHES, "K11", OPTIONS(.reset = "day", .allow_repeats = true)},
        {"{fy}{seq:2}", "{fy}{seq:2}", BZ_CLASHES, NULL, OPTIONS(.fiscal_start = "04-01"),
         OPTIONS(.fiscal_start = "07-01")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) a = template_of(cases[i].a, cases[i].a_options);
        g_autoptr(bz_template) b = template_of(cases[i].b, cases[i].b_options);
        char example[BIZID_NUMBER_MAX + 1] = "";
        if (bz_overlap(a, b, example) != cases[i].overlap ||
            bz_overlap(b, a, NULL) != cases[i].overlap) {
            fail_msg("%s beside %s: %s", cases[i].a, cases[i].b, example);
        }
        assert_true(cases[i].overlap == BZ_DISJOINT || leads_agree(a, b));
        if (cases[i].example) {
            assert_string_equal(example, cases[i].example);
        }
    }
}

static void bare_decimals_are_noticed(void **state)
{
    static const struct {
        const char *text;
        bool prints;
    } cases[] = {{"{seq}", true},    {"{yyyyMMdd}{seq:10}", true}, {"{shop}{seq:5}", true},
                 {"A{seq}", false},  {"{yyyyMMdd}{seq:5}", false}, {"0{seq:17}", false},
                 {"{seq:20}", false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(bz_template) compiled = template_of(cases[i].text, NULL);
        assert_int_equal(bz_prints_decimal(compiled, 17, 19, NULL), cases[i].prints);
    }
    g_autoptr(bz_template) bounded = template_of("{seq}", OPTIONS(.max_length = 16));
    assert_false(bz_prints_decimal(bounded, 17, 19, NULL));
}

/* All that a template prints from a small choice of parameters, dates and serials. */
typedef struct census {
    bz_template *compiled;
    GHashTable *origins;  /* from each number to its counter and serial */
    GHashTable *counters; /* names */
    bool repeats;
} census;

static char *origin_of(const bz_binding *binding, uint64_t serial)
{
    return g_strdup_printf("%s %" G_GUINT64_FORMAT, binding->name, serial);
}

static void count_binding(census *all, const bz_binding *binding)
{
    static const uint64_t serials[] = {0, 1, 10, 11, 36, 37, 100, 101, 110, 111, 370, 1111};
    g_hash_table_add(all->counters, g_strdup(binding->name));
    for (size_t i = 0; i < G_N_ELEMENTS(serials) && serials[i] < binding->end; i++) {
        bizid_number number;
        bz_layout_print(&binding->layout, NULL, serials[i], &number);
        char *upper = g_ascii_strup(number.text, -1);
        char *origin = origin_of(binding, serials[i]);
        const char *earlier = g_hash_table_lookup(all->origins, upper);
        all->repeats |= earlier && strcmp(earlier, origin) != 0;
        g_hash_table_insert(all->origins, upper, origin);
    }
}

/* The texts made of the literals that random_text() uses, from the shortest on. */
static void nth_value(unsigned n, char value[4])
{
    for (n++; n > 0; n = (n - 1) / 4) {
        *value++ = "a10-"[(n - 1) % 4];
    }
    *value = '\0';
}

static census take_census(const char *text)
{
    static const int years[] = {2000, 2001, 2010, 2011};
    census all = {NULL, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    assert_int_equal(bz_template_load(text, NULL, &all.compiled, NULL), BIZID_OK);
    unsigned ps = strstr(text, "{p}") ? 4 + 16 + 64 : 1;
    unsigned qs = strstr(text, "{q:1}") ? 4 : 1;
    for (unsigned i = 0; i < ps * qs * (strstr(text, "{yy}") ? 4 : 1); i++) {
        char p[4];
        char q[4];
        nth_value(i % ps, p);
        nth_value(i / ps % qs, q);
        const bizid_pair params[] = {{"p", p}, {qs > 1 ? "q" : NULL, q}, {NULL, NULL}};
        bz_binding binding;
        bz_minute minute = bz_midnight(years[i / ps / qs], 1, 1);
        assert_int_equal(bz_bind(all.compiled, params + (ps == 1), minute, &binding, NULL), 0);
        count_binding(&all, &binding);
    }
    return all;
}

static void free_census(census *all)
{
    bz_template_free(all->compiled);
    g_hash_table_unref(all->origins);
    g_hash_table_unref(all->counters);
}

static bz_overlap_kind brute_force(const census *a, const census *b)
{
    GHashTableIter each;
    void *key = NULL;
    void *origin = NULL;
    for (g_hash_table_iter_init(&each, a->origins); g_hash_table_iter_next(&each, &key, &origin);) {
        const char *other = g_hash_table_lookup(b->origins, key);
        if (other && strcmp(origin, other) != 0) {
            return BZ_CLASHES;
        }
    }
    for (g_hash_table_iter_init(&each, a->counters); g_hash_table_iter_next(&each, &key, NULL);) {
        if (g_hash_table_contains(b->counters, key)) {
            return BZ_SHARES;
        }
    }
    return BZ_DISJOINT;
}

static bool note_origin(void *origins, const bz_reading *reading)
{
    g_hash_table_add(origins, origin_of(&reading->binding, reading->serial));
    return true;
}

/* The census is partial, so a clash that it lacks must be borne out by reading the example. */
static void assert_two_origins(const bz_template *a, const bz_template *b, const char *example)
{
    g_autoptr(GHashTable) origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t length = strlen(example);
    assert_int_equal(bz_parse(&(bz_parser){a}, example, length, note_origin, origins, NULL), 0);
    assert_int_equal(bz_parse(&(bz_parser){b}, example, length, note_origin, origins, NULL), 0);
    if (g_hash_table_size(origins) < 2) {
        fail_msg("%s is no clash of %s and %s", example, bz_template_describe(a)->text,
                 bz_template_describe(b)->text);
    }
}

static char *random_text(GRand *random)
{
    static const char *const serials[] = {"{seq}", "{seq:1}", "{seq:2}", "{seq:2:base36}"};
    const char *pieces[] = {"A", "1", "0", "-", "{yy}", "{p}", "{q:1}"};
    GString *text = g_string_new(serials[g_rand_int_range(random, 0, G_N_ELEMENTS(serials))]);
    for (int count = g_rand_int_range(random, 0, 4); count > 0; count--) {
        const char **piece = &pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];
        g_string_insert(text, g_rand_int_range(random, 0, 3) ? 0 : -1, *piece);
        *piece = "";
    }
    return g_string_free(text, FALSE);
}

static void assert_agreement(const census *a, const census *b, unsigned counts[3])
{
    char example[BIZID_NUMBER_MAX + 1];
    bz_overlap_kind overlap = bz_overlap(a->compiled, b->compiled, example);
    bz_overlap_kind found = brute_force(a, b);
    if (overlap == BZ_CLASHES) {
        assert_two_origins(a->compiled, b->compiled, example);
    } else if (overlap != found) {
        fail_msg("%s beside %s: %d, but brute force finds %d",
                 bz_template_describe(a->compiled)->text, bz_template_describe(b->compiled)->text,
                 overlap, found);
    }
    assert_true(overlap == BZ_DISJOINT || leads_agree(a->compiled, b->compiled));
    counts[overlap]++;
}

static void overlap_agrees_with_brute_force(void **state)
{
    enum { TEMPLATES = 120 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    census sound[TEMPLATES];
    unsigned counts[3] = {0};
    for (size_t count = 0; count < TEMPLATES;) {
        g_autofree char *text = random_text(random);
        census all = take_census(text);
        char example[BIZID_NUMBER_MAX + 1];
        if (bz_overlaps_itself(all.compiled, example)) {
            assert_two_origins(all.compiled, all.compiled, example);
            free_census(&all);
            continue;
        }
        assert_false(all.repeats);
        sound[count++] = all;
        for (size_t i = 0; i < count; i++) {
            assert_agreement(&all, &sound[i], counts);
        }
    }
    for (size_t i = 0; i < TEMPLATES; i++) {
        free_census(&sound[i]);
    }
    assert_true(counts[BZ_DISJOINT] > 200 && counts[BZ_SHARES] > 200 && counts[BZ_CLASHES] > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_on_everyday_pairs),
        cmocka_unit_test(bare_decimals_are_noticed),
        cmocka_unit_test(overlap_agrees_with_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
