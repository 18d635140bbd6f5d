#include "cli/help.h"

#include "cli/commands.h"
#include "cli/suggest.h"

char *cli_spell_flag(const cli_flag *flag)
{
    const char letter[] = {'-', flag->letter, ',', ' ', '\0'};
    return g_strdup_printf("%s--%s%s%s", flag->letter ? letter : "", flag->name,
                           flag->value ? " " : "", flag->value ? flag->value : "");
}

static void print_flags(FILE *stream, const char *heading, const cli_flag *flags)
{
    size_t width = 0;
    for (const cli_flag *flag = flags; flag->name; flag++) {
        g_autofree char *spelling = cli_spell_flag(flag);
        width = MAX(width, strlen(spelling));
    }
    fprintf(stream, "\n%s:\n", heading);
    for (const cli_flag *flag = flags; flag->name; flag++) {
        g_autofree char *spelling = cli_spell_flag(flag);
        fprintf(stream, "  %-*s  %s\n", (int)width, spelling, flag->help);
    }
}

static void print_examples(FILE *stream, const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);
    fputs("\nExamples:\n", stream);
    for (char **line = lines; *line && **line; line++) {
        fprintf(stream, "  %s\n", *line);
    }
}

void cli_print_overview(FILE *stream, const char *group)
{
    fputs("bizid issues business numbers, such as order and invoice numbers, that never repeat.\n"
          "\nUsage: bizid COMMAND [ARGUMENT...] [FLAG...]\n\nCommands:\n",
          stream);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (!group || cli_name_in_group(*command, group)) {
            fprintf(stream, "  %-14s  %s\n", (*command)->name, (*command)->summary);
        }
    }
    print_flags(stream, "Flags for any command", cli_global_flags);
    print_examples(stream, group ? cli_series_add.examples
                                 : "bizid next 'SO{shop:7}{yyyyMMdd}{seq:5}' shop=DGDA010\n"
                                   "bizid series add order 'ORD{yyyyMMdd}{seq:6}' --timezone UTC\n"
                                   "bizid next order -n 3\n");
    fputs("\nMore: bizid COMMAND --help, or bizid help", stream);
    for (const cli_topic *topic = cli_topics; topic->name; topic++) {
        fprintf(stream, "%c%s", topic == cli_topics ? ' ' : '|', topic->name);
    }
    fputc('\n', stream);
}

static void print_command(const cli_command *command)
{
    printf("Usage: bizid %s %s%s[FLAG...]\n\n%s", command->name, command->arguments,
           *command->arguments ? " " : "", command->details);
    if (command->flags) {
        print_flags(stdout, "Flags", command->flags);
    }
    print_flags(stdout, "Flags for any command", cli_global_flags);
    print_examples(stdout, command->examples);
}

bizid_status cli_print_help(const char *subject, bizid_error *error)
{
    if (!subject || cli_is_group(subject)) {
        cli_print_overview(stdout, subject);
        return BIZID_OK;
    }
    for (const cli_topic *topic = cli_topics; topic->name; topic++) {
        if (g_str_equal(topic->name, subject)) {
            fputs(topic->text, stdout);
            return BIZID_OK;
        }
    }
    const cli_command *command = cli_find_command(subject);
    if (!command) {
        return cli_unknown_command(subject, error);
    }
    print_command(command);
    return BIZID_OK;
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    if (cli_flag_value(call, "man")) {
        cli_print_man_page();
        return BIZID_OK;
    }
    g_autofree char *subject = g_strjoinv(" ", call->arguments);
    return cli_print_help(*subject ? subject : NULL, error);
}

const cli_command cli_help = {
    .name = "help",
    .arguments = "[COMMAND | TOPIC]",
    .summary = "Explain a command or a topic",
    .details = "Explains a command, or one of the topics that \"bizid help\" lists.\n",
    .examples = "bizid help series add\n"
                "bizid help templates\n",
    .flags = (const cli_flag[]){{"man", NULL, "Print all of it as a man page", 0}, {0}},
    .max_arguments = 2,
    .run = run,
};
