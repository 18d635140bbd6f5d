/* Errors for a mistyped command or flag, with the likeliest correction. */
#ifndef BZ_CLI_SUGGEST_H
#define BZ_CLI_SUGGEST_H

#include "cli/cli.h"

bizid_status cli_unknown_command(const char *typed, bizid_error *error);

/* `command` is NULL if the flag came before it. */
bizid_status cli_unknown_flag(const cli_command *command, const char *argument, bizid_error *error);

#endif
