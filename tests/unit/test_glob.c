#include "base/glob.h"
#include "support/host.h"

#include <string.h>

static void patterns_match_as_in_redis(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *pattern, *text;
        bool matches;
    } cases[] = {
        {"", "", true},         {"", "a", false},       {"*", "", true},
        {"a*", "a/b", true},    {"a*", "ba", false},    {"*a*b", "aaxbab", true},
        {"*a*b", "aba", false}, {"a?", "a", false},     {"?", "订", false},
        {"???", "订", true},    {"[a-c]x", "bx", true}, {"[c-a]", "b", true},
        {"[^a-c]", "b", false}, {"[!a]", "b", false},   {"[\\]]", "]", true},
        {"\\*", "*", true},     {"\\*", "a", false},    {"a\\", "a\\", true},
        {"[ab", "b", true},     {"A", "a", false},      {"a**", "a", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (bz_glob_matches(cases[i].pattern, strlen(cases[i].pattern), cases[i].text,
                            strlen(cases[i].text)) != cases[i].matches) {
            fail_msg("%s against %s", cases[i].pattern, cases[i].text);
        }
    }
    assert_true(bz_glob_matches("a\0*", 3, "a\0b", 3));
    assert_false(bz_glob_matches("a", 1, "a\0b", 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(patterns_match_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
