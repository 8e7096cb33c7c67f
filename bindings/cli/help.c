/* The text of --help, made from the lists of commands and options. */
#include <string.h>

#include "frame.h"

enum { WIDTH = 80, HELP_COLUMN = 30 };

void cli_print_overview(FILE *out, const cli_section *sections, size_t count) {
    fputs("Usage: icefold COMMAND [OPTION]... [ARGUMENT]...\n\n"
          "Query CSV, JSON and Parquet files. A rerun pays only for what changed.\n",
          out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "\n%s:\n", sections[i].title);
        for (const cli_command *command = sections[i].commands; command->name; command++)
            fprintf(out, "  %-12s%s\n", command->name, command->summary);
    }
    fputs(
        "\n'icefold COMMAND --help' describes a command; 'icefold --version' gives the version.\n",
        out);
}

/* Fills lines with words from `margin` on, where the cursor is now at `column`. */
static void print_wrapped(const char *text, int column, int margin) {
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " \n");
        if (first ? column && column >= margin - 1 : column + 1 + length > WIDTH) {
            putchar('\n');
            column = 0;
        }
        int gap = column <= margin ? margin - column : 1;
        column += printf("%*s%.*s", gap, "", length, text);
        text += length + (text[length] != '\0');
    }
    putchar('\n');
}

static void print_options(const cli_option *option) {
    for (; option && option->name; option++) {
        int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        column += printf("--%s", option->name);
        if (option->values) column += printf(" %s", option->values);
        print_wrapped(option->help, column, HELP_COLUMN);
    }
}

void cli_print_help(const cli_command *command) {
    const char *operands = command->operands ? command->operands : "";
    printf("Usage: icefold %s [OPTION]...%s%s\n\n%s.\n", command->name, *operands ? " " : "",
           operands, command->summary);
    if (command->details) {
        putchar('\n');
        print_wrapped(command->details, 0, 0);
    }
    fputs("\nOptions:\n", stdout);
    for (size_t i = 0; i < CLI_OPTION_LISTS && command->options[i]; i++) {
        print_options(command->options[i]);
        putchar('\n');
    }
    print_options(cli_common_options);
    if (!command->examples) return;
    fputs("\nExamples:\n", stdout);
    for (const char *line = command->examples; *line;) {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}
