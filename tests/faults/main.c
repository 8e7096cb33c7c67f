/* Sweeps faults over the golden cases and the scenarios. An argument picks them by name. */
#include <stdlib.h>
#include <string.h>

#include "golden_cases.h"
#include "sweep.h"

enum { MOST_SCENARIOS = 256 };

static const scenario *const families[] = {
    engine_scenarios, spilling_scenarios, live_operator_scenarios, live_scenarios,
    sql_scenarios,    icicle_scenarios,   image_scenarios};
static const scenario *scenarios[MOST_SCENARIOS];
static int golden_case;

static ice_table *run_golden(ice_connection *connection) {
    return golden_chain(connection, golden_case);
}

static bool golden_case_agrees(const scenario *work, char *actual) {
    (void)work;
    return golden_agrees(golden_case, actual);
}

START_TEST(golden_case_survives) {
    golden_case = _i;
    ice_release(run_golden(NULL)); /* writes its files */
    sweep(&(scenario){golden_name(_i), .run = run_golden, .is_wrong = golden_fails(_i)},
          golden_case_agrees);
}
END_TEST

static bool scenario_agrees(const scenario *work, char *actual) {
    char *expected = strdup(work->expected);
    sort_rows(expected);
    sort_rows(actual);
    bool same = strcmp(expected, actual) == 0;
    free(expected);
    return same;
}

START_TEST(scenario_survives) { sweep(scenarios[_i], scenario_agrees); }
END_TEST

START_TEST(connecting_survives) {
    bool struck = true;
    for (size_t nth = 0; struck; nth++) {
        arm_fault(NO_MEMORY, nth, _i);
        ice_connection *connection = ice_connect(NULL);
        struck = disarm_fault();
        ice_table *table = ice_as_table(connection, ice_i64(1));
        ck_assert_int_eq(ice_error_status(ice_table_error(table)), struck ? ICE_MEMORY : ICE_OK);
        ice_release(table);
        ice_disconnect(connection);
    }
}
END_TEST

int main(int argc, char **argv) {
    const char *name_part = argc > 1 ? argv[1] : "";
    int scenario_count = 0;
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        for (const scenario *row = families[i]; row->name; row++) {
            if (scenario_count == MOST_SCENARIOS) abort();
            if (strstr(row->name, name_part)) scenarios[scenario_count++] = row;
        }
    }
    Suite *suite = suite_create("faults");
    TCase *all = tcase_create("faults");
    tcase_set_timeout(all, 600);
    tcase_add_loop_test(all, golden_case_survives, 0, load_golden_cases(name_part));
    tcase_add_loop_test(all, scenario_survives, 0, scenario_count);
    tcase_add_loop_test(all, connecting_survives, 0, 2);
    add_kill_tests(all, name_part);
    suite_add_tcase(suite, all);
    return run_tests(srunner_create(suite));
}
