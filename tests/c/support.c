#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LINES = 1024 };

static char scratch[] = "/tmp/icefold-tests-XXXXXX";

char *scratch_path(const char *name) {
    char *path = NULL;
    if (asprintf(&path, "%s/%s", scratch, name) < 0) abort();
    return path;
}

char *scratch_file(const char *name, const char *text) {
    char *path = scratch_path(name);
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0) abort();
    return path;
}

char *read_file(const char *path) {
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "r");
    if (!file) abort();
    if (getdelim(&text, &capacity, '\0', file) < 0) *text = '\0';
    fclose(file);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

static int compare_lines(const void *a, const void *b) { return strcmp(*(char **)a, *(char **)b); }

void sort_rows(char *text) {
    char *copy = strdup(text), *rest = copy, *lines[MOST_LINES];
    size_t count = 0;
    while (rest && *rest && count < MOST_LINES) lines[count++] = strsep(&rest, "\n");
    if (count) qsort(lines + 1, count - 1, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++) text += sprintf(text, "%s\n", lines[i]);
    free(copy);
}

char *render(ice_table *table) {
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

int run_tests(SRunner *runner) {
    if (!mkdtemp(scratch)) return EXIT_FAILURE;
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    remove_tree(scratch);
    printf("%d passed, %d failed\n", run - failed, failed);
    return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
