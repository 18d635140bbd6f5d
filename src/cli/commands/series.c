/* The commands on stored definitions: series list, show and remove. */
#include "cli/commands/series.h"

#include "cli/commands.h"
#include "cli/output.h"

static void print_list(json_t *list)
{
    static const cli_column columns[] = {{"NAME", "name"},
                                         {"MODE", "mode"},
                                         {"TIMEZONE", "timezone"},
                                         {"TEMPLATE", "template"},
                                         {0}};
    if (json_array_size(list) == 0) {
        cli_note("there are no series yet; define one with \"bizid series add\"");
    } else {
        cli_print_table(list, columns);
    }
}

static bizid_status list(const cli_call *call, bizid_error *error)
{
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *json = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_series_list(store, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_list);
    return BIZID_OK;
}

const cli_command cli_series_list = {
    .name = "series list",
    .arguments = "",
    .summary = "List the series",
    .details = "Lists every series, and every template that was used without a name.\n",
    .examples = "bizid series list\n",
    .run = list,
};

bizid_status cli_show_series(const cli_call *call, bizid_store *store, bizid_error *error)
{
    bizid_series *series = NULL;
    g_autofree char *json = NULL;
    if (bizid_series_find(store, call->arguments[0], &series, error) ||
        bizid_series_show(series, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, cli_print_fields);
    return BIZID_OK;
}

static bizid_status show(const cli_call *call, bizid_error *error)
{
    g_autoptr(bizid_store) store = NULL;
    return cli_store_open(call, NULL, &store, error) ? error->status
                                                     : cli_show_series(call, store, error);
}

const cli_command cli_series_show = {
    .name = "series show",
    .arguments = "SERIES",
    .summary = "Show a definition",
    .details = "Shows a series' template, options and capacity, with an example. For a Snowflake\n"
               "series it shows the date on which the layout runs out.\n",
    .examples = "bizid series show order\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = show,
};

static bizid_status remove_series(const cli_call *call, bizid_error *error)
{
    const char *name = call->arguments[0];
    g_autoptr(bizid_store) store = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_series_remove(store, name, error)) {
        return error->status;
    }
    cli_print_outcome(call, json_pack("{ss}", "removed", name), "Removed %s. Its counters stay.",
                      name);
    return BIZID_OK;
}

const cli_command cli_series_remove = {
    .name = "series remove",
    .arguments = "SERIES",
    .summary = "Remove a definition, keeping its counters",
    .details = "Removes a definition. Its counters stay, so it goes on from where it was if it is\n"
               "added again, and no other series may print its numbers.\n",
    .examples = "bizid series remove order\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = remove_series,
};
