#include "cli/commands.h"

const cli_command *const cli_commands[] = {
    &cli_next,
    &cli_peek,
    &cli_parse,
    &cli_series_add,
    &cli_series_set,
    &cli_series_list,
    &cli_series_show,
    &cli_series_preview,
    &cli_series_remove,
    &cli_series_export,
    &cli_series_apply,
    &cli_void,
    &cli_audit,
    &cli_adopt,
    &cli_copy,
    &cli_init,
    &cli_status,
    &cli_doctor,
    &cli_recover,
    &cli_serve,
    &cli_completion,
    &cli_help,
    NULL,
};

const cli_flag cli_global_flags[] = {
    {"store", "STORE", "A file path, a Redis URL, or local", 0},
    {"timeout", "TIME", "Bounds each call, with its retries (5s)", 0},
    {"retries", "N", "How often to retry an unavailable store (8)", 0},
    {"retry-interval", "TIME", "The first pause, which then doubles (100ms)", 0},
    {"json", NULL, "Print the result as JSON", 0},
    {"help", NULL, "Show help and examples", 'h'},
    {"version", NULL, "Show the version", 'V'},
    {0},
};

const cli_command *cli_find_command(const char *name)
{
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (g_str_equal((*command)->name, name)) {
            return *command;
        }
    }
    return NULL;
}

const char *cli_name_in_group(const cli_command *command, const char *group)
{
    size_t length = strlen(group);
    bool member = g_str_has_prefix(command->name, group) && command->name[length] == ' ';
    return member ? command->name + length + 1 : NULL;
}

bool cli_is_group(const char *word)
{
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (cli_name_in_group(*command, word)) {
            return true;
        }
    }
    return false;
}
