#include "cli/commands.h"

#include <stdio.h>

/* Each script finds the command among the words typed so far, by looking for those that may come
 * next, and then offers the words and flags that may follow it. Only the syntax differs. */
typedef struct shell_syntax {
    const char *name;
    const char *before;
    const char *row_start;  /* then the command so far, as "bizid series" */
    const char *row_middle; /* then what may follow it */
    const char *row_end;
    const char *after;
} shell_syntax;

#define BOURNE_BEFORE "_bizid_after() {\n    case $1 in\n"
#define BOURNE_ROW "    '", "') echo '", "' ;;\n"
#define BOURNE_AFTER "    *) return 1 ;;\n    esac\n}\n\n"

static const shell_syntax shells[] = {
    {"bash", BOURNE_BEFORE, BOURNE_ROW,
     BOURNE_AFTER
     "_bizid() {\n"
     "    local typed=bizid word current=${COMP_WORDS[COMP_CWORD]}\n"
     "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
     "        _bizid_after \"$typed $word\" >/dev/null && typed=\"$typed $word\"\n"
     "    done\n"
     "    COMPREPLY=()\n"
     "    for word in $(compgen -W \"$(_bizid_after \"$typed\")\" -- \"$current\"); do\n"
     "        [[ $word == -* && $current != -* ]] || COMPREPLY+=(\"$word\")\n"
     "    done\n"
     "}\n\n"
     "complete -o default -F _bizid bizid\n"},
    {"zsh", "#compdef bizid\n\n" BOURNE_BEFORE, BOURNE_ROW,
     BOURNE_AFTER "_bizid() {\n"
                  "    local typed=bizid word\n"
                  "    for word in ${words[2,CURRENT-1]}; do\n"
                  "        _bizid_after \"$typed $word\" >/dev/null && typed=\"$typed $word\"\n"
                  "    done\n"
                  "    local -a offered=($(_bizid_after $typed))\n"
                  "    [[ $PREFIX == -* ]] || offered=(${offered:#-*})\n"
                  "    compadd -a offered || _files\n"
                  "}\n\n"
                  "if [[ $funcstack[1] == _bizid ]]; then _bizid; else compdef _bizid bizid; fi\n"},
    {"fish", "function __bizid_after\n    switch $argv[1]\n", "        case '",
     "'\n            printf '%s\\n' ", "\n",
     "        case '*'\n            return 1\n    end\nend\n\n"
     "function __bizid_offer\n"
     "    set -l typed bizid\n"
     "    for word in (commandline -opc)[2..]\n"
     "        __bizid_after \"$typed $word\" >/dev/null; and set typed \"$typed $word\"\n"
     "    end\n"
     "    set -l pattern '^[^-].*'\n"
     "    string match -q -- '-*' (commandline -ct); and set pattern '^-.*'\n"
     "    __bizid_after $typed | string match -r -- $pattern\n"
     "end\n\n"
     "complete -c bizid -a '(__bizid_offer)'\n"},
};

static void print_flags(const cli_flag *flags)
{
    for (const cli_flag *flag = flags; flag && flag->name; flag++) {
        printf(" --%s", flag->name);
    }
}

/* The words that may come after a group's, or first if it is NULL. */
static void print_words(const char *group)
{
    const char *previous = "";
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const char *name = group ? cli_name_in_group(*command, group) : (*command)->name;
        size_t length = name ? strcspn(name, " ") : 0;
        if (name && strncmp(name, previous, length + 1) != 0) {
            printf(" %.*s", (int)length, name);
            previous = name;
        }
    }
}

static void print_row(const shell_syntax *shell, const char *name)
{
    printf("%sbizid%s%s%s", shell->row_start, name ? " " : "", name ? name : "", shell->row_middle);
    const cli_command *command = name ? cli_find_command(name) : NULL;
    if (command) {
        print_flags(command->flags);
    } else {
        print_words(name);
    }
    print_flags(cli_global_flags);
    fputs(shell->row_end, stdout);
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    for (const shell_syntax *shell = shells; shell < shells + G_N_ELEMENTS(shells); shell++) {
        if (g_str_equal(shell->name, call->arguments[0])) {
            fputs(shell->before, stdout);
            print_row(shell, NULL);
            print_row(shell, "series");
            for (const cli_command *const *command = cli_commands; *command; command++) {
                print_row(shell, (*command)->name);
            }
            fputs(shell->after, stdout);
            return BIZID_OK;
        }
    }
    return cli_fail(error, BIZID_INVALID,
                    "there are completions for bash, zsh and fish, not \"%s\"",
                    cli_quotable(call->arguments[0]));
}

const cli_command cli_completion = {
    .name = "completion",
    .arguments = "bash | zsh | fish",
    .summary = "Print a shell's completion script",
    .details = "Prints a script that completes commands and flags. Installing bizid puts these in\n"
               "place already.\n",
    .examples = "bizid completion bash > ~/.local/share/bash-completion/completions/bizid\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
