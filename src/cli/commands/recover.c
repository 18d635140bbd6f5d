#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>

enum { SHARDS = 64 };

static void print_rows(json_t *report, const char *member, const cli_column *columns,
                       const char *last)
{
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach (json_object_get(report, member), index, row) {
        if (json_is_null(json_object_get(row, last))) {
            json_object_set_new(row, last, json_string("none left"));
        }
    }
    if (index > 0) {
        cli_print_table(json_object_get(report, member), columns);
        putchar('\n');
    }
}

static void print_warnings(const json_t *report)
{
    size_t index = 0;
    const json_t *name = NULL;
    json_array_foreach (json_object_get(report, "exhausted"), index, name) {
        cli_print("%s is exhausted where it says \"none left\", until that period ends or its "
                  "serial is widened.",
                  json_string_value(name));
    }
    json_array_foreach (json_object_get(report, "closed"), index, name) {
        cli_print("%s scrambled its serials with a secret that is lost, so it is closed through "
                  "the period shown.",
                  json_string_value(name));
    }
    uint64_t shards = cli_count(report, "shards");
    if (shards > 0 && shards < SHARDS && cli_count(report, "floors") > 0) {
        cli_print("New counters in the other shards, which lost nothing, begin as usual.");
    }
    if (json_is_true(json_object_get(report, "incr_only"))) {
        cli_print("Only INCR keys were covered. After a restore, recover the series too, with a "
                  "list or a skip; a host that has stopped waits for that.");
    }
    if (json_is_true(json_object_get(report, "incr_stopped"))) {
        cli_print(
            "INCR keys stay stopped. If you use any, run \"bizid recover --incr-values FILE\", "
            "with a key and its value on each line; if not, \"bizid recover --unused INCR\".");
    }
}

static void print_recovery(json_t *report)
{
    static const cli_column counters[] = {{"SERIES", "series"},    {"COUNTER", "counter"},
                                          {"FROM", "from"},        {"TO", "to"},
                                          {"NEXT NUMBER", "next"}, {0}};
    static const cli_column floors[] = {
        {"NEW COUNTERS OF", "series"}, {"THROUGH", "through"}, {"BEGIN AT", "first"}, {0}};
    print_rows(report, "counters", counters, "next");
    uint64_t unlisted = cli_count(report, "counter_count") - cli_count(report, "counters");
    if (unlisted > 0) {
        cli_print("... and %" PRIu64 " more counters.", unlisted);
    }
    print_rows(report, "floors", floors, "first");
    if (cli_count(report, "shards") > 0) {
        cli_print("Shards: %" PRIu64 ", of them recreated: %" PRIu64 ".",
                  cli_count(report, "shards"), cli_count(report, "recreated"));
    }
    if (cli_count(report, "numbers") > 0) {
        cli_print("Numbers read: %" PRIu64 ".", cli_count(report, "numbers"));
    }
    print_warnings(report);
    const char *outcome = cli_text(report, "outcome");
    if (g_str_equal(outcome, "already_made")) {
        cli_print("This recovery has been made already, so nothing changed. If the store was "
                  "restored again since, export the list afresh, or give a larger skip.");
    } else if (g_str_equal(outcome, "nothing_to_do")) {
        cli_print("The store is not stopped, so there is nothing to do. A restored backup is not "
                  "intact, and needs a list or a skip.");
    } else if (json_is_true(json_object_get(report, "dry_run"))) {
        cli_print("This was a dry run: nothing changed.");
    } else {
        cli_print(json_is_true(json_object_get(report, "incr_only"))
                      ? "Recovered."
                      : "Recovered. Running hosts go on by themselves.");
    }
}

static bizid_status forget_replica(const cli_call *call, const char *replica, bizid_error *error)
{
    for (const cli_flag *flag = call->command->flags; flag->name; flag++) {
        bool given = !g_str_equal(flag->name, "forget-replica") && cli_flag_value(call, flag->name);
        if (given || call->count > 0) {
            return cli_fail(error, BIZID_INVALID,
                            "--forget-replica is a step of its own; run it with no %s%s",
                            given ? "--" : "", given ? flag->name : "list");
        }
    }
    g_autoptr(bizid_store) store = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_forget_replica(store, replica, error)) {
        return error->status;
    }
    cli_print_outcome(call, json_pack("{ss}", "forgotten", replica),
                      "Replica %s is forgotten. Never promote it.", replica);
    return BIZID_OK;
}

static bizid_status recover(bizid_store *store, bizid_recovery *recovery, const bizid_pair *options,
                            const char *list, char **json, bizid_error *error)
{
    if (!list) {
        return bizid_recover_with(store, recovery, options, json, error);
    }
    cli_lines *lines = NULL;
    if (cli_lines_open(list, &lines, error)) {
        return error->status;
    }
    recovery->evidence = cli_lines_next;
    recovery->context = lines;
    return cli_lines_close(lines, bizid_recover_with(store, recovery, options, json, error), error);
}

/* A plain --skip N goes into `skip`, and the other repeatable flags into `options`. */
static bizid_status read_series_flags(const cli_call *call, uint64_t *skip, GArray *options,
                                      bizid_error *error)
{
    for (const bizid_pair *flag = (void *)call->repeated->data; flag->name; flag++) {
        uint64_t earlier = *skip;
        if (!g_str_equal(flag->name, "skip") || strchr(flag->value, '=')) {
            g_array_append_vals(options, flag, 1);
        } else if (cli_read_integer("skip", flag->value, 1, INT64_MAX, skip, error)) {
            return error->status;
        } else if (earlier && earlier != *skip) {
            return cli_fail(error, BIZID_INVALID, "--skip N is given twice; keep one");
        }
    }
    return BIZID_OK;
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    const char *replica = cli_flag_value(call, "forget-replica");
    if (replica) {
        return forget_replica(call, replica, error);
    }
    const char *list = call->arguments[0];
    const char *export = cli_flag_value(call, "definitions");
    const char *values_file = cli_flag_value(call, "incr-values");
    if ((g_strcmp0(list, "-") == 0) + (g_strcmp0(export, "-") == 0) +
            (g_strcmp0(values_file, "-") == 0) >
        1) {
        return cli_fail(error, BIZID_INVALID,
                        "standard input can give only one of the list, the definitions and the "
                        "INCR values; put the others in files");
    }
    bizid_recovery recovery = {.dry_run = cli_flag_value(call, "dry-run") != NULL};
    g_autoptr(GArray) options = g_array_new(true, true, sizeof(bizid_pair));
    g_autofree char *definitions = NULL;
    g_autofree char *values = NULL;
    g_autoptr(bizid_store) store = NULL;
    if (read_series_flags(call, &recovery.skip, options, error) ||
        (export && cli_read_text(export, &definitions, error)) ||
        (values_file && cli_read_text(values_file, &values, error)) ||
        cli_store_open(call, NULL, &store, error)) {
        return error->status;
    }
    recovery.definitions = definitions;
    if (values) {
        g_array_append_val(options, ((bizid_pair){"incr-values", values}));
    }
    if (cli_flag_value(call, "intact")) {
        g_array_append_val(options, ((bizid_pair){"intact", "true"}));
    }
    g_autofree char *json = NULL;
    if (recover(store, &recovery, (void *)options->data, list, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_recovery);
    return BIZID_OK;
}

const cli_command cli_recover = {
    .name = "recover",
    .arguments = "[FILE | -]",
    .summary = "Bring a stopped store back, without a repeat",
    .details =
        "The only way out of a stop, and the last step of restoring a backup. It only\n"
        "raises counters. Give it a list: the numbers in your own database, one a line,\n"
        "in a file or on standard input. The highest of each counter is enough, unless the\n"
        "serial is scrambled. Where the store is only behind, --skip N will do instead.\n"
        "After a planned move that lost nothing, --intact needs neither.\n"
        "\n"
        "A series with no number in the list needs --unused SERIES or --skip SERIES=N; give\n"
        "each as often as you need. INCR keys count as a series called INCR, and stay\n"
        "stopped until one of those, --skip N or --incr-values covers them.\n"
        "\n"
        "Only --skip SERIES=N may exhaust a counter. A second run changes nothing.\n",
    .examples = "bizid recover --dry-run - < issued.txt\n"
                "bizid recover issued.txt --unused refund --incr-values keys.txt\n"
                "bizid recover --skip order=5000 --skip invoice=20 --unused INCR\n"
                "bizid recover --intact\n"
                "bizid recover --forget-replica 10.0.0.7:6379\n",
    .flags =
        (const cli_flag[]){
            {"intact", NULL, "You vouch that no acknowledged write was lost", 0},
            {"skip", "[SERIES=]N", "Raise that series' counters, or all, by this much", 0},
            {"unused", "SERIES", "It never issued a number", 0},
            {"incr-values", "FILE", "Lines of an INCR key and its last value", 0},
            {"definitions", "FILE", "An export, if this host has no copy of the series", 0},
            {"dry-run", NULL, "Show what would change", 0},
            {"forget-replica", "ID", "Stop waiting for a replica, by address or run id", 0},
            {0}},
    .repeatable = (const char *[]){"skip", "unused", NULL},
    .max_arguments = 1,
    .run = run,
};
