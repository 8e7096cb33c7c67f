/* Runs the C tests. An argument limits them to the golden cases whose name contains it. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "suites.h"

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

int main(int argc, char **argv) {
    if (!mkdtemp(scratch)) return EXIT_FAILURE;
    SRunner *runner = srunner_create(golden_suite(argc > 1 ? argv[1] : ""));
    if (argc == 1) srunner_add_suite(runner, api_suite());
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    printf("%d passed, %d failed\n", run - failed, failed);
    return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
