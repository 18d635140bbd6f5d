#include "cli/commands.h"
#include "cli/output.h"

static bizid_status run(const cli_call *call, bizid_error *error)
{
    const char *number = call->arguments[0];
    const char *reason = cli_flag_value(call, "reason");
    if (!reason) {
        return cli_fail(error, BIZID_INVALID,
                        "the ledger records why a number is void; add --reason TEXT");
    }
    g_autofree char *qualified = g_strjoinv(" ", call->arguments);
    g_autoptr(bizid_store) store = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_void(store, qualified, reason, error)) {
        return error->status;
    }
    cli_print_outcome(call, json_pack("{ss ss}", "number", number, "state", "void"), "%s is void.",
                      number);
    return BIZID_OK;
}

const cli_command cli_void = {
    .name = "void",
    .arguments = "NUMBER [name=value...] --reason TEXT",
    .summary = "Mark a gapless number as void",
    .details = "Marks a number of a gapless series as void. It stays in the ledger, and is never\n"
               "issued again. Voiding it again succeeds, and keeps the first reason. Add\n"
               "name=value for a parameter that is not printed, or series=NAME if several fit.\n",
    .examples = "bizid void INV-2024-0002 --reason 'order cancelled'\n",
    .flags = (const cli_flag[]){{"reason", "TEXT", "Why, for the ledger", 0}, {0}},
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
