/* The REPL's state, and its parts. */
#pragma once

#include "icicle/session.h"

#define CLI_PROMPT "λ "
#define CLI_BLOCK_PROMPT "| "
#define CLI_SPACES " \t\r\n"

typedef enum cli_switch {
    CLI_SHOWS_TYPE,
    CLI_SHOWS_ANNOTATED,
    CLI_SHOWS_CORE,
    CLI_SHOWS_TIME,
    CLI_COLOR,
    CLI_SWITCH_COUNT
} cli_switch;

typedef struct cli_repl {
    cli_session session;
    cli_facts *facts; /* which are bound again when a module replaces the dictionary */
    size_t facts_count;
    char snapshot[sizeof "YYYY-MM-DD"];
    uint64_t limit; /* of rows; 0 for none */
    bool switches[CLI_SWITCH_COUNT];
    const char *input;     /* that is being run */
    bool input_is_in_view; /* it is the line above the cursor */
    bool has_quit;
} cli_repl;

/* A command such as :load. Its argument has no space around it. */
typedef struct cli_repl_command {
    const char *name, *argument, *help;
    int (*run)(cli_repl *self, char *argument);
} cli_repl_command;

/* repl.c */
extern const cli_option cli_repl_options[];
int cli_run_repl(const cli_call *call);

/* repl_commands.c */
extern const cli_repl_command cli_repl_commands[];
int cli_repl_load(cli_repl *self, char *path);

/* repl_settings.c */
const char *cli_setting_word(size_t index); /* one that may follow :set; NULL past the last */
int cli_repl_set(cli_repl *self, char *words);
int cli_repl_set_snapshot(cli_repl *self, const char *date);

/* repl_output.c */
void cli_repl_title(const cli_repl *self, FILE *out, const char *title);
/* Reports a failure of the dictionary's latest call, on `text`, which is the end of the input. */
int cli_repl_report(const cli_repl *self, const ice_error *error, const char *text);
int cli_repl_evaluate(cli_repl *self, const char *query);

/* completion.c: the words that could end the line. */
typedef struct cli_words {
    char **items;
    size_t count;
    size_t typed; /* the bytes of each that the line has already */
} cli_words;

cli_words cli_complete(const cli_repl *self, const char *line);
void cli_words_free(cli_words *words);

/* editor.c, or without libedit no_editor.c, which opens none. */
typedef struct cli_editor cli_editor;

cli_editor *cli_editor_open(const cli_repl *repl);
/* The next line, until the next call. NULL at the end, or after a signal. */
const char *cli_editor_read(cli_editor *self, const char *prompt);
void cli_editor_close(cli_editor *self); /* NULL is fine */
