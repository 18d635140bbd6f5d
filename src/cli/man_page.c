#include "cli/commands.h"
#include "cli/help.h"

/* A line of text in roff, where a dash or a quote would otherwise be typeset. */
static void print_line(const char *text)
{
    g_autoptr(GString) line = g_string_new(text);
    g_string_replace(line, "\\", "\\e", 0);
    g_string_replace(line, "-", "\\-", 0);
    g_string_replace(line, "'", "\\(aq", 0);
    g_string_replace(line, "~", "\\(ti", 0);
    printf("\\&%s\n", line->str);
}

static void print_paragraphs(const char *text, bool verbatim)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        puts(verbatim || **paragraph == ' ' ? ".PP\n.nf" : ".PP");
        print_line(g_strchomp(*paragraph));
        puts(".fi");
    }
}

static void print_flags(const cli_flag *flags)
{
    for (const cli_flag *flag = flags; flag && flag->name; flag++) {
        g_autofree char *spelling = cli_spell_flag(flag);
        puts(".TP\n.B");
        print_line(spelling);
        print_line(flag->help);
    }
}

void cli_print_man_page(void)
{
    printf(".TH BIZID 1 \"\" \"bizid %s\"\n.nh\n.ad l\n", bizid_version());
    puts(".SH NAME\nbizid \\- issue business numbers that never repeat\n"
         ".SH SYNOPSIS\n.B bizid\nCOMMAND [ARGUMENT...] [FLAG...]\n"
         ".SH OPTIONS\nThese go before or after any command.");
    print_flags(cli_global_flags);
    puts(".SH COMMANDS");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf(".SS bizid %s %s\n", (*command)->name, (*command)->arguments);
        print_paragraphs((*command)->details, false);
        print_flags((*command)->flags);
        print_paragraphs((*command)->examples, true);
    }
    for (const cli_topic *topic = cli_topics; topic->name; topic++) {
        g_autofree char *heading = g_ascii_strup(topic->name, -1);
        printf(".SH %s\n", g_strdelimit(heading, "-", ' '));
        print_paragraphs(topic->text, false);
    }
}
