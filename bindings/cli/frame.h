/* What the files behind command.h share, and subcommands seldom need. */
#pragma once

#include <stdio.h>

#include "command.h"

#define CLI_STANDARD_OUTPUT "/dev/fd/1"
#define CLI_BYTE_ORDER_MARK "\xEF\xBB\xBF"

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
/* For a command that no number of Ctrl-Cs ends. Forgetting one says whether there was one. */
void cli_outlive_interrupts(void);
bool cli_forget_interrupt(void);
/* Flushes the output, and dies of the signal that stopped the command, if one did. */
int cli_finish(int status);

/* "csv", "json", "jsonl", "parquet" and so on by the path's ending, or NULL. */
const char *cli_format_of(const char *path);
/* The same for an input: --input-format, else its ending or that of a file in it, else "csv". */
const char *cli_input_format(const cli_call *call, const char *path);
bool cli_is_delimited(const char *format);
/* As cli_open. A CSV file's columns in the list `texts`, which may be NULL, are read as text. */
int cli_open_with_texts(const cli_call *call, const char *path, const char *format,
                        const char *const *texts, ice_table **out);
/* A path within the folder that an environment variable names, for free(). NULL unless that is
 * absolute. */
char *cli_path_under(const char *variable, const char *rest);

/* Fails unless cli_write_as takes this format for this path. */
int cli_check_format(const char *format, const char *path);
/* Collects the table, since only then is its result stored for the next run. A table that does not
 * fit in memory comes back lazy, to be streamed. */
ice_table *cli_collect_if_it_fits(ice_table *table);
