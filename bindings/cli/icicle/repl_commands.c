/* The REPL's commands. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "icicle/repl.h"

static void print_counts(const ice_dictionary *dictionary) {
    printf("Loaded dictionary with %zu inputs, %zu outputs, %zu functions.\n",
           ice_dictionary_count(dictionary, ICE_INPUTS),
           ice_dictionary_count(dictionary, ICE_FEATURES),
           ice_dictionary_count(dictionary, ICE_FUNCTIONS));
}

static int check_exists(const char *path) {
    if (strpbrk(path, "*?[") || strstr(path, "://") || access(path, F_OK) == 0) return CLI_OK;
    fflush(stdout);
    fprintf(stderr, "Failed, file does not exist: %s\n", path);
    return CLI_FAILED;
}

/* After a failure the old dictionary stays. */
static int load_module(cli_repl *self, const char *path) {
    ice_dictionary **current = &self->session.dictionary, *old = *current, *fresh = NULL;
    if (check_exists(path) || cli_check(ice_dictionary_create(&fresh))) return CLI_FAILED;
    *current = fresh;
    int status = cli_facts_announce(&self->session, self->facts, self->facts_count);
    ice_error *error = status ? NULL : ice_dictionary_load(fresh, path);
    if (!status) status = cli_repl_report(self, error, NULL);
    ice_error_free(error);
    ice_dictionary_free(status ? fresh : old);
    if (status) {
        *current = old;
        return status;
    }
    print_counts(fresh);
    for (size_t i = 0; i < self->facts_count; i++)
        status |= cli_facts_bind(&self->session, &self->facts[i]);
    return status;
}

/* Takes over `facts`, in place of earlier ones for the same input. */
static int remember(cli_repl *self, cli_facts facts) {
    cli_facts *all = realloc(self->facts, (self->facts_count + 1) * sizeof *all);
    if (!all) {
        cli_facts_free(&facts);
        return cli_fail("out of memory");
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->facts_count; i++) {
        if (cli_facts_collide(&all[i], &facts))
            cli_facts_free(&all[i]);
        else
            all[kept++] = all[i];
    }
    all[kept] = facts;
    self->facts = all;
    self->facts_count = kept + 1;
    return CLI_OK;
}

static int load_facts(cli_repl *self, const char *text) {
    cli_facts facts;
    if (cli_facts_parse(self->session.call, text, &facts) || check_exists(facts.path) ||
        cli_facts_bind(&self->session, &facts)) {
        cli_facts_free(&facts);
        return CLI_FAILED;
    }
    if (strcmp(facts.format, "psv") != 0) print_counts(self->session.dictionary);
    printf("Selected %s file as input: %s\n", facts.format, facts.path);
    return remember(self, facts);
}

int cli_repl_load(cli_repl *self, char *path) {
    size_t length = strlen(path);
    if (length > 1 && strchr("\"'", *path) && path[length - 1] == *path) {
        path[length - 1] = '\0';
        path++;
    }
    char *in_home = strncmp(path, "~/", 2) == 0 ? cli_path_under("HOME", path + 2) : NULL;
    if (in_home) path = in_home;
    int status = (cli_is_module_path(path) ? load_module : load_facts)(self, path);
    free(in_home);
    return status;
}

static int define(cli_repl *self, char *text) {
    ice_error *error = ice_dictionary_define(self->session.dictionary, text, NULL);
    int status = cli_repl_report(self, error, text);
    ice_error_free(error);
    return status;
}

static int print_dictionary(cli_repl *self, char *argument) {
    (void)argument;
    static const char *const headings[] = {
        [ICE_FUNCTIONS] = "Functions", [ICE_INPUTS] = "Inputs", [ICE_FEATURES] = "Outputs"};
    cli_repl_title(self, stdout, "Dictionary");
    for (size_t kind = 0; kind < CLI_COUNT(headings); kind++) {
        printf("## %s\n\n", headings[kind]);
        if (cli_print_entries(&self->session, (ice_entry_kind)kind)) return CLI_FAILED;
        putchar('\n');
    }
    return CLI_OK;
}

static int print_help(cli_repl *self, char *argument) {
    (void)argument;
    cli_repl_title(self, stdout, "Help");
    printf("  %-26s%s\n", "from INPUT in ...", "compute a query for each entity");
    for (const cli_repl_command *command = cli_repl_commands; command->name; command++)
        printf("  %s %-*s%s\n", command->name, 25 - (int)strlen(command->name),
               command->argument ? command->argument : "", command->help);
    puts("\n  A command may be cut short, as :h or :q. Tab completes a word, Up and Ctrl-R recall\n"
         "  earlier lines, and Ctrl-C stops a query.\n");
    return CLI_OK;
}

static int quit(cli_repl *self, char *argument) {
    (void)argument;
    self->has_quit = true;
    return CLI_OK;
}

/* Those without a function are only for the help. */
const cli_repl_command cli_repl_commands[] = {
    {":load", "FILE", "load a module, or facts; NAME=FILE names their input", cli_repl_load},
    {":dictionary", NULL, "list the functions, inputs and features", print_dictionary},
    {":let", "f x = ...", "define or replace a function", define},
    {":set", "[SETTING]...", "list the settings, or change them:", cli_repl_set},
    {":set", "snapshot DATE", "the last day whose facts count, or today"},
    {":set", "max-map-size N", "the number of keys that no group may reach"},
    {":set", "limit N", "the most rows to show, or 0 for all"},
    {":set", "+FLAG -FLAG", "switch type, annotated, core, time or color"},
    {":{", "... :}", "each on its own line, around an input of several lines"},
    {":help", NULL, "show this", print_help},
    {":quit", NULL, "leave, as Ctrl-D does", quit},
    {0},
};
