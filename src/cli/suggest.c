#include "cli/suggest.h"

#include "base/typed.h"
#include "cli/commands.h"

static const char *last_word(const char *name)
{
    return strchr(name, ' ') ? strrchr(name, ' ') + 1 : name;
}

static const char *nearest_command(const char *typed)
{
    g_autoptr(GPtrArray) spellings = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_ptr_array_add(spellings, "series");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        g_ptr_array_add(spellings, (char *)(*command)->name);
        g_ptr_array_add(spellings, (char *)last_word((*command)->name));
    }
    const char *nearest = bz_nearest_word(typed, (const char *const *)spellings->pdata);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        nearest = nearest == last_word((*command)->name) ? (*command)->name : nearest;
    }
    return nearest;
}

bizid_status cli_unknown_command(const char *typed, bizid_error *error)
{
    const char *nearest = nearest_command(typed);
    if (nearest) {
        return cli_fail(error, BIZID_INVALID,
                        "there is no command \"%s\"; did you mean \"bizid %s\"?", typed, nearest);
    }
    return cli_fail(error, BIZID_INVALID, "there is no command \"%s\"; see \"bizid --help\"",
                    cli_quotable(typed));
}

static const char *nearest_flag(const cli_command *command, const char *typed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    const cli_flag *const lists[] = {command ? command->flags : NULL, cli_global_flags};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const cli_flag *flag = lists[i]; flag && flag->name; flag++) {
            g_ptr_array_add(names, (char *)flag->name);
        }
    }
    return bz_nearest_word(typed, (const char *const *)names->pdata);
}

static const cli_command *find_owner(const char *name)
{
    for (const cli_command *const *command = cli_commands; *command; command++) {
        for (const cli_flag *flag = (*command)->flags; flag && flag->name; flag++) {
            if (g_str_equal(flag->name, name) || (*name && *name == flag->letter && !name[1])) {
                return *command;
            }
        }
    }
    return NULL;
}

bizid_status cli_unknown_flag(const cli_command *command, const char *argument, bizid_error *error)
{
    /* What follows the name may be a URL with a password. */
    g_autofree char *flag = g_strndup(argument, strcspn(argument, "=: "));
    const char *typed = flag + strspn(flag, "-");
    const char *nearest = nearest_flag(command, typed);
    const cli_command *owner = find_owner(typed);
    const char *name = command ? command->name : "";

    if (nearest && typed == flag + 2 && g_str_equal(typed, nearest)) {
        return cli_fail(error, BIZID_INVALID, "%s takes no value", flag);
    }
    if (owner && !command) {
        return cli_fail(error, BIZID_INVALID, "%s goes after the command, such as \"bizid %s\"",
                        flag, owner->name);
    }
    if (owner && owner != command) {
        return cli_fail(error, BIZID_INVALID,
                        "\"bizid %s\" has no %s; it is a flag of \"bizid %s\"", name, flag,
                        owner->name);
    }
    if (nearest) {
        return cli_fail(error, BIZID_INVALID, "there is no flag %s; did you mean --%s?", flag,
                        nearest);
    }
    return cli_fail(error, BIZID_INVALID,
                    "there is no flag %s; see \"bizid %s%s--help\", or put -- before an argument "
                    "that begins with a dash",
                    flag, name, command ? " " : "");
}
