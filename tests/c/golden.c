/* Every case in tests/golden must give its text on every ISA, batch size and thread count. */
#include <stdlib.h>
#include <string.h>

#include "golden_cases.h"
#include "suites.h"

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

START_TEST(golden_matches) {
    for (size_t v = 0; v < sizeof variants / sizeof *variants; v++) {
        ice_options options = variants[v].options;
        options.size = sizeof options;
        options.no_cache = true;
        ice_connection *connection = ice_connect(&options);
        bool machine_lacks_isa =
            options.isa && strcmp(options.isa, "portable") != 0 && ice_connection_error(connection);
        if (!machine_lacks_isa) {
            char *actual = render(golden_chain(connection, _i));
            ck_assert_msg(golden_agrees(_i, actual), "%s [%s]\nexpected:\n%.1500s\ngot:\n%.1500s",
                          golden_name(_i), variants[v].name, golden_expected(_i), actual);
            free(actual);
        }
        ice_disconnect(connection);
    }
}
END_TEST

Suite *golden_suite(const char *name_part) {
    int case_count = load_golden_cases(name_part);
    Suite *suite = suite_create("golden");
    TCase *all = tcase_create("golden");
    tcase_set_timeout(all, 60);
    tcase_add_loop_test(all, golden_matches, 0, case_count);
    suite_add_tcase(suite, all);
    return suite;
}
