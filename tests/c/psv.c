/* Reading and writing PSV. */
#include <stdlib.h>
#include <string.h>

#include "suites.h"

#define FACTS                                                                                      \
    "ana|rides|{\"city\":\"Os|lo\",\"km\":4}|2026-01-05 08:10:00\n"                                \
    "ana|plan|basic|2026-01-01\n"                                                                  \
    "ben|rides|NA|2026-03-15\n"

static ice_connection *connection;
static char *facts;

static void set_up(void) {
    connection = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
    facts = scratch_file("facts.psv", FACTS);
}

static void tear_down(void) {
    ice_disconnect(connection);
    free(facts);
}

static void expect_within(char *text, const char *part) {
    ck_assert_msg(strstr(text, part), "expected %s in:\n%s", part, text);
    free(text);
}

START_TEST(facts_become_dense_output) {
    ice_psv_options options = {sizeof options, "rides", "struct<km: int64, city: string>"};
    char *path = scratch_path("out.psv"), *types = scratch_path("out.psv.schema.json");
    ck_assert_ptr_null(ice_to_psv(ice_read_psv(connection, facts, &options), path, NULL));
    expect_within(read_file(path), "ana|2026-01-05|false|4|\"Os|lo\"\nben|2026-03-15|true|NA|NA\n");
    expect_within(read_file(types), "{\"name\": \"km\", \"type\": \"int64\"}");
    free(path);
    free(types);
}
END_TEST

START_TEST(an_undeclared_input_is_refused) {
    ice_psv_options options = {sizeof options, "plan", "string", (const char *[]){"plan", NULL}};
    expect_within(render(ice_read_psv(connection, facts, &options)),
                  "line 1: no input called 'rides'");
    options.declared = (const char *[]){"plan", "riders:rides", NULL};
    expect_within(render(ice_select(ice_read_psv(connection, facts, &options), ice_col("value"))),
                  "value\nbasic\n");
    expect_within(render(ice_read_psv(connection, facts, NULL)), "needs an input and its type");
}
END_TEST

START_TEST(a_chord_needs_no_options) {
    char *path = scratch_file("chord", "ana|2026-01-31\n");
    expect_within(render(ice_read_chord(connection, path, NULL)), "entity|date\nana|2026-01-31\n");
    free(path);
}
END_TEST

Suite *psv_suite(void) {
    Suite *suite = suite_create("psv");
    TCase *all = tcase_create("psv");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_add_test(all, facts_become_dense_output);
    tcase_add_test(all, an_undeclared_input_is_refused);
    tcase_add_test(all, a_chord_needs_no_options);
    suite_add_tcase(suite, all);
    return suite;
}
