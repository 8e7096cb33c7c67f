/* icefold query and icefold check, and the table of Icicle's commands. */
#include <stdlib.h>
#include <string.h>

#include "icicle/repl.h"

/* A session with the modules and facts that the command line names. */
typedef struct batch {
    cli_session session;
    cli_facts *facts;
    size_t facts_count;
    const char **modules;
    size_t module_count;
    const char *query; /* or NULL */
    char *read_query;
} batch;

/* An operand that is not a module or facts. */
static int take_query(batch *self, const char *operand) {
    if (self->query)
        return cli_misuse(self->session.call, "expected one query, in quotes, and then came '%s'",
                          operand);
    if (strcmp(operand, "-") == 0 && cli_read_text(operand, &self->read_query)) return CLI_FAILED;
    self->query = self->read_query ? self->read_query : operand;
    return CLI_OK;
}

static int take_facts(batch *self, const char *text) {
    cli_facts *facts = &self->facts[self->facts_count++];
    if (cli_facts_parse(self->session.call, text, facts)) return CLI_FAILED;
    for (const cli_facts *earlier = self->facts; earlier < facts; earlier++)
        if (cli_facts_collide(earlier, facts))
            return cli_misuse(self->session.call,
                              "%s and %s are facts of the same input: give a folder or a glob",
                              earlier->path, facts->path);
    return CLI_OK;
}

static int take_operand(batch *self, const char *operand) {
    if (cli_is_module_path(operand))
        self->modules[self->module_count++] = operand;
    else if (cli_format_of(operand) && !ice_icicle_is_query(operand))
        return take_facts(self, operand);
    else
        return take_query(self, operand);
    return CLI_OK;
}

static int take_arguments(batch *self, const cli_call *call) {
    size_t most = call->given_count + call->operand_count;
    self->facts = calloc(most, sizeof *self->facts);
    self->modules = calloc(most, sizeof *self->modules);
    if (!self->facts || !self->modules) return cli_fail("out of memory");
    int status = CLI_OK;
    char *const *values;
    for (size_t place = 0; (values = cli_next(call, "module", &place));)
        self->modules[self->module_count++] = *values;
    for (char **operand = call->operands; !status && *operand; operand++)
        status = take_operand(self, *operand);
    for (size_t place = 0; !status && (values = cli_next(call, "input", &place));)
        status = take_facts(self, *values);
    if (!status && !self->query && !self->module_count)
        return cli_misuse(call, "expected a query or a module");
    return status;
}

static int fill_dictionary(batch *self) {
    cli_session *session = &self->session;
    int status =
        self->module_count ? cli_facts_announce(session, self->facts, self->facts_count) : CLI_OK;
    for (size_t i = 0; !status && i < self->module_count; i++)
        status = cli_session_load(session, self->modules[i]);
    for (const cli_facts *facts = self->facts; !status && facts < self->facts + self->facts_count;
         facts++) {
        if (!facts->input && !self->module_count)
            return cli_fail("%s is PSV, which has no types: declare its inputs in a module",
                            facts->path);
        status = cli_facts_bind(session, facts);
    }
    return status;
}

static int run_batch(const cli_call *call, int (*action)(batch *self)) {
    if (!call->operand_count && !cli_flag(call, "module"))
        return cli_misuse(call, "expected a query or a module");
    batch self = {0};
    int status = cli_session_open(&self.session, call);
    if (!status) status = take_arguments(&self, call);
    if (!status) status = fill_dictionary(&self);
    if (!status) status = action(&self);
    cli_session_close(&self.session);
    for (size_t i = 0; i < self.facts_count; i++) cli_facts_free(&self.facts[i]);
    free(self.facts);
    free((void *)self.modules);
    free(self.read_query);
    return status;
}

/* ---- query ----------------------------------------------------------------------------------- */

/* Lines of `entity|date`, unless the ending says that it is a table. */
static int open_chord(const cli_call *call, ice_table **out) {
    const char *path = cli_value(call, "chord");
    if (!path) return CLI_OK;
    if (cli_flag(call, "snapshot"))
        return cli_misuse(call, "--snapshot and --chord exclude each other");
    const char *format = cli_format_of(path);
    if (!format || strcmp(format, "psv") == 0) {
        ice_psv_options options = {sizeof options, .encoding = cli_value(call, "encoding"),
                                   .files = &(ice_file_options){.hive_partitioning = ICE_NO}};
        *out = ice_read_chord(call->connection, strcmp(path, "-") == 0 ? "/dev/stdin" : path,
                              &options);
        return cli_check_table(*out);
    }
    /* The options for reading are those of the facts. */
    const cli_call plain = {call->command, call->connection};
    ice_table *guessed = NULL;
    int status = cli_open_with_texts(&plain, path, format, NULL, &guessed);
    const char *entities[] = {status ? NULL : ice_column_name(guessed, 0), NULL};
    if (!status) status = cli_open_with_texts(&plain, path, format, &(cli_texts){entities}, out);
    ice_release(guessed);
    return status;
}

static int write_result(const cli_call *call, ice_table *table, const char *format,
                        const char *path) {
    if (cli_flag(call, "explain")) return cli_explain(table);
    table = cli_collect_if_it_fits(table);
    cli_hide_progress(!path);
    if (strcmp(format, "text") == 0) return cli_print_rows(table);
    if (strcmp(format, "psv") != 0) return cli_write_as(table, format, path);
    return cli_check(ice_to_psv(table, path ? path : CLI_STANDARD_OUTPUT, NULL));
}

static int evaluate(batch *self) {
    cli_session *session = &self->session;
    const cli_call *call = session->call;
    const char *path = cli_value(call, "output"), *format = cli_value(call, "format");
    if (path && strcmp(path, "-") == 0) path = NULL;
    if (!format && path) format = cli_format_of(path);
    if (!format) format = self->query && !path ? "text" : "psv";
    bool is_text = strcmp(format, "text") == 0;
    if (is_text && path) return cli_misuse(call, "the format text is only for standard output");
    if (!is_text && cli_check_format(format, path)) return CLI_FAILED;
    session->options.form = is_text ? ICE_AS_TEXT : ICE_AS_VALUES;

    ice_table *chord = NULL;
    int status = open_chord(call, &chord);
    session->options.chord = chord;
    ice_table *table =
        status ? NULL : ice_icicle(session->dictionary, self->query, &session->options);
    ice_release(chord);
    if (!cli_flag(call, "explain")) cli_count_survey();
    if (!status) status = cli_session_report(session, ice_table_error(table));
    if (!status) return write_result(call, table, format, path);
    ice_release(table);
    return status;
}

static int run_query(const cli_call *call) { return run_batch(call, evaluate); }

static const cli_option query_options[] = {
    {"chord", 0, "FILE", "instead of a snapshot: lines of entity|date, each of which gives a row"},
    {"format", 0, "FORMAT",
     "text, psv, csv, tsv, json, jsonl, parquet or table (default: by the ending of --output; text "
     "for a printed query; else psv)"},
    {"output", 'o', "FILE", "write to FILE, which is replaced only once it is whole"},
    {"explain", 0, NULL, "show the plan, and what would be reused, instead of running it"},
    {0},
};

/* ---- check ----------------------------------------------------------------------------------- */

static int print_types(batch *self) {
    if (!self->query) {
        puts("Inputs:");
        if (cli_print_entries(&self->session, ICE_INPUTS)) return CLI_FAILED;
        puts("Features:");
        return cli_print_entries(&self->session, ICE_FEATURES);
    }
    char *type = NULL;
    ice_error *error = ice_icicle_type(self->session.dictionary, self->query, false, &type);
    int status = cli_session_report(&self->session, error);
    if (!status) puts(type);
    ice_error_free(error);
    ice_free(type);
    return status;
}

static int run_check(const cli_call *call) { return run_batch(call, print_types); }

const cli_command cli_icicle_commands[] = {
    {
        .name = "query",
        .operands = "[MODULE.icicle]... [FACTS]... [QUERY]",
        .most = CLI_ANY_NUMBER,
        .summary = "Compute an Icicle query, or a module's features, for each entity",
        .details = "Facts are CSV, JSON or Parquet with the columns entity and time, or PSV.\n"
                   "An argument with such a file's ending is the same as --input.\n"
                   "A query prints an entity|value line for each entity; - reads it from standard\n"
                   "input. Without a query, every feature of the modules gives a column.",
        .examples = "icefold query --input orders=orders.csv 'from orders in sum qty'\n"
                    "icefold query shop.icicle -i facts.psv --snapshot 2026-06-30 -o out.parquet\n"
                    "icefold query shop.icicle -i facts.psv --chord labels.psv --format csv",
        .options = {cli_fact_options, cli_evaluation_options, query_options, cli_read_options},
        .run = run_query,
    },
    {
        .name = "check",
        .operands = "[MODULE.icicle]... [FACTS]... [QUERY]",
        .most = CLI_ANY_NUMBER,
        .summary = "Check Icicle modules or a query, and print their types",
        .details =
            "It needs no facts, except to find the type of an input that no module declares.",
        .examples = "icefold check shop.icicle\n"
                    "icefold check shop.icicle 'from orders in group store in mean qty'",
        .options = {cli_fact_options, cli_read_options},
        .run = run_check,
    },
    {
        .name = "repl",
        .operands = "[FILE]...",
        .most = CLI_ANY_NUMBER,
        .summary = "Try Icicle queries at a prompt",
        .details = "It runs the commands in ~/.icicle and then each --init, and loads the files,\n"
                   "which are modules or facts. :help lists the commands. Tab completes a word,\n"
                   "Ctrl-C stops a query, and Ctrl-D leaves. It also takes its input from a pipe.",
        .examples = "icefold repl orders.csv\n"
                    "icefold repl --snapshot 2026-06-30 shop.icicle facts.psv",
        .options = {cli_fact_options, cli_evaluation_options, cli_repl_options, cli_read_options},
        .run = cli_run_repl,
    },
    {0},
};
