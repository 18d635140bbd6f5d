#include "cli/suggest.h"

#include "cli/commands.h"

enum { LONGEST_NAME = 32, MOST_EDITS = 2 };

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t replace = edits[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != b[j - 1]);
            size_t fewest = MIN(replace, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                fewest = MIN(fewest, edits[i - 2][j - 2] + 1);
            }
            edits[i][j] = fewest;
        }
    }
    return edits[a_length][b_length];
}

typedef struct best_guess {
    const char *typed;
    const char *best;
    size_t edits;
} best_guess;

static void consider(best_guess *guess, const char *spelling, const char *name)
{
    size_t typed_length = strlen(guess->typed);
    size_t length = strlen(spelling);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME) {
        return;
    }
    size_t edits = count_edits(guess->typed, typed_length, spelling, length);
    if (edits <= MOST_EDITS && edits * 2 < length && (!guess->best || edits < guess->edits)) {
        guess->best = name;
        guess->edits = edits;
    }
}

bizid_status cli_unknown_command(const char *typed, bizid_error *error)
{
    best_guess guess = {.typed = typed};
    consider(&guess, "series", "series");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const char *name = (*command)->name;
        const char *last_word = strrchr(name, ' ');
        consider(&guess, name, name);
        if (last_word) {
            consider(&guess, last_word + 1, name);
        }
    }
    if (guess.best) {
        return cli_fail(error, BIZID_INVALID,
                        "there is no command \"%s\"; did you mean \"bizid %s\"?", typed,
                        guess.best);
    }
    return cli_fail(error, BIZID_INVALID, "there is no command \"%s\"; see \"bizid --help\"",
                    cli_quotable(typed));
}

static void consider_flags(best_guess *guess, const cli_flag *flags)
{
    for (const cli_flag *flag = flags; flag && flag->name; flag++) {
        consider(guess, flag->name, flag->name);
    }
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
    best_guess guess = {.typed = flag + strspn(flag, "-")};
    consider_flags(&guess, command ? command->flags : NULL);
    consider_flags(&guess, cli_global_flags);
    const cli_command *owner = find_owner(guess.typed);
    const char *name = command ? command->name : "";

    if (guess.best && guess.edits == 0 && g_str_equal(flag + 2, guess.best)) {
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
    if (guess.best) {
        return cli_fail(error, BIZID_INVALID, "there is no flag %s; did you mean --%s?", flag,
                        guess.best);
    }
    return cli_fail(error, BIZID_INVALID,
                    "there is no flag %s; see \"bizid %s%s--help\", or put -- before an argument "
                    "that begins with a dash",
                    flag, name, command ? " " : "");
}
