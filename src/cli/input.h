/* Files and standard input, read in bounded memory. The path "-" is standard input. */
#ifndef BZ_CLI_INPUT_H
#define BZ_CLI_INPUT_H

#include "cli/cli.h"

typedef struct cli_lines cli_lines;

bizid_status cli_lines_open(const char *path, cli_lines **lines, bizid_error *error);

/* A bizid_line_reader over those, which shows progress on a terminal. */
const char *cli_lines_next(void *lines, size_t *length);

/* Returns the `status` of the call that read them, with a better error if reading is what failed.
 */
bizid_status cli_lines_close(cli_lines *lines, bizid_status status, bizid_error *error);

/* A whole text file, for g_free(). */
bizid_status cli_read_text(const char *path, char **text, bizid_error *error);

#endif
