#include "cli/commands.h"
#include "cli/output.h"

static void print_copied(json_t *report)
{
    cli_print_fields(report);
    cli_print("Copied. The source is retired: point every host at the new store.");
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    g_autoptr(bizid_store) source = NULL;
    g_autoptr(bizid_store) target = NULL;
    g_autofree char *json = NULL;
    bizid_status status = call->count == 2
                              ? cli_store_open_at(call, call->arguments[0], NULL, &source, error)
                              : cli_store_open(call, NULL, &source, error);
    if (status || cli_store_open_at(call, call->arguments[call->count - 1], NULL, &target, error) ||
        bizid_copy(source, target, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_copied);
    return BIZID_OK;
}

const cli_command cli_copy = {
    .name = "copy",
    .arguments = "[FROM] TO",
    .summary = "Move a whole store, and retire the source",
    .details = "Moves every definition, counter and ledger to a store that is new or unused. The\n"
               "source is retired for good, so that the two cannot both issue. FROM is the\n"
               "current store unless it is given.\n",
    .examples = "bizid copy local redis://localhost:6379\n"
                "bizid copy /var/lib/bizid/store.db\n",
    .min_arguments = 1,
    .max_arguments = 2,
    .run = run,
};
