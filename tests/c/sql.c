/* The C functions of SQL. What queries mean is tested from Python. */
#include <stdlib.h>
#include <string.h>

#include "suites.h"

static ice_connection *connection;

static void set_up(void) {
    connection = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
}

static void tear_down(void) { ice_disconnect(connection); }

static ice_table *trips(void) {
    return ice_sql(connection, "FROM (VALUES ('Oslo', 2), ('Rome', 3), ('Oslo', 5)) t(City, km)",
                   NULL);
}

static void expect(ice_table *table, const char *expected) {
    char *text = render(table);
    ck_assert_str_eq(text, expected);
    free(text);
}

START_TEST(parameters_are_values_and_tables) {
    ice_table *rows = trips();
    ice_expr *parameters = ICE_LIST(ice_option("city", ice_str("Oslo")), ice_i64(2),
                                    ice_as("trips", ice_rows_of(rows)), ice_str("'); --"));
    ice_release(rows);
    expect(ice_sql(connection, "SELECT km, $2 AS note FROM Trips WHERE city = $city AND km > $1",
                   parameters),
           "km|note\n5|'); --\n");
    expect(ice_sql(connection, "SELECT ? + 1 AS n", ice_i64(1)), "n\n2\n");
}
END_TEST

START_TEST(a_chain_keeps_its_aliases) {
    ice_table *far = ice_filter(ice_alias(trips(), "trips"), ice_gt(ice_col("km"), ice_i64(2)));
    expect(ice_table_sql(ice_alias(far, "far"), "SELECT count(*) AS n FROM trips, far", NULL),
           "n\n6\n");
}
END_TEST

START_TEST(text_is_an_expression_for_any_verb) {
    ice_table *t = ice_filter(trips(), ice_sql_expr("KM > ? AND city LIKE '%o%'", ice_f64(1.5)));
    t = ice_mutate(t, ice_sql_expr("row_number() OVER (ORDER BY km DESC) AS place", NULL));
    t = ice_group_by(t, ice_sql_expr("upper(city) AS city", NULL));
    t = ice_agg(t, ice_sql_expr("sum(km) * 2 AS km, min(place) AS best, count(*)", NULL));
    expect(ice_order_by(t, ice_desc(ice_sql_expr("-km", NULL))),
           "city|km|best|count_star()\nROME|6|2|1\nOSLO|14|1|2\n");

    ice_expr *on = ice_sql_expr("a.km + 1 = b.km", NULL);
    t = ice_join(ice_alias(trips(), "a"), ice_alias(trips(), "b"), on, "inner");
    expect(t, "City|km|City_right|km_right\nOslo|2|Rome|3\n");
}
END_TEST

START_TEST(errors_have_their_place) {
    expect(ice_select(trips(), ice_sql_expr("km + fare", NULL)),
           "error: select: line 1, column 6: there is no column \"fare\"; the nearest names are "
           "\"City\", \"km\"\n");
    expect(ice_select(trips(), ice_sql_expr("km FROM secrets", NULL)),
           "error: select: sql: the text must be expressions between commas, and nothing else\n");
    expect(ice_sql(connection, NULL, ice_i64(1)), "error: sql: the text is NULL\n");
    expect(ice_table_sql(NULL, "SELECT 1", ice_i64(1)), "error: sql: the table is NULL\n");
    expect(ice_alias(trips(), NULL), "error: alias: the name is NULL\n");
    expect(ice_sql(connection, "SELECT '\xFF'", NULL), "error: sql: a text literal is not UTF-8\n");
}
END_TEST

Suite *sql_suite(void) {
    Suite *suite = suite_create("sql");
    TCase *all = tcase_create("sql");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_add_test(all, parameters_are_values_and_tables);
    tcase_add_test(all, a_chain_keeps_its_aliases);
    tcase_add_test(all, text_is_an_expression_for_any_verb);
    tcase_add_test(all, errors_have_their_place);
    suite_add_tcase(suite, all);
    return suite;
}
