/* Lines of input: a template, a second one, then --reset, --fiscal-start, --per and --namespace. */
#include "format/overlap/overlap.h"
#include "format/parse/counter_name.h"
#include "format/parse/parse.h"

static bool assert_same_counter(void *binding, const bz_reading *reading)
{
    g_assert_cmpstr(reading->binding.name, ==, ((bz_binding *)binding)->name);
    g_assert_true(reading->serial == 1);
    return true;
}

static void print_and_read_back(const bz_template *compiled, bz_minute minute)
{
    static const uint8_t key[32];
    static bz_scrambler *scrambler;
    if (!scrambler) {
        bz_scrambler_new(key, sizeof key, &scrambler, NULL);
    }
    const bizid_pair *samples = bz_template_describe(compiled)->samples;
    bz_binding binding;
    if (bz_bind(compiled, samples, minute, &binding, NULL) != BIZID_OK) {
        return;
    }
    bizid_number number;
    bz_layout_print(&binding.layout, scrambler, 1, &number);
    g_assert_true(g_utf8_validate(number.text, -1, NULL) &&
                  g_utf8_validate(binding.name, -1, NULL));
    g_assert_null(strchr("*=!", binding.name[0]));
    g_assert_true(bz_counter_belongs(compiled, binding.name));
    g_free(bz_counter_label(compiled, binding.name));
    bz_parser parser = {compiled, scrambler, samples, minute};
    g_assert_true(bz_parse(&parser, number.text, number.length, assert_same_counter, &binding,
                           NULL) == BIZID_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { LINES = 6 };
    g_autofree char *input = g_strndup((const char *)data, size);
    g_auto(GStrv) split = g_strsplit(input ? input : "", "\n", LINES);
    const char *lines[LINES] = {"", "{seq}"};
    for (size_t i = 0; split[i]; i++) {
        lines[i] = split[i];
    }
    bz_template_options options = {lines[2], lines[3], lines[4], lines[5]};
    g_autoptr(bz_template) first = NULL;
    g_autoptr(bz_template) second = NULL;
    bizid_error error;
    if (bz_template_compile(lines[0], &options, &first, &error) != BIZID_OK) {
        g_assert_true(*error.message && g_utf8_validate(error.message, -1, NULL));
        return 0;
    }
    g_strfreev(bz_template_warnings(first));
    print_and_read_back(first, (bz_minute)(g_str_hash(lines[0]) % BZ_MINUTE_END));
    g_assert_true(bz_overlap(first, first, NULL) == BZ_SHARES);
    if (bz_template_compile(lines[1], &options, &second, NULL) == BIZID_OK) {
        char example[BIZID_NUMBER_MAX + 1];
        g_assert_true(bz_overlap(first, second, example) == bz_overlap(second, first, NULL));
    }
    return 0;
}
