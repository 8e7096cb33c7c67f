/* What the files behind command.h share, and subcommands seldom need. */
#pragma once

#include <stdio.h>

#include "command.h"

typedef struct cli_section {
    const char *title;
    const cli_command *commands;
} cli_section;

/* What every command takes. */
extern const cli_option cli_common_options[];

/* Fills `call`, whose command is set, from the arguments after argv[0]. */
int cli_parse(cli_call *call, int argc, char **argv);
void cli_call_free(cli_call *call);
/* Reads all of `text` as a whole number. */
bool cli_parse_number(const char *text, uint64_t *out);

void cli_print_overview(FILE *out, const cli_section *sections, size_t count);
void cli_print_help(const cli_command *command);

/* From now on Ctrl-C, a hang-up and SIGTERM cancel the connection's queries, so that no draft of a
 * file is left behind. A second signal ends the process at once. NULL forgets the connection. */
void cli_catch_signals(ice_connection *connection);
/* For a command that outlives Ctrl-C: forgets one, and says whether there was one. */
bool cli_forget_interrupt(void);
/* Flushes the output, and dies of the signal that stopped the command, if one did. */
int cli_finish(int status);

/* "csv", "json", "jsonl", "parquet" and so on by the path's ending, or NULL. */
const char *cli_format_of(const char *path);

/* Collects the table, since only then is its result stored for the next run. A table that does not
 * fit in memory comes back lazy, to be streamed. */
ice_table *cli_collect_if_it_fits(ice_table *table);
