/* :set. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "icicle/repl.h"

#define DEFAULT_MAP_SIZE 1048576

static const struct {
    const char *on, *off, *subject;
} switches[CLI_SWITCH_COUNT] = {
    [CLI_SHOWS_TYPE] = {"+type", "-type", "Showing the type of each query"},
    [CLI_SHOWS_ANNOTATED] = {"+annotated", "-annotated", "Showing each query with its types"},
    [CLI_SHOWS_CORE] = {"+core", "-core", "Showing the plan of each query"},
    [CLI_SHOWS_TIME] = {"+time", "-time", "Showing the time that each query takes"},
    [CLI_COLOR] = {"+color", "-color", "Color"},
};

int cli_repl_set_snapshot(cli_repl *self, const char *date) {
    bool is_today = strcmp(date, "today") == 0;
    time_t seconds = time(NULL);
    struct tm parts = {0};
    if (!is_today && strptime(date, "%Y-%m-%d", &parts)) seconds = timegm(&parts);
    char spelled[sizeof self->snapshot];
    if (!strftime(spelled, sizeof spelled, "%4Y-%m-%d", gmtime_r(&seconds, &parts)) ||
        (!is_today && strcmp(spelled, date) != 0))
        return cli_fail("'%s' is not a date: expected YYYY-MM-DD, or today", date);
    memcpy(self->snapshot, spelled, sizeof spelled);
    self->session.options.snapshot = is_today ? NULL : self->snapshot;
    printf("Snapshot mode activated with a snapshot date of %s.\n", spelled);
    return CLI_OK;
}

static int set_map_size(cli_repl *self, const char *text) {
    uint64_t size = 0;
    if (!cli_parse_number(text, &size) || !size)
        return cli_fail("max-map-size needs a whole number above 0, not '%s'", text);
    self->session.options.max_map_size = size;
    printf("The maximum map size has been set to %" PRIu64 " elements.\n", size);
    return CLI_OK;
}

static int set_limit(cli_repl *self, const char *text) {
    if (!cli_parse_number(text, &self->limit))
        return cli_fail("limit needs a whole number, not '%s'", text);
    if (self->limit)
        printf("The output limit has been set to %" PRIu64 " rows.\n", self->limit);
    else
        puts("The output limit has been removed.");
    return CLI_OK;
}

static const struct {
    const char *name;
    int (*set)(cli_repl *self, const char *value);
} settings[] = {
    {"snapshot", cli_repl_set_snapshot}, {"max-map-size", set_map_size}, {"limit", set_limit}};

const char *cli_setting_word(size_t index) {
    if (index < CLI_COUNT(settings)) return settings[index].name;
    index -= CLI_COUNT(settings);
    if (index / 2 >= CLI_SWITCH_COUNT) return NULL;
    return index % 2 ? switches[index / 2].off : switches[index / 2].on;
}

static void list_settings(const cli_repl *self) {
    const ice_icicle_options *options = &self->session.options;
    cli_repl_title(self, stdout, "Settings");
    printf("  snapshot      %s\n  max-map-size  %" PRIu64 "\n  limit         %" PRIu64
           "%s\n  flags        ",
           options->snapshot ? options->snapshot : "today",
           options->max_map_size ? options->max_map_size : DEFAULT_MAP_SIZE, self->limit,
           self->limit ? "" : " (none)");
    for (size_t i = 0; i < CLI_SWITCH_COUNT; i++)
        printf(" %s", self->switches[i] ? switches[i].on : switches[i].off);
    for (size_t i = 0; i < self->facts_count; i++) {
        const cli_facts *facts = &self->facts[i];
        printf("\n  facts         %s%s%s", facts->input ? facts->input : "",
               facts->input ? "=" : "", facts->path);
    }
    puts("\n");
}

/* A setting takes its value from the words that `rest` has left. */
static int set_one(cli_repl *self, const char *word, char **rest) {
    for (size_t i = 0; i < CLI_COUNT(settings); i++) {
        if (strcmp(word, settings[i].name) != 0) continue;
        const char *value = strtok_r(NULL, CLI_SPACES, rest);
        return value ? settings[i].set(self, value) : cli_fail(":set %s needs a value", word);
    }
    for (size_t i = 0; i < CLI_SWITCH_COUNT; i++) {
        if (strcmp(word, switches[i].on) != 0 && strcmp(word, switches[i].off) != 0) continue;
        self->switches[i] = *word == '+';
        printf("%s is now %s.\n", switches[i].subject, *word == '+' ? "on" : "off");
        return CLI_OK;
    }
    return cli_fail("there is no setting %s; :set lists them", word);
}

int cli_repl_set(cli_repl *self, char *words) {
    if (!*words) list_settings(self);
    int status = CLI_OK;
    char *rest = NULL;
    for (const char *word = strtok_r(words, CLI_SPACES, &rest); word;
         word = strtok_r(NULL, CLI_SPACES, &rest))
        status |= set_one(self, word, &rest);
    return status;
}
