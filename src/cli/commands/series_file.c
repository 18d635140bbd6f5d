/* Definitions as a file: series export and apply. */
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"

#include <stdio.h>

static bizid_status export(const cli_call *call, bizid_error *error)
{
    if (cli_wants_json(call)) {
        return cli_series_list.run(call, error);
    }
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *key_file = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_series_export(store, &key_file, error)) {
        return error->status;
    }
    fputs(key_file, stdout);
    return BIZID_OK;
}

const cli_command cli_series_export = {
    .name = "series export",
    .arguments = "",
    .summary = "Print the definitions as a file",
    .details =
        "Prints the definitions as a key file, which \"bizid series apply\" reads. It holds\n"
        "no counters and no secret. With --json, it is the same as \"bizid series list\".\n",
    .examples = "bizid series export > series.conf\n",
    .run = export,
};

static void print_changes(json_t *report)
{
    if (cli_count(report, "added") + cli_count(report, "changed") +
            cli_count(report, "unchanged") ==
        0) {
        cli_note("the file defines no series");
    }
    cli_print_fields(report);
}

static bizid_status apply(const cli_call *call, bizid_error *error)
{
    bool dry_run = cli_flag_value(call, "dry-run") != NULL;
    g_autofree char *key_file = NULL;
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *json = NULL;
    if (cli_read_text(call->arguments[0], &key_file, error) ||
        cli_store_open(call, NULL, &store, error) ||
        bizid_series_apply(store, key_file, dry_run, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_changes);
    if (dry_run && !cli_wants_json(call)) {
        cli_print("This was a dry run: nothing changed.");
    }
    return BIZID_OK;
}

const cli_command cli_series_apply = {
    .name = "series apply",
    .arguments = "FILE | -",
    .summary = "Add and change series from a file",
    .details = "Adds and changes series to match a file as \"bizid series export\" writes it. It\n"
               "is all or nothing. Series that the file leaves out stay as they are.\n",
    .examples = "bizid series apply series.conf --dry-run\n"
                "bizid series apply series.conf\n",
    .flags = (const cli_flag[]){{"dry-run", NULL, "Show what would change", 0}, {0}},
    .min_arguments = 1,
    .max_arguments = 1,
    .run = apply,
};
