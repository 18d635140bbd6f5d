#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>

static void print_recovery(json_t *report)
{
    static const cli_column columns[] = {
        {"SERIES", "series"}, {"COUNTER", "counter"}, {"FROM", "from"}, {"TO", "to"}, {0}};
    if (cli_count(report, "counters") > 0) {
        cli_print_table(json_object_get(report, "counters"), columns);
        putchar('\n');
    }
    uint64_t unlisted = cli_count(report, "counter_count") - cli_count(report, "counters");
    if (unlisted > 0) {
        cli_print("... and %" PRIu64 " more counters.", unlisted);
    }
    cli_print("Shards: %" PRIu64 ", of them recreated: %" PRIu64 ". Numbers read: %" PRIu64 ".",
              cli_count(report, "shards"), cli_count(report, "recreated"),
              cli_count(report, "numbers"));
    cli_print(json_is_true(json_object_get(report, "dry_run"))
                  ? "This was a dry run: nothing changed."
                  : "Recovered. Running hosts go on by themselves.");
}

static bizid_status forget_replica(const cli_call *call, const char *replica, bizid_error *error)
{
    if (call->count > 0 || cli_flag_value(call, "skip") || cli_flag_value(call, "dry-run") ||
        cli_flag_value(call, "definitions")) {
        return cli_fail(error, BIZID_INVALID,
                        "--forget-replica is a step of its own; run it with no evidence, --skip, "
                        "--definitions or --dry-run");
    }
    g_autoptr(bizid_store) store = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_forget_replica(store, replica, error)) {
        return error->status;
    }
    cli_print_outcome(call, json_pack("{ss}", "forgotten", replica),
                      "Replica %s is forgotten. Never promote it.", replica);
    return BIZID_OK;
}

static bizid_status recover(bizid_store *store, bizid_recovery *recovery, const char *evidence,
                            char **json, bizid_error *error)
{
    if (!evidence) {
        return bizid_recover(store, recovery, json, error);
    }
    cli_lines *lines = NULL;
    if (cli_lines_open(evidence, &lines, error)) {
        return error->status;
    }
    recovery->evidence = cli_lines_next;
    recovery->context = lines;
    return cli_lines_close(lines, bizid_recover(store, recovery, json, error), error);
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    const char *replica = cli_flag_value(call, "forget-replica");
    if (replica) {
        return forget_replica(call, replica, error);
    }
    const char *export = cli_flag_value(call, "definitions");
    if (g_strcmp0(export, "-") == 0 && g_strcmp0(call->arguments[0], "-") == 0) {
        return cli_fail(error, BIZID_INVALID,
                        "standard input cannot give both the definitions and the evidence; put "
                        "one in a file");
    }
    bizid_recovery recovery = {.dry_run = cli_flag_value(call, "dry-run") != NULL};
    g_autofree char *definitions = NULL;
    g_autoptr(bizid_store) store = NULL;
    if (cli_read_integer("skip", cli_flag_value(call, "skip"), 1, INT64_MAX, &recovery.skip,
                         error) ||
        (export && cli_read_text(export, &definitions, error)) ||
        cli_store_open(call, NULL, &store, error)) {
        return error->status;
    }
    recovery.definitions = definitions;
    g_autofree char *json = NULL;
    if (recover(store, &recovery, call->arguments[0], &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_recovery);
    return BIZID_OK;
}

const cli_command cli_recover = {
    .name = "recover",
    .arguments = "[FILE | -]",
    .summary = "Bring a stopped store back, without a repeat",
    .details = "The only way out of a stop, and the last step of restoring a backup. It only\n"
               "raises counters. Give it evidence: the numbers in your own database, one a line,\n"
               "in a file or on standard input. The highest of each counter is enough, unless the\n"
               "serial is scrambled. Where the store is only behind, --skip will do instead.\n",
    .examples = "bizid recover --dry-run - < issued.txt\n"
                "bizid recover --skip 10000\n"
                "bizid recover --forget-replica 10.0.0.7:6379\n",
    .flags =
        (const cli_flag[]){
            {"skip", "N", "Raise every counter by this much", 0},
            {"definitions", "FILE", "An export, if this host has no copy of the series", 0},
            {"dry-run", NULL, "Show what would change", 0},
            {"forget-replica", "ID", "Stop waiting for a replica, by address or run id", 0},
            {0}},
    .max_arguments = 1,
    .run = run,
};
