#include "cli/cli.h"

#include <inttypes.h>

const char *cli_flag_value(const cli_call *call, const char *name)
{
    return g_hash_table_lookup(call->flags, name);
}

bizid_status cli_read_integer(const char *flag, const char *text, uint64_t min, uint64_t max,
                              uint64_t *result, bizid_error *error)
{
    if (text && !g_ascii_string_to_unsigned(text, 10, min, max, result, NULL)) {
        return cli_fail(error, BIZID_INVALID,
                        "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                        flag, min, max, cli_quotable(text));
    }
    return BIZID_OK;
}

bizid_status cli_read_duration(const char *flag, const char *text, uint32_t *milliseconds,
                               bizid_error *error)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}};
    static const double longest = 24 * 3600000.0;

    if (!text) {
        return BIZID_OK;
    }
    char *unit = NULL;
    double amount = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double total = amount * units[i].milliseconds;
        if (g_str_equal(unit, units[i].name) && total >= 1 && total <= longest) {
            *milliseconds = (uint32_t)total;
            return BIZID_OK;
        }
    }
    return cli_fail(error, BIZID_INVALID,
                    "--%s takes a time from 1ms to 24h with its unit, such as 100ms, 5s or 2m, "
                    "not \"%s\"",
                    flag, cli_quotable(text));
}

bizid_status cli_read_params(char **arguments, bizid_pair **params, bizid_error *error)
{
    *params = g_new0(bizid_pair, g_strv_length(arguments) + 1);
    for (size_t i = 0; arguments[i]; i++) {
        char *equals = arguments[i] + strcspn(arguments[i], "=:");
        if (*equals != '=' || equals == arguments[i]) {
            return cli_fail(error, BIZID_INVALID,
                            "\"%s\" is not a parameter; write name=value, as in shop=DGDA010",
                            cli_quotable(arguments[i]));
        }
        *equals = '\0';
        (*params)[i] = (bizid_pair){arguments[i], equals + 1};
    }
    return BIZID_OK;
}
