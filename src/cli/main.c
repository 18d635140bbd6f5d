#include "cli/call.h"
#include "cli/help.h"
#include "cli/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int exit_status(bizid_status status)
{
    switch (status) {
    case BIZID_OK:
        return 0;
    case BIZID_INVALID:
    case BIZID_NOT_FOUND:
    case BIZID_CONFLICT:
        return 2;
    case BIZID_EXHAUSTED:
        return 3;
    case BIZID_UNAVAILABLE:
        return 4;
    case BIZID_STOPPED:
    case BIZID_UNINITIALISED:
        return 5;
    default:
        return 1;
    }
}

/* A closed standard stream would lend its descriptor to the store, and output would land there.
 * Each is opened the wrong way round, so that using it still fails. */
static void plug_closed_streams(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0) {
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

static void print_version(const cli_call *call)
{
    printf(cli_wants_json(call) ? "{\"version\": \"%s\"}\n" : "bizid %s\n", bizid_version());
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    const cli_command *command = call->command;
    if (cli_flag_value(call, "version")) {
        print_version(call);
        return BIZID_OK;
    }
    if (cli_flag_value(call, "help")) {
        return cli_print_help(command ? command->name : call->arguments[0], error);
    }
    if (!command) {
        cli_print_overview(stderr, call->arguments[0]);
        return cli_fail(error, BIZID_INVALID, "name one of the commands above");
    }
    if (call->count < command->min_arguments) {
        return cli_fail(error, BIZID_INVALID, "an argument is missing; write: bizid %s %s",
                        command->name, command->arguments);
    }
    if (call->count > command->max_arguments) {
        return cli_fail(error, BIZID_INVALID, "\"%s\" is one argument too many; write: bizid %s %s",
                        cli_quotable(call->arguments[command->max_arguments]), command->name,
                        command->arguments);
    }
    return command->run(call, error);
}

int main(int argc, char **argv)
{
    plug_closed_streams();
    /* A closed pipe or a file size limit then gives an error that can be explained. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    cli_call call;
    bizid_error error = {0};
    bizid_status status = cli_call_read(&call, argc, argv, &error);
    if (status == BIZID_OK) {
        status = run(&call, &error);
    }
    if (status == BIZID_OK) {
        status = cli_flush(&error);
    }
    if (status != BIZID_OK) {
        fflush(stdout);
        cli_note("%s", error.message);
    }
    cli_call_clear(&call);
    return exit_status(status);
}
