#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"

#include <unistd.h>

static bool names_parameter(const json_t *definition, const char *argument)
{
    size_t index = 0;
    const json_t *parameter = NULL;
    json_array_foreach (json_object_get(definition, "parameters"), index, parameter) {
        const char *name = json_string_value(parameter);
        if (g_str_has_prefix(argument, name) && argument[strlen(name)] == '=') {
            return true;
        }
    }
    return false;
}

/* A number may have "=" in it too, so only the series can tell which arguments are parameters. */
static bizid_status split_arguments(bizid_series *series, char **arguments, bizid_pair **hidden,
                                    char ***numbers, bizid_error *error)
{
    g_autofree char *json = NULL;
    bizid_status status = bizid_series_show(series, &json, error);
    if (status != BIZID_OK) {
        return status;
    }
    g_autoptr(json_t) definition = json_loads(json, 0, NULL);
    g_autoptr(GPtrArray) params = g_ptr_array_new();
    GPtrArray *others = g_ptr_array_new();
    for (; *arguments; arguments++) {
        g_ptr_array_add(names_parameter(definition, *arguments) ? params : others, *arguments);
    }
    g_ptr_array_add(params, NULL);
    g_ptr_array_add(others, NULL);
    *numbers = (char **)g_ptr_array_free(others, FALSE);
    return cli_read_params((char **)params->pdata, hidden, error);
}

static const char *next_argument(void *context, size_t *length)
{
    char ***rest = context;
    *length = **rest ? strlen(**rest) : 0;
    return **rest ? *(*rest)++ : NULL;
}

static bizid_status adopt_numbers(bizid_series *series, const bizid_pair *hidden, char **numbers,
                                  char **json, bizid_error *error)
{
    if (!numbers[0] && isatty(STDIN_FILENO)) {
        return cli_fail(error, BIZID_INVALID,
                        "there is nothing to adopt; give numbers, - for standard input, or "
                        "--from-redis");
    }
    if (numbers[0] && (numbers[1] || !g_str_equal(numbers[0], "-"))) {
        return bizid_adopt(series, hidden, next_argument, (void *)&numbers, json, error);
    }
    cli_lines *lines = NULL;
    if (cli_lines_open("-", &lines, error)) {
        return error->status;
    }
    return cli_lines_close(lines, bizid_adopt(series, hidden, cli_lines_next, lines, json, error),
                           error);
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    const char *url = cli_flag_value(call, "from-redis");
    const char *match = cli_flag_value(call, "match");
    if (!url != !match) {
        return cli_fail(error, BIZID_INVALID,
                        "--from-redis and --match go together, as in --from-redis "
                        "redis://localhost:6379 --match 'order_id_seed:*'");
    }
    g_autoptr(bizid_store) store = NULL;
    bizid_series *series = NULL;
    g_autofree bizid_pair *hidden = NULL;
    g_autofree char **numbers = NULL;
    if (cli_store_open(call, NULL, &store, error) ||
        bizid_series_get(store, call->arguments[0], &series, error) ||
        split_arguments(series, call->arguments + 1, &hidden, &numbers, error)) {
        return error->status;
    }
    if (url && numbers[0]) {
        return cli_fail(error, BIZID_INVALID, "give numbers or --from-redis, not both");
    }
    g_autofree char *json = NULL;
    if (url ? bizid_adopt_from_redis(series, hidden, url, match, &json, error)
            : adopt_numbers(series, hidden, numbers, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, cli_print_fields);
    return BIZID_OK;
}

const cli_command cli_adopt = {
    .name = "adopt",
    .arguments = "SERIES [name=value...] [NUMBER... | -]",
    .summary = "Go on from numbers that were issued elsewhere",
    .details = "Raises counters past numbers that another system issued, and never lowers one.\n"
               "With -, it reads one number a line from standard input. A bad line is named, and\n"
               "nothing changes. Give name=value only for parameters that numbers do not print.\n",
    .examples = "bizid adopt order SODGDA0102024010100417\n"
                "bizid adopt order - < orders.txt\n"
                "bizid adopt order --from-redis redis://old:6379 --match 'order_id_seed:*'\n",
    .flags = (const cli_flag[]){{"from-redis", "URL", "Read the counters of an INCR recipe", 0},
                                {"match", "PATTERN", "Which keys those are, as for SCAN", 0},
                                {0}},
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
