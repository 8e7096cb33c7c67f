#include "golden_cases.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chain.h"

enum { MOST_BLOCKS = 8192, MOST_COLUMNS = 64, LONGEST_NAME = 200 };

/* Text between blank lines: a first line "KIND NAME", and a body. */
typedef struct block {
    const char *path, *kind, *name;
    char *body;
    size_t file_start; /* the first block of its file */

    char *csv_path; /* a table's, once it is written */
    ice_column_type *types;

    char *how, *expected; /* a case's: what follows the dashes, and the lines after them */
} block;

static block blocks[MOST_BLOCKS];
static size_t block_count;
static block *cases[MOST_BLOCKS];
static glob_t paths;
static char *contents[MOST_BLOCKS];

static void split_blocks(const char *path, char *text) {
    size_t file_start = block_count;
    while (*(text += strspn(text, "\n"))) {
        if (*text == '#') {
            text += strcspn(text, "\n");
            continue;
        }
        char *end = strstr(text, "\n\n"), *rest = end ? end + 2 : text + strlen(text);
        if (end) end[1] = '\0';
        char *kind = strsep(&text, " "), *name = strsep(&text, "\n");
        if (block_count == MOST_BLOCKS) abort();
        blocks[block_count++] =
            (block){path, kind, name ? name : "", text ? text : (char *)"", file_start};
        text = rest;
    }
}

static void split_answer(block *test) {
    char *rule = strstr(test->body, "\n----");
    if (strcmp(test->kind, "case") != 0 || !rule || !strchr(rule + 1, '\n')) {
        fprintf(stderr, "%s: \"%s %s\" is not a table, a let, or a case with ----\n", test->path,
                test->kind, test->name);
        exit(EXIT_FAILURE);
    }
    *rule = '\0';
    test->expected = rule + strlen("\n----");
    test->how = strsep(&test->expected, "\n");
}

int load_golden_cases(const char *name_part) {
    if (glob(GOLDEN_DIR "/*.test", 0, NULL, &paths) != 0 || paths.gl_pathc > MOST_BLOCKS) abort();
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        contents[i] = read_file(paths.gl_pathv[i]);
        split_blocks(strrchr(paths.gl_pathv[i], '/') + 1, contents[i]);
    }
    int case_count = 0;
    for (size_t i = 0; i < block_count; i++) {
        bool defines = strcmp(blocks[i].kind, "table") == 0 || strcmp(blocks[i].kind, "let") == 0;
        if (!defines && (strstr(blocks[i].path, name_part) || strstr(blocks[i].name, name_part)))
            split_answer(cases[case_count++] = &blocks[i]);
    }
    return case_count;
}

const char *golden_name(int index) {
    static char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%s: %s", cases[index]->path, cases[index]->name);
    return name;
}

const char *golden_expected(int index) { return cases[index]->expected; }

bool golden_fails(int index) { return strcmp(cases[index]->how, " error") == 0; }

/* A name in the header may declare its type, as in "price:decimal(9,2)". */
static void write_table(block *table) {
    char *rows = table->body, *header = strsep(&rows, "\n"), *text = NULL;
    size_t type_count = 0, size = 0;
    FILE *csv = open_memstream(&text, &size);
    table->types = calloc(MOST_COLUMNS + 1, sizeof *table->types);
    while (header) {
        char *type = strsep(&header, "|"), *name = strsep(&type, ":");
        fprintf(csv, "%s%c", name, header ? '|' : '\n');
        if (type && type_count < MOST_COLUMNS)
            table->types[type_count++] = (ice_column_type){name, type};
    }
    fputs(rows ? rows : "", csv);
    fclose(csv);
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%s-%s", table->path, table->name);
    table->csv_path = scratch_file(name, text);
    free(text);
}

static ice_table *open_table(ice_connection *connection, block *table) {
    if (!table->csv_path) write_table(table);
    const char *const nulls[] = {"null", NULL};
    ice_csv_options options = {sizeof options,
                               '|',
                               ICE_YES,
                               nulls,
                               table->types,
                               .has_skip = true,
                               .decimal_separator = '.',
                               .keep_empty_rows = true};
    return ice_read_csv(connection, table->csv_path, &options);
}

ice_table *golden_chain(ice_connection *connection, int index) {
    const block *test = cases[index];
    named_tables known = {0};
    for (block *before = &blocks[test->file_start]; before < test; before++) {
        if (strcmp(before->kind, "table") == 0)
            name_table(&known, before->name, open_table(connection, before));
        else if (strcmp(before->kind, "let") == 0)
            name_table(&known, before->name, build_chain(&known, before->body));
    }
    ice_table *chain = build_chain(&known, test->body);
    while (known.count) ice_release(known.tables[--known.count]);
    return chain;
}

/* An error need only contain the expected line. */
bool golden_agrees(int index, char *actual) {
    char *expected = cases[index]->expected;
    if (golden_fails(index)) {
        expected[strcspn(expected, "\n")] = '\0';
        return strncmp(actual, "error: ", 7) == 0 && *expected && strstr(actual, expected);
    }
    if (strcmp(cases[index]->how, " unordered") == 0) {
        sort_rows(expected);
        sort_rows(actual);
    }
    return strcmp(expected, actual) == 0;
}
