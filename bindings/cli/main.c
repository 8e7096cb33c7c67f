/* The icefold command: finds the subcommand, opens its connection and runs it. */
#include <string.h>
#include <unistd.h>

#include "frame.h"

static const cli_section sections[] = {
    {"Icicle", cli_icicle_commands},           {"SQL", cli_sql_commands},
    {"Making images", cli_change_commands},    {"Looking at images", cli_report_commands},
    {"The rows of images", cli_row_commands},  {"Builds", cli_build_commands},
    {"Other data folders", cli_copy_commands}, {"Upkeep", cli_cache_commands},
};

const cli_option cli_common_options[] = {
    {"threads", 0, "N", "use N threads (default: all cores)"},
    {"memory-limit", 0, "SIZE", "such as 2GB; larger work spills to disk (default: 80% of memory)"},
    {"no-cache", 0, NULL, "neither reuse nor store results"},
    {"cache-dir", 0, "FOLDER", "default: $ICEFOLD_CACHE_DIR, else ~/.cache/icefold"},
    {"cache-limit", 0, "SIZE", "the cache's bound (default: 4GiB)"},
    {"data-dir", 0, "FOLDER", "of images; default: $ICEFOLD_DATA_DIR, else ~/.local/share/icefold"},
    {"stats", 0, NULL, "say on standard error what the query parsed and reused"},
    {"no-progress", 0, NULL, "draw no progress bar on a terminal"},
    {"help", 'h', NULL, "show this help"},
    {0},
};

static const cli_command *find_command(const char *name) {
    for (size_t i = 0; i < CLI_COUNT(sections); i++)
        for (const cli_command *command = sections[i].commands; command->name; command++)
            if (strcmp(command->name, name) == 0) return command;
    return NULL;
}

static bool interrupted(void *context) {
    (void)context;
    return cli_interrupted();
}

static int open_connection(cli_call *call) {
    ice_options options = {.size = sizeof options,
                           .no_cache = cli_flag(call, "no-cache"),
                           .cache_dir = cli_value(call, "cache-dir"),
                           .data_dir = cli_value(call, "data-dir"),
                           .interrupted = interrupted};
    if (isatty(STDERR_FILENO) && !cli_flag(call, "no-progress"))
        options.progress = cli_show_progress;
    uint64_t threads = 0;
    if (cli_number(call, "threads", &threads) ||
        cli_size(call, "memory-limit", &options.memory_limit) ||
        cli_size(call, "cache-limit", &options.cache_limit))
        return CLI_MISUSED;
    options.threads = threads;
    call->connection = ice_connect(&options);
    const ice_error *error = ice_connection_error(call->connection);
    return error ? cli_fail("%s", ice_error_text(error)) : CLI_OK;
}

static int run_connected(cli_call *call) {
    int status = open_connection(call);
    if (!status) {
        cli_catch_signals(call->connection);
        cli_start_counting(call->connection);
        status = call->command->run(call);
        cli_catch_signals(NULL);
    }
    if (!status && cli_flag(call, "stats")) cli_print_stats();
    ice_disconnect(call->connection);
    return status;
}

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0 ||
           strcmp(argument, "help") == 0;
}

static int run(int argc, char **argv) {
    bool wants_help = argc > 1 && asks_for_help(argv[1]);
    if (argc < 2 + wants_help) {
        cli_print_overview(wants_help ? stdout : stderr, sections, CLI_COUNT(sections));
        return wants_help ? CLI_OK : CLI_MISUSED;
    }
    const char *name = argv[1 + wants_help];
    if (strcmp(name, "--version") == 0) {
        printf("icefold %s\n", ice_version());
        return CLI_OK;
    }
    cli_call call = {find_command(name)};
    if (!call.command && *name == '-')
        return cli_misuse(&call, "expected a command before %s", name);
    if (!call.command) return cli_misuse(&call, "unknown command '%s'", name);
    int status = wants_help ? CLI_OK : cli_parse(&call, argc - 1, argv + 1);
    if (!status && (wants_help || cli_flag(&call, "help")))
        cli_print_help(call.command);
    else if (!status)
        status = run_connected(&call);
    cli_call_free(&call);
    return status;
}

int main(int argc, char **argv) { return cli_finish(run(argc, argv)); }
