#include "cli/input.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_LINE = 65536, LARGEST_TEXT_MIB = 16, LINES_PER_PROGRESS = 50000 };

struct cli_lines {
    FILE *file;
    const char *name;
    size_t count;
    bool shows_progress;
    bizid_error failure;
    char line[LONGEST_LINE + 1];
};

static bizid_status cannot_read(const char *name, bizid_error *error)
{
    return cli_fail(error, BIZID_INVALID, "cannot read %s: %s", name, g_strerror(errno));
}

bizid_status cli_lines_open(const char *path, cli_lines **lines, bizid_error *error)
{
    bool standard = g_str_equal(path, "-");
    const char *name = standard ? "standard input" : cli_quotable(path);
    FILE *file = standard ? stdin : fopen(path, "re");
    if (!file) {
        return cannot_read(name, error);
    }
    if (standard && isatty(STDIN_FILENO)) {
        cli_note("reading from the terminal; end with Ctrl-D");
    }
    *lines = g_new(cli_lines, 1);
    **lines = (cli_lines){.file = file, .name = name, .shows_progress = isatty(STDERR_FILENO)};
    return BIZID_OK;
}

static void show_progress(const cli_lines *lines, bool at_end)
{
    if (!lines->shows_progress || lines->count < LINES_PER_PROGRESS) {
        return;
    }
    if (at_end || lines->count % LINES_PER_PROGRESS == 0) {
        fprintf(stderr, "\rRead %zu lines%s", lines->count, at_end ? "\n" : "");
    }
}

static void end_progress(cli_lines *lines)
{
    show_progress(lines, true);
    lines->shows_progress = false;
}

/* Not getline(), which would take all memory for a file with no line ends. */
const char *cli_lines_next(void *context, size_t *length)
{
    cli_lines *lines = context;
    size_t used = 0;
    int byte = 0;
    while ((byte = getc_unlocked(lines->file)) != EOF && byte != '\n' && used < LONGEST_LINE) {
        lines->line[used++] = (char)byte;
    }
    if (byte != EOF && byte != '\n') {
        cli_fail(&lines->failure, BIZID_INVALID,
                 "line %zu of %s is longer than %d bytes; give one number a line, ended by LF or "
                 "CRLF",
                 lines->count + 1, lines->name, LONGEST_LINE);
    } else if (byte == EOF && ferror(lines->file)) {
        cannot_read(lines->name, &lines->failure);
    }
    *length = lines->failure.status ? SIZE_MAX : used;
    if (lines->failure.status || (byte == EOF && used == 0)) {
        end_progress(lines);
        return NULL;
    }
    lines->line[used] = '\0';
    lines->count++;
    show_progress(lines, false);
    return lines->line;
}

bizid_status cli_lines_close(cli_lines *lines, bizid_status status, bizid_error *error)
{
    end_progress(lines);
    if (lines->failure.status) {
        *error = lines->failure;
        status = error->status;
    }
    if (lines->file != stdin) {
        fclose(lines->file);
    }
    g_free(lines);
    return status;
}

static bizid_status read_all(cli_lines *lines, GString *text, bizid_error *error)
{
    size_t size = 0;
    while ((size = fread(lines->line, 1, LONGEST_LINE, lines->file)) > 0) {
        if (memchr(lines->line, '\0', size)) {
            return cli_fail(error, BIZID_INVALID,
                            "%s has NUL bytes, as UTF-16 does; save it as UTF-8", lines->name);
        }
        if (text->len + size > (size_t)LARGEST_TEXT_MIB << 20) {
            return cli_fail(error, BIZID_INVALID, "%s is larger than %d MiB; split it", lines->name,
                            LARGEST_TEXT_MIB);
        }
        g_string_append_len(text, lines->line, (gssize)size);
    }
    return ferror(lines->file) ? cannot_read(lines->name, error) : BIZID_OK;
}

bizid_status cli_read_text(const char *path, char **text, bizid_error *error)
{
    cli_lines *lines = NULL;
    bizid_status status = cli_lines_open(path, &lines, error);
    if (!lines) {
        return status;
    }
    GString *whole = g_string_new(NULL);
    status = read_all(lines, whole, error);
    *text = g_string_free(whole, status != BIZID_OK);
    return cli_lines_close(lines, status, error);
}
