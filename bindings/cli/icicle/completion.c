/* What Tab offers: commands, settings, paths, and the names that a query may use. */
#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "icicle/repl.h"

static const char *const keywords[] = {
    "False", "Left",  "None",     "Right",     "Some",   "True",   "and",      "array", "between",
    "case",  "days",  "distinct", "else",      "fields", "filter", "fold",     "fold1", "from",
    "grepl", "group", "if",       "in",        "latest", "let",    "months",   "now",   "of",
    "scan",  "then",  "time",     "tombstone", "value",  "weeks",  "windowed",
};

/* Without memory there is just less to offer. */
static void add(cli_words *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0) return;
    char **items = realloc((void *)words->items, (words->count + 1) * sizeof *items);
    if (!items) return;
    words->items = items;
    if ((items[words->count] = strdup(word))) words->count++;
}

static void offer(cli_words *words, const char *typed, const char *word) {
    words->typed = strlen(typed);
    if (strncmp(word, typed, words->typed) == 0) add(words, word);
}

/* Each is offered without its folder, and a folder with a slash after it. */
static void offer_paths(cli_words *words, const char *typed) {
    const char *slash = strrchr(typed, '/'), *name = slash ? slash + 1 : typed;
    char *pattern = NULL;
    glob_t found;
    if (asprintf(&pattern, "%s*", typed) < 0) return;
    if (glob(pattern, GLOB_MARK | GLOB_TILDE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *path = found.gl_pathv[i], *last = memrchr(path, '/', strlen(path) - 1);
            offer(words, name, last ? last + 1 : path);
        }
        globfree(&found);
    }
    free(pattern);
}

static void offer_entries(cli_words *words, const char *typed, const ice_dictionary *dictionary,
                          ice_entry_kind kind) {
    for (size_t i = 0; i < ice_dictionary_count(dictionary, kind); i++) {
        const char *name = ice_dictionary_name(dictionary, kind, i), *colon = strrchr(name, ':');
        offer(words, typed, colon ? colon + 1 : name);
    }
}

static void offer_names(cli_words *words, const char *line, const ice_dictionary *dictionary) {
    const char *typed = strchr(line, '\0');
    while (typed > line && (isalnum((unsigned char)typed[-1]) || strchr("_'", typed[-1]))) typed--;
    const char *before = typed;
    while (before > line && before[-1] == ' ') before--;
    if (before - line >= 4 && strncmp(before - 4, "from", 4) == 0) {
        offer_entries(words, typed, dictionary, ICE_INPUTS);
        return;
    }
    offer_entries(words, typed, dictionary, ICE_FIELDS);
    if (typed > line && typed[-1] == '.') return;
    offer_entries(words, typed, dictionary, ICE_FUNCTIONS);
    for (size_t i = 0; i < CLI_COUNT(keywords); i++) offer(words, typed, keywords[i]);
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

cli_words cli_complete(const cli_repl *self, const char *line) {
    cli_words words = {0};
    line += strspn(line, CLI_SPACES);
    size_t length = strcspn(line, CLI_SPACES);
    const char *argument = line + length + strspn(line + length, CLI_SPACES);
    if (*line == ':' && !line[length]) {
        for (const cli_repl_command *command = cli_repl_commands; command->name; command++)
            offer(&words, line, command->name);
    } else if (length > 1 && strncmp(line, ":load", length) == 0) {
        size_t name = strcspn(argument, "=/");
        offer_paths(&words, argument[name] == '=' ? argument + name + 1 : argument);
    } else if (length > 1 && strncmp(line, ":set", length) == 0) {
        const char *space = strrchr(argument, ' ');
        for (size_t i = 0; cli_setting_word(i); i++)
            offer(&words, space ? space + 1 : argument, cli_setting_word(i));
    } else {
        offer_names(&words, line, self->session.dictionary);
    }
    if (words.count) qsort((void *)words.items, words.count, sizeof *words.items, by_text);
    return words;
}

void cli_words_free(cli_words *words) {
    for (size_t i = 0; i < words->count; i++) free(words->items[i]);
    free((void *)words->items);
}
