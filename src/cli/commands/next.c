#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

/* Large enough that system calls cost little, and small enough to stay in the cache. */
enum { BUFFER_SIZE = 128 * 1024 };

static void print_lines(bizid_batch *batch)
{
    static char buffer[BUFFER_SIZE];
    setvbuf(stdout, NULL, _IONBF, 0);
    size_t size = 0;
    do {
        size = bizid_batch_read(batch, '\n', buffer, sizeof buffer);
    } while (size > 0 && fwrite(buffer, 1, size, stdout) == size);
}

static void print_json(bizid_batch *batch)
{
    bizid_number number;
    fputs("{\"numbers\": [", stdout);
    for (bool first = true; !ferror_unlocked(stdout) && bizid_batch_next(batch, &number);
         first = false) {
        fputs_unlocked(first ? "" : ", ", stdout);
        cli_print_json_string(number.text);
    }
    fputs("]}\n", stdout);
}

static bizid_status run(const cli_call *call, bizid_error *error)
{
    uint64_t count = 1;
    g_autofree bizid_pair *params = NULL;
    g_autoptr(bizid_store) store = NULL;
    bizid_series *series = NULL;
    if (cli_read_integer("count", cli_flag_value(call, "count"), 1, BIZID_BATCH_MAX, &count,
                         error) ||
        cli_read_params(call->arguments + 1, &params, error) ||
        cli_store_open(call, NULL, &store, error) ||
        bizid_series_get(store, call->arguments[0], &series, error)) {
        return error->status;
    }
    bizid_request request = {params, cli_flag_value(call, "date"), cli_flag_value(call, "key")};
    bizid_batch *batch = NULL;
    if (bizid_next_batch(series, &request, count, &batch, error)) {
        return error->status;
    }
    if (cli_wants_json(call)) {
        print_json(batch);
    } else {
        print_lines(batch);
    }
    bizid_status status = cli_flush(error);
    bizid_batch_free(batch);
    if (status != BIZID_OK) {
        return cli_fail(error, status, "%s; %s", error->message,
                        request.key ? "ask again with the same --key to get the same numbers"
                                    : "the numbers are used up, and will not be issued again");
    }
    return BIZID_OK;
}

const cli_command cli_next = {
    .name = "next",
    .arguments = "SERIES [name=value...]",
    .summary = "Issue numbers",
    .details = "Prints numbers, one a line. SERIES is a name or a template (see \"bizid help\n"
               "templates\"). A batch is all or nothing.\n"
               "\n"
               "The same key gives the same numbers again, which makes a retry safe. A key lasts\n"
               "24 hours, or for ever in a gapless series, where it is required.\n",
    .examples = "bizid next 'SO{shop:7}{yyyyMMdd}{seq:5}' shop=DGDA010\n"
                "bizid next order shop=DGDA010 -n 3 --date 2024-01-01\n"
                "bizid next invoice --key order-8841\n",
    .flags = (const cli_flag[]){{"count", "N", "How many numbers (1)", 'n'},
                                CLI_DATE_FLAG,
                                {"key", "KEY", "A request key, such as the document's id", 0},
                                {0}},
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
