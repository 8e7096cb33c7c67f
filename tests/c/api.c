/* What the public header promises: ownership, sticky errors, getters, Arrow, and reuse. */
#include <stdlib.h>
#include <string.h>

#include "suites.h"

static const char trips_text[] = "city,km,fare,paid,day\n"
                                 "Oslo,1.5,10,true,1970-01-03\n"
                                 "Lima,4.0,30,false,\n"
                                 "Oslo,6.0,50,true,2026-01-31\n"
                                 "Oslo,3.0,,true,2026-02-01\n";

static ice_connection *connection;
static char *trips_path;

static void set_up(void) {
    connection = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
    trips_path = scratch_file("trips.csv", trips_text);
}

static void tear_down(void) {
    ice_disconnect(connection);
    free(trips_path);
}

static ice_table *trips(void) { return ice_read_csv(connection, trips_path, NULL); }

static ice_table *collected(ice_table *table) {
    table = ice_collect(table);
    ck_assert_msg(!ice_failed(table), "%s", ice_error_message(table));
    return table;
}

static int64_t integer_at(const ice_table *table, uint64_t row, size_t column) {
    int64_t value = 0;
    ck_assert(ice_get_i64(table, row, column, &value));
    return value;
}

/* Takes over the table. */
static int64_t only_integer(ice_table *table) {
    table = collected(table);
    ck_assert_uint_eq(ice_row_count(table), 1);
    int64_t value = integer_at(table, 0, ice_column_count(table) - 1);
    ice_release(table);
    return value;
}

static ice_table *total_fare(ice_table *table) { return ice_agg(table, ice_sum(ice_col("fare"))); }

/* Takes over the table. */
static void expect_failure(ice_table *table, ice_status status, const char *verb,
                           const char *cause) {
    const char *message = ice_error_message(table);
    ck_assert_msg(strstr(message, verb) && strstr(message, cause), "the message is: %s", message);
    ck_assert_int_eq(ice_error_status(ice_table_error(table)), status);
    ice_release(table);
}

START_TEST(a_chain_gives_its_answer) {
    ice_table *t = ice_filter(trips(), ice_gt(ice_col("km"), ice_f64(2.5)));
    t = ice_group_by(t, ice_col("city"));
    t = ice_agg(t,
                ICE_LIST(ice_as("n", ice_count(NULL)), ice_as("fare", ice_sum(ice_col("fare")))));
    t = collected(ice_order_by(t, ice_desc(ice_col("n"))));
    ck_assert_uint_eq(ice_row_count(t), 2);
    ck_assert_int_eq(integer_at(t, 0, 1), 2);
    ck_assert_int_eq(integer_at(t, 0, 2), 50);
    ck_assert_int_eq(integer_at(t, 1, 2), 30);
    ice_release(t);
}
END_TEST

START_TEST(a_fold_sees_the_previous_state) {
    ice_expr *digits =
        ice_add(ice_mul(ice_state("code"), ice_i64(10)), ice_cast(ice_col("paid"), "int64"));
    ck_assert_int_eq(only_integer(ice_fold(trips(), ice_step("code", ice_i64(0), digits))), 1011);
}
END_TEST

START_TEST(the_first_error_passes_through_later_verbs) {
    ice_table *t = ice_select(trips(), ice_col("citty"));
    t = ice_join(ice_filter(t, ice_col("other")), trips(), ice_col("city"), "inner");
    expect_failure(ice_collect(ice_head(t, 1)), ICE_INVALID, "select", "\"city\"");
}
END_TEST

START_TEST(errors_name_the_verb_and_the_column) {
    expect_failure(ice_agg(trips(), ice_mean(ice_col("city"))), ICE_TYPE, "agg", "city");
    ice_expr *step = ice_add(ice_state("x"), ice_sum(ice_col("fare")));
    expect_failure(ice_fold(trips(), ice_step("x", ice_i64(0), step)), ICE_INVALID, "fold", "fare");
    expect_failure(ice_read_csv(connection, "no/such.csv", NULL), ICE_IO, "", "no/such.csv");
}
END_TEST

START_TEST(null_arguments_are_errors) {
    expect_failure(ice_select(NULL, ice_col("km")), ICE_INVALID, "select", "NULL");
    expect_failure(ice_select(trips(), ice_add(ice_col(NULL), NULL)), ICE_INVALID, "select",
                   "NULL");
    ice_release(NULL);
    ice_expr_release(NULL);
    ice_error_free(NULL);
}
END_TEST

START_TEST(getters_refuse_nulls_other_types_and_places_out_of_range) {
    ice_table *lazy = trips(), *t = collected(ice_retain(lazy));
    int64_t untouched = -1;
    ck_assert(!ice_is_collected(lazy) && ice_is_collected(t));
    ck_assert(!ice_get_i64(lazy, 0, 2, &untouched));
    ck_assert(!ice_get_i64(t, 3, 2, &untouched));
    ck_assert(!ice_get_i64(t, 0, 0, &untouched));
    ck_assert(!ice_get_i64(t, 4, 2, &untouched));
    ck_assert(!ice_get_i64(t, 0, 5, &untouched));
    ck_assert_int_eq(untouched, -1);
    ck_assert_ptr_null(ice_column_name(t, 5));

    const char *city = NULL;
    size_t length = 0;
    double fare = 0;
    bool paid = true;
    ck_assert(ice_get_str(t, 1, 0, &city, &length) && length == 4 && memcmp(city, "Lima", 4) == 0);
    ck_assert(ice_get_f64(t, 1, 2, &fare) && fare == 30);
    ck_assert(ice_get_bool(t, 1, 3, &paid) && !paid);
    ck_assert_int_eq(integer_at(t, 0, 4), 2);
    ck_assert_str_eq(ice_column_type_name(lazy, 4), "date");
    ice_release(lazy);
    ice_release(t);
}
END_TEST

START_TEST(arrow_streams_and_tables_outlive_their_connection) {
    ice_connection *brief = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
    ice_table *t = ice_read_csv(brief, trips_path, NULL);
    ice_disconnect(brief);
    struct ArrowArrayStream stream;
    ck_assert_ptr_null(ice_to_arrow_stream(t, &stream));
    ck_assert_int_eq(only_integer(total_fare(ice_from_arrow_stream(connection, &stream))), 90);
    ck_assert(!stream.release);
}
END_TEST

START_TEST(a_retained_table_is_shared) {
    ice_table *t = trips();
    ck_assert_int_eq(only_integer(total_fare(ice_union(ice_retain(t), t, false))), 180);
}
END_TEST

/* The total by a connection of its own, and what that parsed. */
static int64_t cached_total(const char *folder, uint64_t *bytes_parsed) {
    ice_connection *fresh = ice_connect(&(ice_options){sizeof(ice_options), .cache_dir = folder});
    int64_t total = only_integer(total_fare(ice_read_csv(fresh, trips_path, NULL)));
    ice_run_stats stats = {sizeof stats};
    ice_last_run(fresh, &stats);
    ice_disconnect(fresh);
    *bytes_parsed = stats.bytes_parsed;
    return total;
}

START_TEST(an_unchanged_file_is_not_parsed_again_and_a_changed_one_is) {
    char *folder = scratch_path("cache"), *changed = strdup(trips_text);
    uint64_t parsed = 0;
    ck_assert_int_eq(cached_total(folder, &parsed), 90);
    ck_assert_uint_gt(parsed, 0);
    ck_assert_int_eq(cached_total(folder, &parsed), 90);
    ck_assert_uint_eq(parsed, 0);
    *strstr(changed, "50") = '7';
    free(scratch_file("trips.csv", changed));
    ck_assert_int_eq(cached_total(folder, &parsed), 110);
    free(folder), free(changed);
}
END_TEST

Suite *api_suite(void) {
    const TTest *tests[] = {
        a_chain_gives_its_answer,
        a_fold_sees_the_previous_state,
        the_first_error_passes_through_later_verbs,
        errors_name_the_verb_and_the_column,
        null_arguments_are_errors,
        getters_refuse_nulls_other_types_and_places_out_of_range,
        arrow_streams_and_tables_outlive_their_connection,
        a_retained_table_is_shared,
        an_unchanged_file_is_not_parsed_again_and_a_changed_one_is,
    };
    Suite *suite = suite_create("api");
    TCase *all = tcase_create("api");
    tcase_set_timeout(all, 60);
    tcase_add_checked_fixture(all, set_up, tear_down);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) tcase_add_test(all, tests[i]);
    suite_add_tcase(suite, all);
    return suite;
}
