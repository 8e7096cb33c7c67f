/* Runs every fuzz target on its seeds, and on each input that once made it fail. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

#define DECLARE(name) int fuzz_##name(const uint8_t *data, size_t size);
FUZZ_TARGETS(DECLARE)

#define ROW(name) {#name, INPUTS_DIR "/" #name "/*", fuzz_##name},
static const struct target {
    const char *name, *inputs;
    int (*run)(const uint8_t *data, size_t size);
} targets[] = {FUZZ_TARGETS(ROW)};

static void replay(const struct target *target, const char *path) {
    FILE *file = fopen(path, "r");
    ck_assert(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    uint8_t *data = malloc(size); /* exactly, so that a sanitizer sees its end */
    rewind(file);
    ck_assert_uint_eq(fread(data, 1, size, file), size);
    fclose(file);
    ck_assert_msg(target->run(data, size) == 0, "%s", path);
    free(data);
}

START_TEST(inputs_do_no_harm) {
    glob_t paths;
    ck_assert_msg(glob(targets[_i].inputs, 0, NULL, &paths) == 0, "%s has no inputs",
                  targets[_i].name);
    for (size_t i = 0; i < paths.gl_pathc; i++) replay(&targets[_i], paths.gl_pathv[i]);
    globfree(&paths);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("fuzz inputs");
    TCase *all = tcase_create("replay");
    tcase_set_timeout(all, 60);
    tcase_add_loop_test(all, inputs_do_no_harm, 0, sizeof targets / sizeof *targets);
    suite_add_tcase(suite, all);
    return run_tests(srunner_create(suite));
}
