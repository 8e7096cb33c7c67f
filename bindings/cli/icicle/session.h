/* What query, check and repl share: a dictionary, the files of its facts, and how to evaluate. */
#pragma once

#include "frame.h"

typedef struct cli_session {
    const cli_call *call;
    ice_dictionary *dictionary;
    ice_icicle_options options;
} cli_session;

extern const cli_option cli_fact_options[];       /* --input, --module, --entity... */
extern const cli_option cli_evaluation_options[]; /* --snapshot and --max-map-size */

/* ---- session.c ------------------------------------------------------------------------------- */

/* Starts with the prelude and the options' settings. Close it after a failure too. */
int cli_session_open(cli_session *self, const cli_call *call);
void cli_session_close(cli_session *self);

bool cli_is_module_path(const char *path);
/* Reports a failure of the dictionary's latest call, with its caret if it has one. */
int cli_session_report(const cli_session *self, const ice_error *error);
int cli_session_load(cli_session *self, const char *module_path);

/* Prints `name : type` for each entry of a kind, indented, or else <none>. */
int cli_print_entries(const cli_session *self, ice_entry_kind kind);
/* Computes a table, which it takes over, and prints its cells with pipes between them. */
int cli_print_rows(ice_table *table);

/* ---- facts.c --------------------------------------------------------------------------------- */

/* "NAME=PATH" or "PATH", taken apart. */
typedef struct cli_facts {
    char *path;
    char *input;        /* NULL for a PSV file that serves every declared input */
    const char *format; /* as from cli_input_format */
    FILE *copy;         /* of a pipe */
} cli_facts;

/* Free it after a failure too. */
int cli_facts_parse(const cli_call *call, const char *text, cli_facts *out);
void cli_facts_free(cli_facts *facts);
/* Whether two are for the same input, or both for all. */
bool cli_facts_collide(const cli_facts *a, const cli_facts *b);
/* Binds those that have types of their own, so that a module's features may read inputs that it
 * does not declare. Bind all of them after the module, whose declarations decide how they are read.
 */
int cli_facts_announce(cli_session *session, const cli_facts *facts, size_t count);
int cli_facts_bind(cli_session *session, const cli_facts *facts);
