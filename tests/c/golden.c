/* Every case in tests/golden must give its text on every ISA, batch size and thread count. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chain.h"
#include "suites.h"

enum { MOST_BLOCKS = 8192, MOST_COLUMNS = 64, MOST_LINES = 1024 };

/* Text between blank lines: a first line "KIND NAME", and a body. */
typedef struct block {
    const char *path;
    const char *kind, *name, *body;
    size_t file_start; /* the first block of its file */
} block;

static block blocks[MOST_BLOCKS];
static size_t block_count;
static size_t cases[MOST_BLOCKS];
static glob_t paths;
static char *contents[MOST_BLOCKS];

static const struct variant {
    const char *name;
    ice_options options;
} variants[] = {
    {"one thread", {.threads = 1}},
    {"three threads", {.threads = 3}},
    {"three-row batches", {.threads = 3, .batch_rows = 3}},
    {"no optimiser", {.no_optimizer = true}},
    {"portable", {.isa = "portable"}},
    {"avx2", {.isa = "avx2"}},
    {"avx512", {.isa = "avx512"}},
};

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
        blocks[block_count++] = (block){path, kind, name ? name : "", text ? text : "", file_start};
        text = rest;
    }
}

/* Opens a table's CSV text. A name in the header may declare its type, as in "price:decimal(9,2)".
 */
static ice_table *open_table(ice_connection *connection, const block *table) {
    ice_column_type types[MOST_COLUMNS + 1] = {{0}};
    size_t header_length = strcspn(table->body, "\n"), type_count = 0, size = 0;
    char *header = strndup(table->body, header_length), *text = NULL;
    FILE *csv = open_memstream(&text, &size);
    for (char *rest = header; rest;) {
        char *type = strsep(&rest, "|"), *name = strsep(&type, ":");
        fprintf(csv, "%s%s", name, rest ? "|" : "");
        if (type && type_count < MOST_COLUMNS) types[type_count++] = (ice_column_type){name, type};
    }
    fputs(table->body + header_length, csv);
    fclose(csv);
    char *path = scratch_file(table->name, text);
    const char *const nulls[] = {"null", NULL};
    ice_csv_options options = {sizeof options,
                               '|',
                               ICE_YES,
                               nulls,
                               types,
                               .has_skip = true,
                               .decimal_separator = '.',
                               .keep_empty_rows = true};
    ice_table *result = ice_read_csv(connection, path, &options);
    free(path), free(text), free(header);
    return result;
}

static int compare_lines(const void *a, const void *b) { return strcmp(*(char **)a, *(char **)b); }

/* Sorts the lines after the first. */
static void sort_rows(char *text) {
    char *copy = strdup(text), *rest = copy, *lines[MOST_LINES];
    size_t count = 0;
    while (rest && *rest && count < MOST_LINES) lines[count++] = strsep(&rest, "\n");
    if (count) qsort(lines + 1, count - 1, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++) text += sprintf(text, "%s\n", lines[i]);
    free(copy);
}

/* The rows as text with NULL spelled out, or "error: " and the message. */
static char *render(ice_table *table) {
    ice_expr *text = ice_cast(ice_call("parameter", ice_str("_")), "string");
    table = ice_select(table,
                       ice_call("select_across", ICE_LIST(ice_call("select_all_of", NULL), text)));
    table = ice_collect(table);
    char *result = NULL;
    size_t size = 0, columns = ice_column_count(table);
    FILE *out = open_memstream(&result, &size);
    if (ice_failed(table)) fprintf(out, "error: %s\n", ice_error_message(table));
    for (size_t i = 0; i < columns; i++)
        fprintf(out, "%s%c", ice_column_name(table, i), i + 1 < columns ? '|' : '\n');
    for (size_t i = 0; i < ice_row_count(table) * columns; i++) {
        const char *cell = "null";
        size_t length = strlen(cell);
        (void)ice_get_str(table, i / columns, i % columns, &cell, &length);
        fprintf(out, "%.*s%c", (int)length, cell, (i + 1) % columns ? '|' : '\n');
    }
    fclose(out);
    ice_release(table);
    return result;
}

static char *run_case(ice_connection *connection, const block *test, const char *chain) {
    named_tables known = {0};
    for (const block *before = &blocks[test->file_start]; before < test; before++) {
        if (strcmp(before->kind, "table") == 0)
            name_table(&known, before->name, open_table(connection, before));
        else if (strcmp(before->kind, "let") == 0)
            name_table(&known, before->name, build_chain(&known, before->body));
    }
    char *actual = render(build_chain(&known, chain));
    while (known.count) ice_release(known.tables[--known.count]);
    return actual;
}

/* `how` is what follows the dashes. An error need only contain the expected line. */
static bool agrees(const char *how, char *expected, char *actual) {
    if (strncmp(how, " error\n", 7) == 0) {
        expected[strcspn(expected, "\n")] = '\0';
        return strncmp(actual, "error: ", 7) == 0 && *expected && strstr(actual, expected);
    }
    if (strncmp(how, " unordered\n", 11) == 0) {
        sort_rows(expected);
        sort_rows(actual);
    }
    return strcmp(expected, actual) == 0;
}

START_TEST(golden_matches) {
    const block *test = &blocks[cases[_i]];
    const char *rule = strstr(test->body, "\n----");
    ck_assert_msg(strcmp(test->kind, "case") == 0 && rule && strchr(rule + 1, '\n'),
                  "%s: \"%s %s\" is not a table, a let, or a case with ----", test->path,
                  test->kind, test->name);
    char *chain = strndup(test->body, (size_t)(rule - test->body)),
         *expected = strdup(strchr(rule + 1, '\n') + 1);
    for (size_t v = 0; v < sizeof variants / sizeof *variants; v++) {
        ice_options options = variants[v].options;
        options.size = sizeof options;
        options.no_cache = true;
        ice_connection *connection = ice_connect(&options);
        bool machine_lacks_isa =
            options.isa && strcmp(options.isa, "portable") != 0 && ice_connection_error(connection);
        if (!machine_lacks_isa) {
            char *actual = run_case(connection, test, chain);
            ck_assert_msg(agrees(rule + strlen("\n----"), expected, actual),
                          "%s: %s [%s]\nexpected:\n%.1500s\ngot:\n%.1500s", test->path, test->name,
                          variants[v].name, expected, actual);
            free(actual);
        }
        ice_disconnect(connection);
    }
    free(chain), free(expected);
}
END_TEST

Suite *golden_suite(const char *name_part) {
    if (glob(GOLDEN_DIR "/*.test", 0, NULL, &paths) != 0 || paths.gl_pathc > MOST_BLOCKS) abort();
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        contents[i] = read_file(paths.gl_pathv[i]);
        split_blocks(strrchr(paths.gl_pathv[i], '/') + 1, contents[i]);
    }
    int case_count = 0;
    for (size_t i = 0; i < block_count; i++) {
        bool defines = strcmp(blocks[i].kind, "table") == 0 || strcmp(blocks[i].kind, "let") == 0;
        if (!defines && (strstr(blocks[i].path, name_part) || strstr(blocks[i].name, name_part)))
            cases[case_count++] = i;
    }
    Suite *suite = suite_create("golden");
    TCase *all = tcase_create("golden");
    tcase_set_timeout(all, 60);
    tcase_add_loop_test(all, golden_matches, 0, case_count);
    suite_add_tcase(suite, all);
    return suite;
}
