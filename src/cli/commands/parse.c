#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

static void print_readings(json_t *report)
{
    if (!json_is_true(json_object_get(report, "ambiguous"))) {
        cli_print_fields(report);
        return;
    }
    const json_t *readings = json_object_get(report, "readings");
    cli_print("%s is ambiguous: it can be read in these ways.", cli_text(report, "number"));
    size_t index = 0;
    json_t *reading = NULL;
    json_array_foreach (readings, index, reading) {
        putchar('\n');
        cli_print_fields(reading);
    }
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    g_autofree char *number = g_strjoinv(" ", call->arguments);
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *json = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_parse(store, number, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_readings);
    return BIZID_OK;
}

const cli_command cli_parse = {
    .name = "parse",
    .arguments = "NUMBER [name=value...]",
    .summary = "Take a number apart",
    .details = "Shows a number's series, parameters, date and serial, or a Snowflake id's time,\n"
               "worker and sequence. It fails on a wrong check digit. It does not say whether\n"
               "the number was issued. name=value gives a parameter that is not printed.\n",
    .examples = "bizid parse SODGDA0102024010100001\n",
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
