/* icefold repl: reading inputs from a terminal, a pipe or ~/.icicle, and running each. */
#include "icicle/repl.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const cli_option cli_repl_options[] = {
    {"init", 0, "COMMAND", "run this first; may be repeated"},
    {"skip-dotfiles", 0, NULL, "do not run ~/.icicle"},
    {"stop-on-error", 0, NULL, "leave at the first error, and fail"},
    {0},
};

typedef struct line_source {
    FILE *file;
    cli_editor *editor; /* which reads the file, if there is one */
    bool is_terminal;
    char *line;
    size_t capacity;
} line_source;

/* Cuts the spaces off both ends. */
static char *trim(char *text) {
    size_t length = strlen(text);
    while (length && strchr(CLI_SPACES, text[length - 1])) text[--length] = '\0';
    return text + strspn(text, CLI_SPACES);
}

/* A command may be cut short, and then means the first that starts so. */
static int run_command(cli_repl *self, char *text) {
    size_t length = strcspn(text, CLI_SPACES);
    for (const cli_repl_command *command = cli_repl_commands; length > 1 && command->name;
         command++) {
        if (strncmp(command->name, text, length) != 0 || !command->run) continue;
        char *argument = trim(text + length);
        if (*argument && !command->argument) return cli_fail("%s takes no argument", command->name);
        if (!*argument && command->argument && *command->argument != '[')
            return cli_fail("expected %s %s", command->name, command->argument);
        return command->run(self, argument);
    }
    return cli_fail("there is no command %.*s; :help lists them", (int)length, text);
}

static int run_input(cli_repl *self, char *input) {
    char *text = trim(input);
    self->input = input;
    if (!*text) return CLI_OK;
    if (*text == ':') return run_command(self, text);
    if (strncmp(text, "--", 2) != 0 || strchr(text, '\n')) return cli_repl_evaluate(self, input);
    puts(text);
    return CLI_OK;
}

static const char *read_line(line_source *from, const char *prompt) {
    if (fflush(stdout) != 0) return NULL;
    if (from->editor) return cli_editor_read(from->editor, prompt);
    if (from->is_terminal) fputs(prompt, stderr);
    if (getline(&from->line, &from->capacity, from->file) < 0 || ferror(from->file)) return NULL;
    return from->line + (strncmp(from->line, CLI_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
}

static bool is_just(const char *line, const char *word) {
    line += strspn(line, CLI_SPACES);
    size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && !line[length + strspn(line + length, CLI_SPACES)];
}

static int read_block(line_source *from, char **out) {
    size_t length;
    FILE *block = open_memstream(out, &length);
    if (!block) return cli_fail("out of memory");
    const char *line;
    while ((line = read_line(from, CLI_BLOCK_PROMPT)) && !is_just(line, ":}")) fputs(line, block);
    bool is_whole = !ferror(block);
    if (fclose(block) != 0 || !is_whole) return cli_fail("out of memory");
    return line ? CLI_OK : cli_fail("the input ended before the :} that closes :{");
}

/* Runs a line, or the lines between :{ and :}. */
static int run_next(cli_repl *self, line_source *from, const char *line) {
    char *input = NULL;
    bool is_block = is_just(line, ":{");
    int status = is_block                 ? read_block(from, &input)
                 : (input = strdup(line)) ? CLI_OK
                                          : cli_fail("out of memory");
    self->input_is_in_view = from->is_terminal && !is_block && isatty(STDERR_FILENO);
    if (!status) status = run_input(self, input);
    free(input);
    return status;
}

static int run_lines(cli_repl *self, line_source *from) {
    int status = CLI_OK;
    while (!self->has_quit && !status) {
        const char *line = read_line(from, CLI_PROMPT);
        bool failed = line && run_next(self, from, line);
        if (cli_forget_interrupt()) {
            clearerr(from->file);
            clearerr(stdout);
            fflush(stdout);
            if (from->is_terminal) fputc('\n', stderr);
            if (line) fputs("Interrupted.\n", stderr);
        } else if (!line || cli_interrupted()) {
            if (from->is_terminal) fputc('\n', stderr);
            break;
        }
        if (failed && cli_flag(self->session.call, "stop-on-error")) status = CLI_FAILED;
    }
    free(from->line);
    return status;
}

/* Only the user's own: one in the current folder could be anybody's. */
static int run_dot_file(cli_repl *self) {
    char *path = cli_path_under("HOME", ".icicle");
    line_source from = {path ? fopen(path, "re") : NULL};
    free(path);
    if (!from.file) return CLI_OK;
    int status = run_lines(self, &from);
    fclose(from.file);
    return status;
}

static int run_arguments(cli_repl *self) {
    const cli_call *call = self->session.call;
    const char *snapshot = cli_value(call, "snapshot");
    int status = snapshot ? cli_repl_set_snapshot(self, snapshot) : CLI_OK;
    char *const *values;
    for (size_t place = 0; !status && (values = cli_next(call, "init", &place));)
        status = run_input(self, *values);
    for (size_t place = 0; !status && (values = cli_next(call, "module", &place));)
        status = cli_repl_load(self, *values);
    for (char **path = call->operands; !status && *path; path++)
        status = cli_repl_load(self, *path);
    for (size_t place = 0; !status && (values = cli_next(call, "input", &place));)
        status = cli_repl_load(self, *values);
    return status;
}

static int run_standard_input(cli_repl *self) {
    line_source from = {stdin, .is_terminal = isatty(STDIN_FILENO)};
    if (from.is_terminal)
        fprintf(stderr, "Icefold %s, Icicle REPL. :help lists the commands, and Ctrl-D leaves.\n",
                ice_version());
    if (from.is_terminal && isatty(STDOUT_FILENO)) from.editor = cli_editor_open(self);
    cli_outlive_interrupts();
    int status = run_lines(self, &from);
    cli_editor_close(from.editor);
    return status;
}

int cli_run_repl(const cli_call *call) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* which Icicle's text is, in any locale */
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    cli_repl self = {0};
    self.switches[CLI_COLOR] = isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) &&
                               !(no_color && *no_color) && terminal &&
                               strcmp(terminal, "dumb") != 0;
    int status = cli_session_open(&self.session, call);
    if (!status && !cli_flag(call, "skip-dotfiles")) status = run_dot_file(&self);
    if (!status) status = run_arguments(&self);
    if (!status && !self.has_quit) status = run_standard_input(&self);
    cli_session_close(&self.session);
    for (size_t i = 0; i < self.facts_count; i++) cli_facts_free(&self.facts[i]);
    free(self.facts);
    return status;
}
