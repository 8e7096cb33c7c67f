/* What a subcommand of `icefold` is, and what it is given. main.c lists them. */
#pragma once

#include <icefold.h>

#define CLI_COUNT(array) (sizeof(array) / sizeof *(array))
#define CLI_PRINTF(place) __attribute__((format(printf, place, (place) + 1)))

/* Exit statuses. */
enum { CLI_OK, CLI_FAILED, CLI_MISUSED };

/* A list of options ends with one that has no name. */
typedef struct cli_option {
    const char *name;   /* without its dashes */
    char letter;        /* or 0 */
    const char *values; /* NULL for a flag; else a word for each value: "FILE", "NAME VALUE" */
    const char *help;
} cli_option;

typedef struct cli_call cli_call;

enum { CLI_OPTION_LISTS = 4, CLI_ANY_NUMBER = 1 << 30 };

/* A list of commands ends with one that has no name. */
typedef struct cli_command {
    const char *name;
    const char *operands; /* for the usage line: "REPO TABLE=FILE..." */
    size_t least, most;   /* how many operands it takes */
    const char *summary;  /* one short line */
    const char *details;  /* a paragraph for --help, which fills its lines; or NULL */
    const char *examples; /* a command on each line; or NULL */
    /* Its own, and shared ones such as cli_read_options. All have --help and the connection's. */
    const cli_option *options[CLI_OPTION_LISTS];
    int (*run)(const cli_call *call); /* gives the exit status */
} cli_command;

typedef struct cli_given {
    const cli_option *option;
    char *const *values;
    char *value; /* what `values` points to if there is just one */
} cli_given;

struct cli_call {
    const cli_command *command;
    ice_connection *connection; /* open; Ctrl-C cancels its queries */
    char **operands;            /* ends with NULL */
    size_t operand_count;
    cli_given *given; /* the options, in the order that they were typed */
    size_t given_count;
};

extern const cli_command cli_cache_commands[];
extern const cli_command cli_change_commands[], cli_report_commands[], cli_row_commands[],
    cli_build_commands[], cli_copy_commands[];
extern const cli_command cli_icicle_commands[], cli_sql_commands[];

/* ---- Options: arguments.c -------------------------------------------------------------------- */

bool cli_flag(const cli_call *call, const char *name);
/* The value that the option was last given, or NULL. */
const char *cli_value(const cli_call *call, const char *name);
/* The values of each use of an option in turn, and then NULL. `*place` starts at 0. */
char *const *cli_next(const cli_call *call, const char *name, size_t *place);

/* These leave `*out` alone if the option was not given. A size may end with a unit: "128MB". */
int cli_number(const cli_call *call, const char *name, uint64_t *out);
int cli_size(const cli_call *call, const char *name, uint64_t *out);

/* Cuts "NAME=VALUE" at its first "=", in place, and gives VALUE. NULL if either part is missing. */
char *cli_split(char *pair);

/* ---- Failures: report.c ---------------------------------------------------------------------- */

/* These print a message on standard error and give the exit status: return cli_check(...). */
int cli_check(ice_error *error); /* frees it; NULL gives CLI_OK */
int cli_check_table(const ice_table *table);
int cli_fail(const char *format, ...) CLI_PRINTF(1);
/* For a command line that makes no sense. It also points to --help. */
int cli_misuse(const cli_call *call, const char *format, ...) CLI_PRINTF(2);

/* Whether a signal such as Ctrl-C has asked the command to stop. */
bool cli_interrupted(void);

/* ---- Input: input.c -------------------------------------------------------------------------- */

extern const cli_option cli_read_options[]; /* --input-format, --delim, --encoding... */

/* Opens a file, folder, glob or URL by its ending, with those options. "-" is standard input. */
int cli_open(const cli_call *call, const char *path, ice_table **out);
/* Reads a text file of up to 16 MiB, for free(). "-" is standard input. */
int cli_read_text(const char *path, char **out);

/* ---- Output: output.c ------------------------------------------------------------------------ */

extern const cli_option cli_write_options[]; /* --format and --output */

/* Computes a table, which it takes over, and writes all its rows as those options say: by default
 * as a grid on standard output. */
int cli_write(const cli_call *call, ice_table *table);
/* The same, to `path` (NULL for standard output) in `format` (NULL to go by the path). */
int cli_write_as(ice_table *table, const char *format, const char *path);
/* Prints the plan of a table, which it takes over. */
int cli_explain(ice_table *table);

typedef struct cli_size_text {
    char text[32];
} cli_size_text;

/* "512 bytes", "2.6 KiB". */
cli_size_text cli_format_size(uint64_t bytes);
