/* Runs the C tests. An argument limits them to the golden cases whose name contains it. */
#include "suites.h"

int main(int argc, char **argv) {
    SRunner *runner = srunner_create(golden_suite(argc > 1 ? argv[1] : ""));
    if (argc == 1) srunner_add_suite(runner, api_suite());
    if (argc == 1) srunner_add_suite(runner, psv_suite());
    if (argc == 1) srunner_add_suite(runner, threads_suite());
    if (argc == 1) srunner_add_suite(runner, live_suite());
    if (argc == 1) srunner_add_suite(runner, hosting_suite());
    if (argc == 1) srunner_add_suite(runner, sql_suite());
    return run_tests(runner);
}
