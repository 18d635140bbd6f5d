#include "cli/call.h"

#include "cli/commands.h"
#include "cli/suggest.h"

#include <getopt.h>

enum { NOT_A_FLAG = 1, FIRST_LONG_FLAG = 256, MOST_FLAGS = 64 };

/* The flags that are allowed so far, as getopt_long() wants them. */
typedef struct flag_grammar {
    const cli_flag *flags[MOST_FLAGS];
    struct option options[MOST_FLAGS + 1];
    char letters[2 * MOST_FLAGS + 3];
    int count;
} flag_grammar;

static void allow_flags(flag_grammar *grammar, const cli_flag *flags)
{
    for (const cli_flag *flag = flags; flag && flag->name && grammar->count < MOST_FLAGS; flag++) {
        int index = grammar->count++;
        grammar->flags[index] = flag;
        grammar->options[index] =
            (struct option){flag->name, flag->value ? required_argument : no_argument, NULL,
                            flag->letter ? flag->letter : FIRST_LONG_FLAG + index};
        const char letter[] = {flag->letter, flag->value ? ':' : '\0', '\0'};
        g_strlcat(grammar->letters, letter, sizeof grammar->letters);
    }
}

static const cli_flag *find_flag(const flag_grammar *grammar, int code)
{
    for (int i = 0; i < grammar->count; i++) {
        if (grammar->options[i].val == code) {
            return grammar->flags[i];
        }
    }
    return NULL;
}

static bizid_status take_word(cli_call *call, flag_grammar *grammar, char *word, bizid_error *error)
{
    if (call->command || (call->count == 0 && cli_is_group(word))) {
        call->arguments[call->count++] = word;
        return BIZID_OK;
    }
    g_autofree char *name =
        call->count ? g_strjoin(" ", call->arguments[0], word, NULL) : g_strdup(word);
    call->command = cli_find_command(name);
    if (!call->command) {
        return cli_unknown_command(name, error);
    }
    call->arguments[0] = NULL;
    call->count = 0;
    allow_flags(grammar, call->command->flags);
    return BIZID_OK;
}

static bizid_status take_flag(cli_call *call, const flag_grammar *grammar, int code,
                              const char *argument, bizid_error *error)
{
    const cli_flag *flag = find_flag(grammar, code == ':' ? optopt : code);
    if (!flag) {
        return cli_unknown_flag(call->command, argument, error);
    }
    if (code == ':') {
        return cli_fail(error, BIZID_INVALID, "--%s needs a value: --%s %s", flag->name, flag->name,
                        flag->value);
    }
    const char *value = flag->value ? optarg : "true";
    const char *earlier = cli_flag_value(call, flag->name);
    const char *const *repeatable = call->command ? call->command->repeatable : NULL;
    if (repeatable && g_strv_contains(repeatable, flag->name)) {
        g_array_append_val(call->repeated, ((bizid_pair){flag->name, value}));
    } else if (earlier && !g_str_equal(earlier, value)) {
        return cli_fail(error, BIZID_INVALID, "--%s is given twice; keep one", flag->name);
    }
    g_hash_table_insert(call->flags, (char *)flag->name, (char *)value);
    return BIZID_OK;
}

bizid_status cli_call_read(cli_call *call, int argc, char **argv, bizid_error *error)
{
    *call = (cli_call){.arguments = g_new0(char *, (size_t)argc + 1),
                       .flags = g_hash_table_new(g_str_hash, g_str_equal),
                       .repeated = g_array_new(true, true, sizeof(bizid_pair))};
    /* "-" keeps the order, so that a command can bring in its flags; ":" keeps getopt silent. */
    flag_grammar grammar = {.letters = "-:"};
    allow_flags(&grammar, cli_global_flags);

    bizid_status status = BIZID_OK;
    while (status == BIZID_OK && optind < argc) {
        char *argument = argv[optind];
        int code = getopt_long(argc, argv, grammar.letters, grammar.options, NULL);
        if (code == -1) {
            break;
        }
        status = code == NOT_A_FLAG ? take_word(call, &grammar, argument, error)
                                    : take_flag(call, &grammar, code, argument, error);
    }
    for (int i = optind; status == BIZID_OK && i < argc; i++) {
        status = take_word(call, &grammar, argv[i], error);
    }
    return status;
}

void cli_call_clear(cli_call *call)
{
    g_free(call->arguments);
    g_hash_table_unref(call->flags);
    g_array_unref(call->repeated);
}
