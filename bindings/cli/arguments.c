/* The command line: parsing it by a command's lists of options, and looking up what was given. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "frame.h"

/* getopt_long's codes for an operand, and for the first of the options. */
enum { OPERAND = 1, FIRST_CODE = 256, MOST_OPTIONS = 64 };

typedef struct grammar {
    const cli_option *options[MOST_OPTIONS];
    struct option long_forms[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + 3];
    size_t count;
} grammar;

static void add_options(grammar *self, const cli_option *option) {
    for (; option && option->name && self->count < MOST_OPTIONS; option++, self->count++) {
        self->options[self->count] = option;
        self->long_forms[self->count] =
            (struct option){option->name, option->values ? required_argument : no_argument, NULL,
                            FIRST_CODE + (int)self->count};
        if (!option->letter) continue;
        char *end = strchr(self->letters, '\0');
        end[0] = option->letter;
        end[1] = option->values ? ':' : '\0';
    }
}

static const cli_option *option_of(const grammar *self, int code) {
    if (code >= FIRST_CODE) return self->options[code - FIRST_CODE];
    for (size_t i = 0; code && i < self->count; i++)
        if (self->options[i]->letter == code) return self->options[i];
    return NULL;
}

static int refuse_option(const cli_call *call, const cli_option *option, const char *typed) {
    if (option && option->values)
        return cli_misuse(call, "--%s needs %s", option->name, option->values);
    if (option) return cli_misuse(call, "--%s takes no value", option->name);
    return optopt ? cli_misuse(call, "unknown option -%c", optopt)
                  : cli_misuse(call, "unknown option %s", typed);
}

/* getopt_long has taken the option's first value. Any others follow it. */
static int take_option(cli_call *call, const cli_option *option, int argc, char **argv) {
    cli_given *given = &call->given[call->given_count++];
    *given = (cli_given){option, &given->value, optarg};
    const char *space = option->values ? strchr(option->values, ' ') : NULL;
    if (space) {
        argv[optind - 1] = optarg;
        given->values = &argv[optind - 1];
    }
    for (; space; space = strchr(space + 1, ' '))
        if (optind++ == argc) return refuse_option(call, option, NULL);
    return CLI_OK;
}

/* A query may open with a comment, which looks like an option until its first space. */
static bool opens_with_comment(const char *argument) {
    return strncmp(argument, "--", 2) == 0 &&
           isspace((unsigned char)argument[strcspn(argument, "= \t\r\n")]);
}

static int read_arguments(cli_call *call, const grammar *rules, int argc, char **argv) {
    opterr = 0;
    while (optind < argc) {
        if (opens_with_comment(argv[optind])) {
            call->operands[call->operand_count++] = argv[optind++];
            continue;
        }
        int code = getopt_long(argc, argv, rules->letters, rules->long_forms, NULL);
        if (code == -1) break;
        if (code == '?' || code == ':')
            return refuse_option(call, option_of(rules, optopt), argv[optind - 1]);
        if (code == OPERAND)
            call->operands[call->operand_count++] = optarg;
        else if (take_option(call, option_of(rules, code), argc, argv))
            return CLI_MISUSED;
    }
    while (optind < argc) call->operands[call->operand_count++] = argv[optind++];
    return CLI_OK;
}

int cli_parse(cli_call *call, int argc, char **argv) {
    const cli_command *command = call->command;
    grammar rules = {.letters = "-:"};
    for (size_t i = 0; i < CLI_OPTION_LISTS; i++) add_options(&rules, command->options[i]);
    add_options(&rules, cli_common_options);

    size_t most_given = 1; /* "-abc" is three options */
    for (int i = 1; i < argc; i++) most_given += argv[i][0] == '-' ? strlen(argv[i]) : 0;
    call->operands = calloc((size_t)argc, sizeof *call->operands);
    call->given = calloc(most_given, sizeof *call->given);
    if (!call->operands || !call->given) return cli_fail("out of memory");

    int status = read_arguments(call, &rules, argc, argv);
    if (status || cli_flag(call, "help")) return status;
    if (call->operand_count < command->least)
        return cli_misuse(call, "expected %s", command->operands);
    if (call->operand_count > command->most)
        return cli_misuse(call, "unexpected argument '%s'", call->operands[command->most]);
    return CLI_OK;
}

void cli_call_free(cli_call *call) {
    free(call->operands);
    free(call->given);
}

char *const *cli_next(const cli_call *call, const char *name, size_t *place) {
    while (*place < call->given_count) {
        const cli_given *given = &call->given[(*place)++];
        if (strcmp(given->option->name, name) == 0) return given->values;
    }
    return NULL;
}

bool cli_flag(const cli_call *call, const char *name) { return cli_next(call, name, &(size_t){0}); }

const char *cli_value(const cli_call *call, const char *name) {
    const char *last = NULL;
    size_t place = 0;
    for (char *const *values; (values = cli_next(call, name, &place));) last = values[0];
    return last;
}

bool cli_parse_number(const char *text, uint64_t *out) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno) return false;
    *out = number;
    return true;
}

int cli_number(const cli_call *call, const char *name, uint64_t *out) {
    const char *text = cli_value(call, name);
    if (!text || cli_parse_number(text, out)) return CLI_OK;
    return cli_misuse(call, "--%s needs a whole number, not '%s'", name, text);
}

/* The bytes in a unit such as "MB", "M" or "GiB", or 0. */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0) return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit++));
    bool binary = strcasecmp(unit, "iB") == 0;
    if (!prefix || !(binary || !*unit || strcasecmp(unit, "B") == 0)) return 0;
    double bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++) bytes *= binary ? 1024 : 1000;
    return bytes;
}

int cli_size(const cli_call *call, const char *name, uint64_t *out) {
    const char *text = cli_value(call, name);
    if (!text) return CLI_OK;
    char *unit;
    double bytes = strtod(text, &unit);
    bytes *= unit_bytes(unit + (*unit == ' '));
    if (!(bytes >= 1 && bytes < 0x1p63))
        return cli_misuse(call, "--%s needs a size such as 512MB or 2GiB, not '%s'", name, text);
    *out = (uint64_t)bytes;
    return CLI_OK;
}

char *cli_split(char *pair) {
    char *equals = strchr(pair, '=');
    if (!equals || equals == pair || !equals[1]) return NULL;
    *equals = '\0';
    return equals + 1;
}
