#include "cli/commands.h"
#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_LIMIT = 20 };

static void print_skips(const json_t *counter)
{
    size_t index = 0;
    const json_t *skip = NULL;
    json_array_foreach (json_object_get(counter, "skips"), index, skip) {
        cli_print("%s skipped %s to %s at %s: %s", cli_text(counter, "counter"),
                  cli_text(skip, "first"), cli_text(skip, "last"), cli_text(skip, "at"),
                  cli_text(skip, "cause"));
    }
}

static void print_remainder(uint64_t total, size_t listed)
{
    if (total > listed) {
        cli_print("... and %" PRIu64 " more; --limit 0 lists all.", total - listed);
    }
}

static void print_series(const json_t *series)
{
    static const cli_column columns[] = {{"COUNTER", "counter"},
                                         {"LAST", "last"},
                                         {"LEFT", "left"},
                                         {"USED", "share"},
                                         {"RUNS OUT", "exhausted_at"},
                                         {0}};
    const char *name = cli_text(series, "name");
    const char *template_text = cli_text(series, "template");
    bool named = *template_text && !g_str_equal(name, template_text);
    putchar('\n');
    cli_print("%s%s%s (%s)", name, named ? ": " : "", named ? template_text : "",
              cli_text(series, "mode"));

    const json_t *counters = json_object_get(series, "counters");
    size_t index = 0;
    json_t *counter = NULL;
    json_array_foreach (counters, index, counter) {
        double percent = json_number_value(json_object_get(counter, "percent"));
        json_object_set_new(counter, "share", json_sprintf("%.1f%%", percent));
    }
    if (json_array_size(counters) > 0) {
        cli_print_table(counters, columns);
    }
    json_array_foreach (counters, index, counter) {
        print_skips(counter);
    }
    print_remainder(cli_count(series, "counter_count"), json_array_size(counters));
}

static void print_incr_keys(const json_t *incr_keys)
{
    static const cli_column columns[] = {{"KEY", "key"}, {"VALUE", "value"}, {0}};
    const json_t *keys = json_object_get(incr_keys, "keys");
    const char *message = cli_text(incr_keys, "message");
    if (json_array_size(keys) == 0 && !*message) {
        return;
    }
    putchar('\n');
    cli_print("INCR keys of no series%s%s", *message ? " are stopped: " : "", message);
    if (json_array_size(keys) > 0) {
        cli_print_table(keys, columns);
    }
    print_remainder(cli_count(incr_keys, "key_count"), json_array_size(keys));
}

static void print_status(json_t *report)
{
    const json_t *store = json_object_get(report, "store");
    cli_print("Store: %s (%s, %s)", cli_text(store, "address"), cli_text(store, "kind"),
              cli_text(store, "state"));
    if (cli_count(report, "series") == 0) {
        cli_print("It has no series yet.");
    }
    size_t index = 0;
    const json_t *series = NULL;
    json_array_foreach (json_object_get(report, "series"), index, series) {
        print_series(series);
    }
    print_incr_keys(json_object_get(report, "incr_keys"));
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    uint64_t limit = cli_wants_json(call) ? 0 : DEFAULT_LIMIT;
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *json = NULL;
    if (cli_read_integer("limit", cli_flag_value(call, "limit"), 0, UINT32_MAX, &limit, error) ||
        cli_store_open(call, NULL, &store, error) ||
        bizid_status_report(store, call->arguments[0], limit, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_status);

    g_autoptr(json_t) report = json_loads(json, 0, NULL);
    const json_t *health = json_object_get(report, "store");
    if (g_str_equal(cli_text(health, "state"), "stopped")) {
        return cli_fail(error, BIZID_STOPPED, "%s", cli_text(health, "message"));
    }
    return BIZID_OK;
}

const cli_command cli_status = {
    .name = "status",
    .arguments = "[SERIES]",
    .summary = "Show counters and the capacity left",
    .details =
        "Lists each series' counters, the fullest open ones first: what is left, when it\n"
        "runs out at its present rate, and any numbers that a fault made it skip. Then come\n"
        "the INCR keys that belong to no series. It exits with 5 if the store is stopped.\n",
    .examples = "bizid status\n"
                "bizid status order --json\n",
    .flags = (const cli_flag[]){{"limit", "N", "Counters a series; 0 for all (20, all in JSON)", 0},
                                {0}},
    .max_arguments = 1,
    .run = run,
};
