#include "support/templates.h"

bz_template *template_of(const char *text, const bz_template_options *options)
{
    bizid_error error;
    bz_template *compiled = NULL;
    if (bz_template_compile(text, options, &compiled, &error) != BIZID_OK) {
        fail_msg("%s", error.message);
    }
    return compiled;
}

bz_minute minute_of(const char *date)
{
    g_autoptr(bz_zone) utc = g_time_zone_new_utc();
    bz_minute minute = 0;
    assert_int_equal(bz_date_parse(date, utc, &minute, NULL), BIZID_OK);
    return minute;
}

bz_binding binding_of(const bz_template *compiled, const bizid_pair *params, const char *date)
{
    bizid_error error;
    bz_binding binding = {0};
    if (bz_bind(compiled, params, minute_of(date), &binding, &error) != BIZID_OK) {
        fail_msg("%s", error.message);
    }
    return binding;
}

bz_scrambler *test_scrambler(void)
{
    static const uint8_t key[32] = {1, 2, 3};
    static bz_scrambler *scrambler;
    if (!scrambler) {
        assert_int_equal(bz_scrambler_new(key, sizeof key, &scrambler, NULL), BIZID_OK);
    }
    return scrambler;
}

void assert_mentions(const char *text, const char *part)
{
    if (!text || !strstr(text, part)) {
        fail_msg("\"%s\" does not mention \"%s\"", text ? text : "", part);
    }
}
