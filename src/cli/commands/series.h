#ifndef BZ_CLI_COMMANDS_SERIES_H
#define BZ_CLI_COMMANDS_SERIES_H

#include "cli/cli.h"

/* Prints the definition of the series that the call's first argument names. */
bizid_status cli_show_series(const cli_call *call, bizid_store *store, bizid_error *error);

#endif
