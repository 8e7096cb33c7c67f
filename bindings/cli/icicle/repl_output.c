/* Evaluating a query in the REPL, and showing what comes of it. Each piece of output is a title, a
 * line of dashes, an empty line, the content and an empty line. */
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "icicle/repl.h"

#define BLUE "\033[1;34m"
#define RED "\033[1;31m"
#define PLAIN "\033[0m"

enum { PROMPT_WIDTH = 2 };

void cli_repl_title(const cli_repl *self, FILE *out, const char *title) {
    bool colors = self->switches[CLI_COLOR];
    fprintf(out, "%s%s\n", !colors ? "" : out == stderr ? RED : BLUE, title);
    for (size_t i = strlen(title); i > 0; i--) fputc('-', out);
    fprintf(out, "%s\n\n", colors ? PLAIN : "");
}

static void print_piece(const cli_repl *self, FILE *out, const char *title, const char *lead,
                        const char *content) {
    int length = (int)strlen(content);
    while (length && content[length - 1] == '\n') length--;
    cli_repl_title(self, out, title);
    fprintf(out, "%s%.*s\n\n", lead, length, content);
}

/* ---- Errors ---------------------------------------------------------------------------------- */

/* Moves past one character, and gives the columns that it takes. */
static int pass_character(const char **at) {
    wchar_t character = 0;
    size_t length = mbrtowc(&character, *at, strnlen(*at, 4), &(mbstate_t){0});
    bool is_valid = length >= 1 && length <= 4;
    *at += is_valid ? length : 1;
    return is_valid && wcwidth(character) >= 0 ? wcwidth(character) : 1;
}

static bool fits_terminal(const char *line) {
    struct winsize size = {0};
    int width = PROMPT_WIDTH;
    for (const char *at = line; *at;) width += pass_character(&at);
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || width < size.ws_col;
}

/* Puts a caret under a place in `text`, and first its line, unless that is still in view. */
static void print_caret(const cli_repl *self, const char *text, const ice_icicle_problem *problem) {
    const char *place = text;
    for (size_t line = 1; line < problem->line && strchr(place, '\n'); line++)
        place = strchr(place, '\n') + 1;
    const char *start = place;
    while (start > self->input && start[-1] != '\n') start--;
    if (!self->input_is_in_view || !fits_terminal(start) || strchr(start, '\t')) {
        fputs(strchr(self->input, '\n') ? CLI_BLOCK_PROMPT : CLI_PROMPT, stderr);
        for (const char *at = start; *at && *at != '\n'; at++)
            fputc(*at == '\t' ? ' ' : *at, stderr);
        fputc('\n', stderr);
    }
    int width = PROMPT_WIDTH;
    while (start < place) width += pass_character(&start);
    for (size_t column = 1; column < problem->column && *start && *start != '\n'; column++)
        width += pass_character(&start);
    fprintf(stderr, "%*s%s\n", width, "", self->switches[CLI_COLOR] ? RED "^" PLAIN : "^");
}

int cli_repl_report(const cli_repl *self, const ice_error *error, const char *text) {
    if (!error) return CLI_OK;
    if (cli_interrupted()) return CLI_FAILED;
    fflush(stdout);
    ice_icicle_problem problem = {.size = sizeof problem};
    bool is_in_text =
        text && ice_dictionary_problem(self->session.dictionary, &problem) && !problem.path;
    if (is_in_text) print_caret(self, text, &problem);
    print_piece(self, stderr, "Error", "", is_in_text ? problem.report : ice_error_text(error));
    return CLI_FAILED;
}

/* ---- Results --------------------------------------------------------------------------------- */

/* Shows `*content`, which a call has just made or failed to make, and frees it. */
static int show(const cli_repl *self, ice_error *error, const char *query, const char *title,
                const char *lead, char **content) {
    int status = cli_repl_report(self, error, query);
    if (!status) print_piece(self, stdout, title, lead, *content);
    ice_error_free(error);
    ice_free(*content);
    *content = NULL;
    return status;
}

static int show_insides(const cli_repl *self, const char *query, const ice_table *table) {
    ice_dictionary *dictionary = self->session.dictionary;
    char *text = NULL;
    int status = CLI_OK;
    if (self->switches[CLI_SHOWS_TYPE])
        status = show(self, ice_icicle_type(dictionary, query, false, &text), query, "Type",
                      "repl:output : ", &text);
    if (!status && self->switches[CLI_SHOWS_ANNOTATED])
        status = show(self, ice_icicle_type(dictionary, query, true, &text), query, "Annotated", "",
                      &text);
    if (!status && self->switches[CLI_SHOWS_CORE] && !ice_failed(table))
        status = show(self, ice_explain(table, &text), NULL, "Core", "", &text);
    return status;
}

static int show_rows(const cli_repl *self, const ice_table *result) {
    uint64_t rows = ice_row_count(result);
    uint64_t shown = self->limit && self->limit < rows ? self->limit : rows;
    cli_repl_title(self, stdout, "Result");
    cli_hide_progress(true);
    int status = cli_print_rows(ice_head(ice_retain(result), shown));
    cli_hide_progress(false);
    if (!rows) puts("<no output>");
    putchar('\n');
    return status;
}

static double seconds_now(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show_time(const cli_repl *self, double seconds, const ice_run_stats *run) {
    cli_repl_title(self, stdout, "Time");
    printf("%.3f s, %" PRIu64 " bytes parsed\n\n", seconds, run->bytes_parsed);
}

int cli_repl_evaluate(cli_repl *self, const char *query) {
    cli_session *session = &self->session;
    double start = seconds_now();
    session->options.form = ICE_AS_TEXT;
    ice_table *table = ice_icicle(session->dictionary, query, &session->options);
    /* A query that has no facts to run on still has a type. */
    int status = show_insides(self, query, table);
    if (!status) status = cli_repl_report(self, ice_table_error(table), query);
    if (!status) {
        fflush(stdout);
        table = ice_collect(table);
        status = cli_repl_report(self, ice_table_error(table), NULL);
    }
    double seconds = seconds_now() - start;
    ice_run_stats run = {.size = sizeof run};
    ice_last_run(session->call->connection, &run);
    if (!status) status = show_rows(self, table);
    if (!status && self->switches[CLI_SHOWS_TIME]) show_time(self, seconds, &run);
    ice_release(table);
    return status;
}
