#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

enum { INDENT = 9, PAGE_WIDTH = 80 };

/* Prints from the indent, where the cursor stands. */
static void print_wrapped(const char *text)
{
    g_autofree char *safe = cli_escape(text, false);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    size_t column = INDENT;
    for (char **word = words; *word; word++) {
        if (word != words && column + 1 + strlen(*word) > PAGE_WIDTH) {
            printf("\n%*s", INDENT, "");
            column = INDENT;
        }
        column += (size_t)printf(column > INDENT ? " %s" : "%s", *word);
    }
    putchar('\n');
}

static void print_findings(json_t *report)
{
    cli_print("Store: %s (%s)", cli_text(report, "address"), cli_text(report, "kind"));
    size_t index = 0;
    const json_t *finding = NULL;
    json_array_foreach (json_object_get(report, "findings"), index, finding) {
        g_autofree char *text =
            g_strdup_printf("%s: %s", cli_text(finding, "topic"), cli_text(finding, "message"));
        printf("\n%-*s", INDENT, cli_text(finding, "level"));
        print_wrapped(text);
        if (*cli_text(finding, "advice")) {
            printf("%*s", INDENT, "-> ");
            print_wrapped(cli_text(finding, "advice"));
        }
    }
}

static bool has_problem(const char *json)
{
    g_autoptr(json_t) report = json_loads(json, 0, NULL);
    size_t index = 0;
    const json_t *finding = NULL;
    json_array_foreach (json_object_get(report, "findings"), index, finding) {
        if (g_str_equal(cli_text(finding, "level"), "problem")) {
            return true;
        }
    }
    return false;
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    g_autoptr(bizid_store) store = NULL;
    g_autofree char *json = NULL;
    if (cli_store_open(call, NULL, &store, error) || bizid_doctor(store, &json, error)) {
        return error->status;
    }
    cli_print_report(call, json, print_findings);
    if (cli_flag_value(call, "strict") && has_problem(json)) {
        return cli_fail(error, BIZID_FAILED, "the store has a problem; see the findings");
    }
    return BIZID_OK;
}

const cli_command cli_doctor = {
    .name = "doctor",
    .arguments = "",
    .summary = "Say which faults the store survives, and what to change",
    .details = "Reads the store's settings, and says which faults it rides through, which would\n"
               "stop it, and what to change. It changes nothing.\n",
    .examples = "bizid doctor --store redis://localhost:6379\n",
    .flags = (const cli_flag[]){{"strict", NULL, "Exit with 1 if a finding is a problem", 0}, {0}},
    .run = run,
};
