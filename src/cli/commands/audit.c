#include "cli/commands.h"
#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

typedef enum field {
    COUNTER,
    NUMBER,
    SERIAL,
    STATE,
    KEY,
    ISSUED_AT,
    VOIDED_AT,
    REASON,
    FIELDS
} field;

static const char *const names[FIELDS] = {"counter", "number",    "serial",    "state",
                                          "key",     "issued_at", "voided_at", "reason"};

typedef struct ledger_listing ledger_listing;

typedef struct ledger_format {
    const char *name;
    /* A missing field is NULL. */
    void (*print_entry)(ledger_listing *listing, const char *const *fields);
    void (*print_end)(const ledger_listing *listing, json_t *summary);
} ledger_format;

struct ledger_listing {
    const ledger_format *format;
    uint64_t count;
    size_t widths[FIELDS];
};

/* ---- A table, whose columns widen as it goes, since it is not held in memory ---- */

static void print_table_row(ledger_listing *listing, const char *const *fields)
{
    static const field shown[] = {NUMBER, STATE, ISSUED_AT, KEY};
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
        const char *text = fields[shown[i]] ? fields[shown[i]] : "-";
        cli_print_cell(text, &listing->widths[shown[i]]);
    }
    if (fields[REASON]) {
        cli_print("%s", fields[REASON]);
    } else {
        fputs_unlocked("-\n", stdout);
    }
}

static void print_table_entry(ledger_listing *listing, const char *const *fields)
{
    if (listing->count == 0) {
        for (size_t i = 0; i < FIELDS; i++) {
            listing->widths[i] = fields[i] ? cli_measure(fields[i]) : 0;
        }
        print_table_row(listing, (const char *[FIELDS]){[NUMBER] = "NUMBER",
                                                        [STATE] = "STATE",
                                                        [ISSUED_AT] = "ISSUED AT",
                                                        [KEY] = "KEY",
                                                        [REASON] = "REASON"});
    }
    print_table_row(listing, fields);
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

static void print_json_entry(ledger_listing *listing, const char *const *fields)
{
    fputs_unlocked(listing->count == 0 ? "{\n  \"entries\": [\n    {" : ",\n    {", stdout);
    for (size_t i = 0; i < FIELDS; i++) {
        fputs_unlocked(i ? ", " : "", stdout);
        cli_print_json_string(names[i]);
        fputs_unlocked(": ", stdout);
        cli_print_json_string(fields[i]);
    }
    putchar_unlocked('}');
}

static void print_json_end(const ledger_listing *listing, json_t *summary)
{
    g_autofree char *object = cli_dump_json(summary);
    printf("%s],%s\n", listing->count == 0 ? "{\n  \"entries\": [" : "\n  ", object + strlen("{"));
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

static void print_csv_row(const char *const *fields)
{
    for (size_t i = 0; i < FIELDS; i++) {
        print_csv_field(fields[i] ? fields[i] : "");
        putchar_unlocked(i + 1 < FIELDS ? ',' : '\n');
    }
}

static void print_csv_entry(ledger_listing *listing, const char *const *fields)
{
    if (listing->count == 0) {
        print_csv_row(names);
    }
    print_csv_row(fields);
}

static void print_csv_end(const ledger_listing *listing, G_GNUC_UNUSED json_t *summary)
{
    if (listing->count == 0) {
        print_csv_row(names);
    }
}

/* ---- The command ---- */

enum { TIME_SIZE = sizeof "2024-01-01T00:00:00Z" };

static const char *format_time(int64_t milliseconds, char text[TIME_SIZE])
{
    time_t seconds = milliseconds / 1000;
    struct tm utc;
    bool known = milliseconds > 0 && gmtime_r(&seconds, &utc) &&
                 strftime(text, TIME_SIZE, "%FT%TZ", &utc) > 0;
    return known ? text : NULL;
}

static bool visit(void *context, const bizid_entry *entry)
{
    ledger_listing *listing = context;
    char serial[sizeof "-9223372036854775808"];
    char issued_at[TIME_SIZE];
    char voided_at[TIME_SIZE];
    snprintf(serial, sizeof serial, "%" PRId64, entry->serial);
    const char *fields[FIELDS] = {
        [COUNTER] = entry->counter,
        [NUMBER] = entry->number,
        [SERIAL] = serial,
        [STATE] = entry->state,
        [KEY] = entry->key,
        [ISSUED_AT] = format_time(entry->issued_at_ms, issued_at),
        [VOIDED_AT] = format_time(entry->voided_at_ms, voided_at),
        [REASON] = entry->reason,
    };
    listing->format->print_entry(listing, fields);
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
                    brief ? NULL : visit, &listing, &json, error) ||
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
