#include "cli/commands.h"
#include "cli/output.h"

/* Getting a series says that this process will issue, so that is only for a new template. */
static bizid_status find_series(bizid_store *store, const char *name, bizid_series **series,
                                bizid_error *error)
{
    bizid_status status = bizid_series_find(store, name, series, error);
    return status == BIZID_NOT_FOUND ? bizid_series_get(store, name, series, error) : status;
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    g_autofree bizid_pair *params = NULL;
    g_autoptr(bizid_store) store = NULL;
    bizid_series *series = NULL;
    bizid_number number;
    if (cli_read_params(call->arguments + 1, &params, error) ||
        cli_store_open(call, NULL, &store, error) ||
        find_series(store, call->arguments[0], &series, error) ||
        bizid_peek(series, &(bizid_request){params, cli_flag_value(call, "date"), NULL}, &number,
                   error)) {
        return error->status;
    }
    cli_print_outcome(call, json_pack("{ss}", "number", number.text), "%s", number.text);
    return BIZID_OK;
}

const cli_command cli_peek = {
    .name = "peek",
    .arguments = "SERIES [name=value...]",
    .summary = "Show the likely next number, using none",
    .details = "Shows the likely next number, for a draft or a form. It is not reserved: another\n"
               "caller may get it first.\n",
    .examples = "bizid peek order shop=DGDA010\n",
    .flags = (const cli_flag[]){CLI_DATE_FLAG, {0}},
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
