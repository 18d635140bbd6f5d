/* A template on the first line; the rest is read as a number, an INCR key and a counter's name. */
#include "format/parse/counter_name.h"
#include "format/parse/parse.h"

typedef struct subject {
    bz_scrambler *scrambler;
    const char *text;
} subject;

static bool assert_it_prints_again(void *context, const bz_reading *reading)
{
    const subject *number = context;
    bizid_number printed;
    bz_layout_print(&reading->binding.layout, number->scrambler, reading->serial, &printed);
    g_assert_true(g_ascii_strcasecmp(printed.text, number->text) == 0);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t key[32];
    static bz_scrambler *scrambler;
    if (!scrambler) {
        bz_scrambler_new(key, sizeof key, &scrambler, NULL);
    }
    const char *newline = size ? memchr(data, '\n', size) : NULL;
    if (!newline) {
        return 0;
    }
    size_t first_length = (size_t)(newline - (const char *)data);
    size_t length = size - first_length - 1;
    g_autofree char *first_line = g_strndup((const char *)data, first_length);
    g_autofree char *text = g_strndup(newline + 1, length);
    bz_template_options options = {
        .fiscal_start = "04-06", .per = size % 2 ? "tenant" : NULL, .allow_repeats = true};
    g_autoptr(bz_template) compiled = NULL;
    if (bz_template_compile(first_line, &options, &compiled, NULL) != BIZID_OK) {
        return 0;
    }
    bz_parser parser = {compiled, scrambler, BIZID_PAIRS({"tenant", "a"}),
                        bz_midnight(2024, 5, 20)};
    bizid_error error;
    bz_parse(&parser, newline + 1, length, assert_it_prints_again, &(subject){scrambler, text},
             &error);
    bz_binding binding;
    if (bz_parse_key(&parser, text, &binding, &error) == BIZID_OK) {
        g_assert_true(bz_counter_belongs(compiled, binding.name));
    }
    g_free(bz_counter_label(compiled, text));
    return 0;
}
