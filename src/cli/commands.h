/* The table of commands, and the flags that they share. */
#ifndef BZ_CLI_COMMANDS_H
#define BZ_CLI_COMMANDS_H

#include "cli/cli.h"

#define CLI_ANY_NUMBER UINT_MAX
#define CLI_DATE_FLAG                                                                              \
    {                                                                                              \
        "date", "DATE", "The document date, or an RFC 3339 time (now)", 0                          \
    }

extern const cli_command cli_next, cli_peek, cli_parse, cli_adopt, cli_void, cli_audit,
    cli_series_add, cli_series_set, cli_series_list, cli_series_show, cli_series_preview,
    cli_series_remove, cli_series_export, cli_series_apply, cli_status, cli_doctor, cli_init,
    cli_recover, cli_copy, cli_completion, cli_help, cli_serve;

/* In the order of the help page, ending with NULL. */
extern const cli_command *const cli_commands[];
extern const cli_flag cli_global_flags[];

const cli_command *cli_find_command(const char *name);

/* The rest of the command's name if it begins with the word `group`, as in "series add". */
const char *cli_name_in_group(const cli_command *command, const char *group);
bool cli_is_group(const char *word);

#endif
