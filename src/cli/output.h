/* Standard output: the library's reports as JSON or for people. No control character gets out. */
#ifndef BZ_CLI_OUTPUT_H
#define BZ_CLI_OUTPUT_H

#include "cli/cli.h"

bool cli_wants_json(const cli_call *call);

/* Says if anything that was printed could not be written. */
bizid_status cli_flush(bizid_error *error);

/* One line. */
void cli_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

void cli_print_json(const json_t *value);

/* The text that cli_print_json() prints, for g_free(). */
char *cli_dump_json(const json_t *value);

/* Quoted; for reports that are too long to build in memory. */
void cli_print_json_string(const char *text);

/* Prints a report as JSON if the call asks for that, and otherwise through `for_people`. */
void cli_print_report(const cli_call *call, const char *json, void (*for_people)(json_t *report));

/* The same for a result of one line. Takes over `json`. */
void cli_print_outcome(const cli_call *call, json_t *json, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* An object's members, one a line. */
void cli_print_fields(json_t *object);

typedef struct cli_column {
    const char *heading; /* NULL ends a list */
    const char *member;
} cli_column;

/* An array of objects, under headings. */
void cli_print_table(const json_t *rows, const cli_column *columns);

/* Prints a cell and the gap after it. A wider text widens `*width` for the rows below. */
void cli_print_cell(const char *text, size_t *width);

/* The columns that a terminal gives the text once it is escaped. */
size_t cli_measure(const char *text);

/* Printable ASCII with no quote or backslash, as most text is: it needs no escaping anywhere. */
bool cli_is_plain(const char *text);

/* A member's text, which lasts as long as the object, or "". */
const char *cli_text(const json_t *object, const char *member);

/* A member that counts things, whether it is a number, a string of digits or an array. */
uint64_t cli_count(const json_t *object, const char *member);

#endif
