/* The commands that take a definition: series add, set and preview. */
#include "cli/commands.h"
#include "cli/commands/series.h"
#include "cli/output.h"

/* Spelled as the library's options. `preview` and `set` each take the list from some point on. */
enum { FIRST_FOR_TEMPLATES = 4, FIRST_CHANGEABLE = 11 };

static const cli_flag options[] = {
    {"snowflake", NULL, "64-bit Snowflake ids, with no template", 0},
    {"epoch", "TIME", "When a Snowflake's clock begins", 0},
    {"bits", "T,W,S", "A Snowflake's time, worker and sequence (41,10,12)", 0},
    {"uuid7", NULL, "UUIDv7, with no template", 0},

    {"timezone", "ZONE", "The zone of its dates, such as Asia/Shanghai (local)", 0},
    {"start", "N", "Each counter's first serial (1)", 0},
    {"reset", "PERIOD", "never, year, fiscal-year, month... (the finest printed)", 0},
    {"fiscal-start", "MM-DD", "The first day of the fiscal year", 0},
    {"per", "NAME", "A parameter that splits the counter but is not printed", 0},
    {"namespace", "NAME", "Count apart from series that print alike", 0},
    {"allow-repeats", NULL, "Let a number come again in a later period", 0},

    {"mode", "MODE", "ordered, block or gapless (ordered)", 0},
    {"max-length", "N", "Refuse a template that could print more characters", 0},
    {"block", "N", "A fixed block size (it adapts)", 0},
    {"warn-at", "PERCENT", "Warn when a counter is this full (80)", 0},
    {"keep", "DAYS", "How long a finished period stays open to backdating", 0},
    {"incr-match", "PATTERN", "INCR keys that match are its counters, for good", 0},
    {0},
};

typedef struct option_list {
    bizid_pair pairs[G_N_ELEMENTS(options)];
} option_list;

static option_list given_options(const cli_call *call)
{
    option_list given = {0};
    size_t count = 0;
    for (const cli_flag *flag = options; flag->name; flag++) {
        const char *value = cli_flag_value(call, flag->name);
        if (value) {
            given.pairs[count++] = (bizid_pair){flag->name, value};
        }
    }
    return given;
}

static bizid_status add(const cli_call *call, bizid_error *error)
{
    option_list given = given_options(call);
    g_autoptr(bizid_store) store = NULL;
    if (cli_store_open(call, NULL, &store, error) ||
        bizid_series_define(store, call->arguments[0], call->arguments[1], given.pairs, NULL,
                            error)) {
        return error->status;
    }
    return cli_show_series(call, store, error);
}

const cli_command cli_series_add = {
    .name = "series add",
    .arguments = "NAME [TEMPLATE]",
    .summary = "Define a series",
    .details = "Defines a series in the store, for all hosts. Adding the same one again succeeds.\n"
               "One that could print a number twice is refused. See \"bizid help templates\".\n"
               "\n"
               "  ordered  Each number is above all that its counter gave before, on any host\n"
               "  block    Fastest; rising within a thread; goes on through a store outage\n"
               "  gapless  Every number is in a ledger, issued or void; needs a request key\n",
    .examples = "bizid series add order 'SO{shop:7}{yyyyMMdd}{seq:5}' --timezone Asia/Shanghai\n"
                "bizid series add invoice 'INV-{yyyy}-{seq:4}' --mode gapless\n"
                "bizid series add id --snowflake\n",
    .flags = options,
    .min_arguments = 1,
    .max_arguments = 2,
    .run = add,
};

static bizid_status set(const cli_call *call, bizid_error *error)
{
    option_list given = given_options(call);
    if (!call->arguments[1] && !given.pairs[0].name) {
        return cli_fail(error, BIZID_INVALID,
                        "there is nothing to change; give a wider template or a flag, as in "
                        "\"bizid series set --help\"");
    }
    g_autoptr(bizid_store) store = NULL;
    if (cli_store_open(call, NULL, &store, error) ||
        bizid_series_set(store, call->arguments[0], call->arguments[1], given.pairs, error)) {
        return error->status;
    }
    return cli_show_series(call, store, error);
}

const cli_command cli_series_set = {
    .name = "series set",
    .arguments = "NAME [TEMPLATE]",
    .summary = "Widen a serial, or change an option",
    .details = "Widens the serial, which carries the count on, switches between ordered and\n"
               "block, or changes the options below. Running hosts follow within seconds.\n",
    .examples = "bizid series set order 'SO{shop:7}{yyyyMMdd}{seq:6}'\n"
                "bizid series set order --mode block\n",
    .flags = options + FIRST_CHANGEABLE,
    .min_arguments = 1,
    .max_arguments = 2,
    .run = set,
};

static bizid_status preview(const cli_call *call, bizid_error *error)
{
    option_list given = given_options(call);
    g_autofree bizid_pair *params = NULL;
    g_autofree char *json = NULL;
    if (cli_read_params(call->arguments + 1, &params, error) ||
        bizid_preview(call->arguments[0], given.pairs, &(bizid_request){.params = params}, &json,
                      error)) {
        return error->status;
    }
    cli_print_report(call, json, cli_print_fields);
    return BIZID_OK;
}

const cli_command cli_series_preview = {
    .name = "series preview",
    .arguments = "TEMPLATE [name=value...]",
    .summary = "Try a template, with no store",
    .details = "Shows the first numbers that a definition would print, and any warnings. Nothing\n"
               "is stored. Parameters that are not given get sample values.\n",
    .examples = "bizid series preview 'INV/{fy:yy-yy}/{seq:4}' --fiscal-start 04-01\n",
    .flags = options + FIRST_FOR_TEMPLATES,
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = preview,
};
