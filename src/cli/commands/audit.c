#include "cli/commands.h"
#include "cli/output.h"
#include "server/audit_json.h"

#include <stdio.h>

static const cli_column entry_columns[] = {{"NUMBER", "number"},
                                           {"STATE", "state"},
                                           {"ISSUED AT", "issued_at"},
                                           {"KEY", "key"},
                                           {"REASON", "reason"}};

typedef struct ledger_listing ledger_listing;

typedef struct ledger_format {
    const char *name;
    void (*print_entry)(ledger_listing *listing, const json_t *entry);
    void (*print_end)(const ledger_listing *listing, json_t *summary);
} ledger_format;

struct ledger_listing {
    const ledger_format *format;
    uint64_t count;
    size_t widths[G_N_ELEMENTS(entry_columns)];
};

/* ---- A table, whose columns widen as it goes, since it is not held in memory ---- */

/* A NULL entry gives the headings. */
static void print_table_row(ledger_listing *listing, const json_t *entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(entry_columns); i++) {
        const cli_column *column = &entry_columns[i];
        const char *text =
            entry ? json_string_value(json_object_get(entry, column->member)) : column->heading;
        if (i + 1 < G_N_ELEMENTS(entry_columns)) {
            cli_print_cell(text ? text : "-", &listing->widths[i]);
        } else {
            cli_print("%s", text ? text : "-");
        }
    }
}

static void print_table_entry(ledger_listing *listing, const json_t *entry)
{
    if (listing->count == 0) {
        for (size_t i = 0; i < G_N_ELEMENTS(entry_columns); i++) {
            listing->widths[i] = cli_measure(cli_text(entry, entry_columns[i].member));
        }
        print_table_row(listing, NULL);
    }
    print_table_row(listing, entry);
}

static void print_table_end(const ledger_listing *listing, json_t *summary)
{
    static const cli_column columns[] = {{"COUNTER", "counter"},
                                         {"FIRST", "first"},
                                         {"LAST", "last"},
                                         {"ISSUED", "issued"},
                                         {"VOID", "void"},
                                         {"LOST", "lost"},
                                         {0}};
    if (cli_count(summary, "counters") == 0) {
        cli_print("The ledger has no such entries.");
        return;
    }
    if (listing->count > 0) {
        putchar('\n');
    }
    cli_print_table(json_object_get(summary, "counters"), columns);
}

/* ---- JSON: the entries, then the summary's members ---- */

static void print_json_entry(ledger_listing *listing, const json_t *entry)
{
    g_autofree char *text = bz_audit_entry_text(entry, listing->count == 0);
    g_autofree char *safe = cli_escape(text, true);
    fputs(safe, stdout);
}

static void print_json_end(const ledger_listing *listing, json_t *summary)
{
    g_autofree char *object = cli_dump_json(summary);
    g_autofree char *text = bz_audit_end_text(object, listing->count == 0);
    fputs(text, stdout);
}

/* ---- CSV ---- */

static void print_csv_field(const char *text)
{
    /* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. */
    const char *first = text + strspn(text, " \n");
    bool formula = *first && strchr("=+-@", *first);
    if (!formula && cli_is_plain(text) && !strpbrk(text, ",;")) {
        fputs_unlocked(text, stdout);
        return;
    }
    g_autofree char *safe = cli_escape(text, true);
    g_autoptr(GString) quoted = g_string_new(safe);
    g_string_replace(quoted, "\"", "\"\"", 0);
    printf("\"%s%s\"", formula ? "'" : "", quoted->str);
}

/* A NULL entry gives the headings. */
static void print_csv_row(const json_t *entry)
{
    static const char *const members[] = {"counter", "number",    "serial",    "state",
                                          "key",     "issued_at", "voided_at", "reason"};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        print_csv_field(entry ? cli_text(entry, members[i]) : members[i]);
        putchar_unlocked(i + 1 < G_N_ELEMENTS(members) ? ',' : '\n');
    }
}

static void print_csv_entry(ledger_listing *listing, const json_t *entry)
{
    if (listing->count == 0) {
        print_csv_row(NULL);
    }
    print_csv_row(entry);
}

static void print_csv_end(const ledger_listing *listing, G_GNUC_UNUSED json_t *summary)
{
    if (listing->count == 0) {
        print_csv_row(NULL);
    }
}

/* ---- The command ---- */

static bool list_entry(void *context, const bizid_entry *entry)
{
    ledger_listing *listing = context;
    g_autoptr(json_t) object = bz_audit_entry(entry, BZ_TO_THE_SECOND);
    listing->format->print_entry(listing, object);
    listing->count++;
    return !ferror_unlocked(stdout);
}

static bizid_status choose_format(const cli_call *call, ledger_listing *listing, bizid_error *error)
{
    static const ledger_format formats[] = {{"table", print_table_entry, print_table_end},
                                            {"json", print_json_entry, print_json_end},
                                            {"csv", print_csv_entry, print_csv_end}};
    const char *name = cli_flag_value(call, "format");
    bool understood = !name;
    for (const ledger_format *format = formats; format < formats + G_N_ELEMENTS(formats);
         format++) {
        bool named = name && g_ascii_strcasecmp(name, format->name) == 0;
        understood = understood || named;
        if (named || cli_flag_value(call, format->name)) {
            if (listing->format) {
                return cli_fail(error, BIZID_INVALID, "choose one of --json, --csv and --format");
            }
            listing->format = format;
        }
    }
    if (!understood) {
        return cli_fail(error, BIZID_INVALID, "--format takes table, json or csv, not \"%s\"",
                        cli_quotable(name));
    }
    if (!listing->format) {
        listing->format = formats;
    }
    if (cli_flag_value(call, "summary") && listing->format->print_end == print_csv_end) {
        return cli_fail(error, BIZID_INVALID, "CSV has entries only; use --summary with --json");
    }
    return BIZID_OK;
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    ledger_listing listing = {.widths = {0}};
    g_autofree bizid_pair *params = NULL;
    g_autoptr(bizid_store) store = NULL;
    bizid_series *series = NULL;
    g_autofree char *json = NULL;
    bool brief = cli_flag_value(call, "summary") != NULL;
    if (choose_format(call, &listing, error) ||
        cli_read_params(call->arguments + 1, &params, error) ||
        cli_store_open(call, NULL, &store, error) ||
        bizid_series_find(store, call->arguments[0], &series, error) ||
        bizid_audit(series, &(bizid_request){params, cli_flag_value(call, "date"), NULL},
                    brief ? NULL : list_entry, &listing, &json, error) ||
        cli_flush(error)) {
        return error->status;
    }
    g_autoptr(json_t) summary = json_loads(json, 0, NULL);
    if (brief && listing.format->print_end == print_json_end) {
        cli_print_json(summary);
    } else {
        listing.format->print_end(&listing, summary);
    }
    return BIZID_OK;
}

const cli_command cli_audit = {
    .name = "audit",
    .arguments = "SERIES [name=value...]",
    .summary = "List the ledger of a gapless series",
    .details = "Lists every number of a gapless series with its key and time, then each\n"
               "counter's first, last, issued and void. Parameters and a date narrow the list.\n"
               "In CSV, text that a spreadsheet would run as a formula gets an apostrophe first.\n",
    .examples = "bizid audit invoice\n"
                "bizid audit invoice --date 2024-01-01 --csv > invoices-2024.csv\n",
    .flags = (const cli_flag[]){{"date", "DATE", "Only the period that holds this date", 0},
                                {"format", "FORMAT", "table, json or csv (table)", 0},
                                {"csv", NULL, "The same as --format csv", 0},
                                {"summary", NULL, "Only the totals", 0},
                                {0}},
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
