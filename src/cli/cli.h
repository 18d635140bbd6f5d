/* What every command shares: its description, its arguments, the store, and messages. */
#ifndef BZ_CLI_CLI_H
#define BZ_CLI_CLI_H

#include <bizid/bizid.h>
#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bizid_store, bizid_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct cli_flag {
    const char *name;  /* without the dashes; NULL ends a list */
    const char *value; /* as help shows it, such as "ADDR"; NULL for a switch */
    const char *help;
    char letter; /* a short form, or 0 */
} cli_flag;

typedef struct cli_call cli_call;

/* Help, the man page and the shell completions are all made from these. */
typedef struct cli_command {
    const char *name;              /* "next", "series add" */
    const char *arguments;         /* "SERIES [name=value...]" */
    const char *summary;           /* a few words, with no full stop */
    const char *details;           /* paragraphs, wrapped at 80 columns, ending in a newline */
    const char *examples;          /* one command a line, ending in a newline */
    const cli_flag *flags;         /* beside the global ones; may be NULL */
    const char *const *repeatable; /* the flags that may be given many times; may be NULL */
    unsigned min_arguments;
    unsigned max_arguments;
    /* On failure, main() prints the error and turns its status into the exit status. */
    bizid_status (*run)(const cli_call *call, bizid_error *error);
} cli_command;

struct cli_call {
    const cli_command *command;
    char **arguments; /* ends with NULL */
    unsigned count;
    GHashTable *flags; /* name to value */
    GArray *repeated;  /* of bizid_pair, ending with a NULL name: each use of a repeatable flag */
};

/* ---- Arguments (arguments.c) ---- */

/* A flag's value, "true" for a switch, or NULL if it was not given. */
const char *cli_flag_value(const cli_call *call, const char *name);

/* Reads the text given for `--flag`: a whole number in a range, or a duration such as 100ms, 5s or
 * 2m. NULL text leaves the result as it is. */
bizid_status cli_read_integer(const char *flag, const char *text, uint64_t min, uint64_t max,
                              uint64_t *result, bizid_error *error);
bizid_status cli_read_duration(const char *flag, const char *text, uint32_t *milliseconds,
                               bizid_error *error);

/* Splits name=value arguments into pairs, for g_free(), which point into the arguments. */
bizid_status cli_read_params(char **arguments, bizid_pair **params, bizid_error *error);

/* ---- The store (store.c) ---- */

/* The library's options from the global flags: one-shot, with warnings on standard error. */
bizid_status cli_store_options(const cli_call *call, bizid_options *options, bizid_error *error);

/* Opens the store that --store, BIZID_STORE or the default names. NULL options mean the above. */
bizid_status cli_store_open(const cli_call *call, const bizid_options *options, bizid_store **store,
                            bizid_error *error);

/* The same for an address given as an argument. */
bizid_status cli_store_open_at(const cli_call *call, const char *address,
                               const bizid_options *options, bizid_store **store,
                               bizid_error *error);

/* ---- Messages (message.c) ---- */

/* Fills in the error, and returns `status`. */
bizid_status cli_fail(bizid_error *error, bizid_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A message on standard error, after "bizid: ", with control characters escaped. */
void cli_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A copy, for g_free(), with control characters as \u escapes, which JSON also understands. */
char *cli_escape(const char *text, bool keep_newlines);

/* An argument as a message may quote it. A misplaced URL may hold a password. */
const char *cli_quotable(const char *argument);

#endif
