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

/* A hook for ice_options, which draws a bar on standard error once a query has taken two seconds.
 */
void cli_show_progress(void *context, const ice_progress *progress);
/* While rows are printed, which the bar would get among. */
void cli_hide_progress(bool hides);
/* What --stats prints is the connection's latest query, unless an earlier one was counted: what
 * follows that only prints its rows. A survey of types adds its bytes to either. */
void cli_start_counting(ice_connection *connection);
void cli_count_survey(void);
void cli_count_last_run(void);
void cli_print_stats(void);

/* "csv", "json", "jsonl", "parquet" and so on by the path's ending, or NULL. */
const char *cli_format_of(const char *path);
/* The same for an input: --input-format, else its ending or that of a file in it, else "csv". */
const char *cli_input_format(const cli_call *call, const char *path);
bool cli_is_delimited(const char *format);

typedef struct cli_texts {
    const char *const *columns; /* that are text whatever they look like; ends with NULL */
    bool empty_is_null;         /* even in quotes */
} cli_texts;

/* As cli_open. `texts` is for CSV, and may be NULL. */
int cli_open_with_texts(const cli_call *call, const char *path, const char *format,
                        const cli_texts *texts, ice_table **out);
/* A path within the folder that an environment variable names, for free(). NULL unless that is
 * absolute. */
char *cli_path_under(const char *variable, const char *rest);

/* Fails unless cli_write_as takes this format for this path. */
int cli_check_format(const char *format, const char *path);
/* Collects the table, since only then is its result stored for the next run. A table that does not
 * fit in memory comes back lazy, to be streamed. */
ice_table *cli_collect_if_it_fits(ice_table *table);
