#ifndef BZ_CLI_HELP_H
#define BZ_CLI_HELP_H

#include "cli/cli.h"

#include <stdio.h>

/* Help that is about no one command. Indented lines are tables. */
typedef struct cli_topic {
    const char *name; /* NULL ends the list */
    const char *text;
} cli_topic;

extern const cli_topic cli_topics[];

/* All commands or, if `group` is not NULL, those that begin with that word. */
void cli_print_overview(FILE *stream, const char *group);

/* About a command, a group or a topic; the overview for NULL. */
bizid_status cli_print_help(const char *subject, bizid_error *error);

/* "-n, --count N", for g_free(). */
char *cli_spell_flag(const cli_flag *flag);

void cli_print_man_page(void);

#endif
