/* Line editing, history and completion, through libedit. */
#include <histedit.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "icicle/repl.h"

enum { HISTORY_LINES = 1000 };

struct cli_editor {
    EditLine *line;
    History *history;
    char *history_path; /* NULL for a user without a home */
    const cli_repl *repl;
    const char *prompt;
};

static cli_editor *editor_of(EditLine *line) {
    void *self = NULL;
    el_get(line, EL_CLIENTDATA, &self);
    return self;
}

static char *prompt_of(EditLine *line) { return (char *)editor_of(line)->prompt; }

/* ---- Completion ------------------------------------------------------------------------------ */

static void list_words(EditLine *line, const cli_words *words) {
    int columns = 80, width = 0;
    el_get(line, EL_GETTC, "co", &columns, NULL);
    for (size_t i = 0; i < words->count; i++)
        if ((int)strlen(words->items[i]) + 2 > width) width = (int)strlen(words->items[i]) + 2;
    size_t across = width && columns > width ? (size_t)((columns - 1) / width) : 1;
    for (size_t i = 0; i < words->count; i++)
        printf("%s%-*s", i % across ? "" : "\n", width, words->items[i]);
    putchar('\n');
}

/* Adds what all the words go on with, or else lists them. */
static unsigned char extend(EditLine *line, cli_words *words) {
    char *first = words->items[0];
    const char *last = words->items[words->count - 1];
    size_t shared = words->typed;
    while (first[shared] && first[shared] == last[shared]) shared++;
    while (shared > words->typed && (first[shared] & 0xC0) == 0x80)
        shared--; /* within a character */
    if (shared == words->typed && words->count > 1) {
        list_words(line, words);
        return CC_REDISPLAY;
    }
    first[shared] = '\0';
    el_insertstr(line, first + words->typed);
    if (words->count == 1 && first[shared - 1] != '/') el_insertstr(line, " ");
    return CC_REFRESH;
}

static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const LineInfo *info = el_line(line);
    char *typed = strndup(info->buffer, (size_t)(info->cursor - info->buffer));
    if (!typed) return CC_ERROR;
    unsigned char outcome = CC_REFRESH;
    if (typed[strspn(typed, " ")]) {
        cli_words words = cli_complete(editor_of(line)->repl, typed);
        outcome = words.count ? extend(line, &words) : CC_ERROR;
        cli_words_free(&words);
    } else {
        el_insertstr(line, "  "); /* indentation, which may well have been pasted */
    }
    free(typed);
    return outcome;
}

/* ---- History --------------------------------------------------------------------------------- */

static char *make_history_path(void) {
    char *path = cli_path_under("XDG_STATE_HOME", "icefold/history");
    if (!path) path = cli_path_under("HOME", ".local/state/icefold/history");
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700); /* if this fails, the history is just not kept */
    }
    return path;
}

static History *load_history(const char *path) {
    HistEvent event;
    History *lines = history_init();
    if (!lines) return NULL;
    history(lines, &event, H_SETSIZE, HISTORY_LINES);
    history(lines, &event, H_SETUNIQUE, 1);
    if (path) history(lines, &event, H_LOAD, path);
    return lines;
}

/* The file is read again, so that the lines of other sessions stay in it. */
static void remember(const cli_editor *self, const char *text) {
    HistEvent event;
    history(self->history, &event, H_ENTER, text);
    History *saved = self->history_path ? load_history(self->history_path) : NULL;
    if (!saved) return;
    history(saved, &event, H_ENTER, text);
    history(saved, &event, H_SAVE, self->history_path);
    history_end(saved);
}

/* ---- The editor ------------------------------------------------------------------------------ */

cli_editor *cli_editor_open(const cli_repl *repl) {
    static const char *const keys[][2] = {
        {"^I", "complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    cli_editor *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->repl = repl;
    self->history_path = make_history_path();
    self->history = load_history(self->history_path);
    self->line = el_init("icefold", stdin, stdout, stderr);
    if (!self->history || !self->line) {
        cli_editor_close(self);
        return NULL;
    }
    el_set(self->line, EL_CLIENTDATA, self);
    el_set(self->line, EL_EDITOR, "emacs");
    el_set(self->line, EL_SIGNAL, 1);
    el_set(self->line, EL_PROMPT, prompt_of);
    el_set(self->line, EL_HIST, history, self->history);
    el_set(self->line, EL_ADDFN, "complete", "Complete the word", complete);
    for (size_t i = 0; i < CLI_COUNT(keys); i++)
        el_set(self->line, EL_BIND, keys[i][0], keys[i][1], NULL);
    char *settings = cli_path_under("HOME", ".editrc");
    if (settings) el_source(self->line, settings);
    free(settings);
    return self;
}

const char *cli_editor_read(cli_editor *self, const char *prompt) {
    int length = 0;
    self->prompt = prompt;
    const char *text = el_gets(self->line, &length);
    if (!text || length <= 0 || cli_interrupted()) return NULL;
    if (text[strspn(text, CLI_SPACES)]) remember(self, text);
    return text;
}

void cli_editor_close(cli_editor *self) {
    if (!self) return;
    if (self->line) el_end(self->line);
    if (self->history) history_end(self->history);
    free(self->history_path);
    free(self);
}
