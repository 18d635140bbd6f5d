/* Reads the command line into a call. */
#ifndef BZ_CLI_CALL_H
#define BZ_CLI_CALL_H

#include "cli/cli.h"

/* With no command, or only the first word of one, `call->command` is NULL and that word is the
 * argument. Clear the call whatever the result. */
bizid_status cli_call_read(cli_call *call, int argc, char **argv, bizid_error *error);
void cli_call_clear(cli_call *call);

#endif
