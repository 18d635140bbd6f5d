#include "cli/commands.h"
#include "cli/output.h"

static bizid_status run(const cli_call *call, bizid_error *error)
{
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *url = NULL;
    if (cli_store_open(call, NULL, &store, error) ||
        bizid_init(store, cli_flag_value(call, "fresh") != NULL, error) ||
        bizid_address_with_id(store, &url, error)) {
        return error->status;
    }
    if (cli_wants_json(call)) {
        g_autoptr(json_t) report = json_pack("{sb ss}", "initialised", true, "url", url);
        cli_print_json(report);
        return BIZID_OK;
    }
    cli_print("The store is ready. \"bizid doctor\" says which faults it rides through.");
    cli_print("Give hosts this address, which opens no other store: %s", url);
    return BIZID_OK;
}

const cli_command cli_init = {
    .name = "init",
    .arguments = "",
    .summary = "Create the store; once for each Redis",
    .details = "Creates the store. Redis needs this once, because a Redis that was never used\n"
               "looks just like one that was wiped. A file is created on first use.\n"
               "\n"
               "It prints the store's address with ?id=. A host that is given that refuses any\n"
               "other store, and never creates one.\n"
               "\n"
               "It fails where a store exists, and where this host remembers one. If that store\n"
               "was lost, use \"bizid recover\": --fresh issues the same numbers again.\n",
    .examples = "bizid init --store redis://localhost:6379\n",
    .flags = (const cli_flag[]){{"fresh", NULL, "Start from 1 where a store was lost", 0}, {0}},
    .run = run,
};
