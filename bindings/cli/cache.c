/* icefold cache. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

static int run_cache(const cli_call *call) {
    const char *action = call->operands[0];
    bool clears = strcmp(action, "clear") == 0;
    if (!clears && strcmp(action, "info") != 0)
        return cli_misuse(call, "expected info or clear, not '%s'", action);
    ice_cache_stats stats = {.size = sizeof stats};
    if (cli_check(ice_cache_info(call->connection, &stats))) return CLI_FAILED;
    if (!stats.folder) {
        puts("The cache is off.");
    } else if (clears) {
        if (cli_check(ice_cache_clear(call->connection))) return CLI_FAILED;
        printf("Removed %" PRIu64 " result%s from %s.\n", stats.results,
               stats.results == 1 ? "" : "s", stats.folder);
    } else {
        printf("Folder:  %s\nResults: %" PRIu64 "\n", stats.folder, stats.results);
        cli_size_text size = cli_format_size(stats.bytes), limit = cli_format_size(stats.limit);
        printf("Size:    %s\nLimit:   %s\n", size.text, limit.text);
    }
    return CLI_OK;
}

const cli_command cli_cache_commands[] = {
    {
        .name = "cache",
        .operands = "info|clear",
        .least = 1,
        .most = 1,
        .summary = "Show the size of the cache, or empty it",
        .details = "The cache holds results, states and parsed columns that make reruns cheap.\n"
                   "Clearing it costs only time, and touches no image.",
        .run = run_cache,
    },
    {0},
};
