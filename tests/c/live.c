/* Named and mutable tables, signed rows, live views and watches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "suites.h"

#define HEADER "player,points\n"
#define WAIT_MILLISECONDS 20000

static ice_connection *con;

static void set_up(void) {
    con = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
}
static void tear_down(void) { ice_disconnect(con); }

static void expect(ice_table *table, const char *rows) {
    char *text = render(table);
    sort_rows(text);
    ck_assert_str_eq(text, rows);
    free(text);
}

static void expect_error(ice_error *error, ice_status status, const char *part) {
    ck_assert_int_eq(ice_error_status(error), status);
    ck_assert_msg(strstr(ice_error_text(error), part), "%s", ice_error_text(error));
    ice_error_free(error);
}

static ice_table *csv(const char *name, const char *text) {
    char *path = scratch_file(name, text);
    ice_table *table = ice_read_csv(con, path, NULL);
    free(path);
    return table;
}

static ice_table *rows_of(const char *text) { return ice_collect(csv("rows.csv", text)); }

static ice_view *live_totals(ice_table *scores) {
    scores = ice_group_by(scores, ice_col("player"));
    return ice_live(ice_agg(scores, ice_as("points", ice_sum(ice_col("points")))));
}

static void append(const char *name, const char *text) {
    char *path = scratch_path(name);
    FILE *file = fopen(path, "a");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    free(path);
}

START_TEST(names_are_listed_replaced_and_dropped) {
    ice_release(ice_create_view(con, "b", rows_of(HEADER "a,1\n"), false));
    ice_release(ice_create_table(con, "a", rows_of(HEADER "a,2\n"), false));
    expect(ice_create_table(con, "b", ice_named_table(con, "a"), false),
           "error: there is already a table \"b\": drop it, or overwrite it\n");
    expect(ice_create_view(con, "b", ice_named_table(con, "a"), true), "player|points\na|2\n");
    char *names = NULL;
    ck_assert_ptr_null(ice_list_tables(con, &names));
    ck_assert_mem_eq(names, "a\0b\0", 5);
    ice_free(names);
    ck_assert_ptr_null(ice_drop_table(con, "a", false));
    ck_assert_ptr_null(ice_drop_table(con, "a", true));
    expect_error(ice_drop_table(con, "a", false), ICE_INVALID, "the connection has \"b\"");
    expect_error(ice_insert(con, NULL, rows_of(HEADER "a,1\n")), ICE_INVALID, "name");
    expect_error(ice_insert(con, "b", NULL), ICE_INVALID, "NULL");
    expect_error(ice_delete(NULL, "b", NULL), ICE_INVALID, "NULL");
}
END_TEST

START_TEST(signed_rows_add_negate_and_multiply) {
    ice_table *a = rows_of("k,multiplicity\nx,2\ny,-1\n"), *b = rows_of("k,v\nx,1\nx,1\ny,5\n");
    expect(ice_multiplicities(ice_retain(b)), "k|v|multiplicity\nx|1|2\ny|5|1\n");
    expect(ice_signed_union(ice_retain(a), ice_negate(ice_select(ice_retain(b), ice_col("k")))),
           "k|multiplicity\ny|-2\n");
    expect(ice_expand(ice_head(ice_retain(a), 1)), "k\nx\nx\n");
    expect(ice_signed_join(a, b, NULL), "k|v|multiplicity\nx|1|4\ny|5|-1\n");
}
END_TEST

typedef struct listener {
    ice_view *view;
    ice_watch *watch;
    int calls;
} listener;

static void hear_batch(void *context, ice_table *changes) {
    listener *self = context;
    self->calls++;
    expect(changes, "player|points|multiplicity\na|1|-1\nb|5|1\n");
    expect(ice_view_rows(self->view), "player|points\nb|5\n");
    expect_error(ice_insert(con, "scores", rows_of(HEADER "c,1\n")), ICE_INVALID, "within");
    ice_view_release(self->view);
}

START_TEST(a_batch_is_made_whole_and_reported_once) {
    ice_table *scores = ice_create_table(con, "scores", rows_of(HEADER "a,1\n"), false);
    listener heard = {live_totals(ice_retain(scores))};
    ice_view *other = live_totals(ice_retain(scores));
    ice_view_on_change(heard.view, hear_batch, &heard);
    ice_change refused[] = {{"scores", ICE_INSERT, rows_of(HEADER "b,2\n")},
                            {"scores", ICE_DELETE, rows_of(HEADER "a,1\na,1\n")}};
    expect_error(ice_apply(con, refused, 2), ICE_VALUE, "not there");
    ice_change made[] = {
        {"scores", ICE_TRUNCATE},
        {"scores", ICE_INSERT, rows_of(HEADER "b,2\nb,9\n")},
        {"scores", ICE_SIGNED, rows_of("player,points,multiplicity\nb,9,-1\nb,3,1\n")}};
    ck_assert_ptr_null(ice_apply(con, made, 3));
    ck_assert_int_eq(heard.calls, 1);
    expect(scores, "player|points\nb|2\nb|3\n");
    expect(ice_view_changes(other), "player|points|multiplicity\nb|5|1\n");
    char *text = NULL;
    ck_assert_ptr_null(ice_view_explain(other, &text));
    ck_assert_ptr_nonnull(strstr(text, "scores"));
    ice_free(text);
    ice_view_close(other);
    expect(ice_view_rows(other), "error: the view is closed\n");
    ice_view_release(other);
}
END_TEST

START_TEST(a_failed_view_fails_every_call) {
    ice_view *view = ice_live(ice_named_table(con, "t"));
    ice_watch *watch = NULL;
    ck_assert_int_eq(ice_error_status(ice_view_error(view)), ICE_INVALID);
    expect(ice_view_changes(view), "error: there is no table \"t\"\n");
    expect_error(ice_view_watch(view, NULL, &watch), ICE_INVALID, "no table");
    ice_view_release(view);
    expect(ice_view_rows(NULL), "error: the view is NULL\n");
}
END_TEST

START_TEST(a_watch_can_be_waited_for) {
    ice_view *view = live_totals(csv("waited.csv", HEADER "a,1\n"));
    ice_watch *watch = NULL;
    ck_assert_ptr_null(ice_view_watch(view, NULL, &watch));
    ice_view_release(view);
    expect(ice_watch_next(watch, WAIT_MILLISECONDS), "player|points|multiplicity\na|1|1\n");
    ck_assert_ptr_null(ice_watch_next(watch, 10));
    append("waited.csv", "a,2\n");
    expect(ice_watch_next(watch, WAIT_MILLISECONDS), "player|points|multiplicity\na|1|-1\na|3|1\n");
    ice_watch_stop(watch);
}
END_TEST

static void hear_log(void *context, ice_table *changes) {
    static const char *const reports[] = {"player|points|multiplicity\na|1|1\n",
                                          "player|points|multiplicity\nb|2|1\n",
                                          "player|points|multiplicity\na|1|-1\nb|2|-1\nc|3|1\n"};
    listener *self = context;
    expect(changes, reports[self->calls++]);
    if (self->calls == 1) append("looped.csv", "b,2\n");
    if (self->calls == 2) {
        char *fresh = scratch_file("fresh", HEADER "c,3\n"), *log = scratch_path("looped.csv");
        ck_assert_int_eq(rename(fresh, log), 0);
        free(fresh), free(log);
    }
    if (self->calls == 3) ice_watch_stop(self->watch);
}

START_TEST(a_watch_on_a_loop_follows_a_log_and_leaves_nothing_open) {
    uv_loop_t loop;
    ck_assert_int_eq(uv_loop_init(&loop), 0);
    listener heard = {live_totals(csv("looped.csv", HEADER "a,1\n"))};
    ice_watch_options options = {sizeof options, &loop, hear_log, &heard};
    ck_assert_ptr_null(ice_view_watch(heard.view, &options, &heard.watch));
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(heard.calls, 3);

    /* One that is stopped before it has reported loses no change. */
    append("looped.csv", "d,4\n");
    ck_assert_ptr_null(ice_view_watch(heard.view, &options, &heard.watch));
    ice_watch_stop(heard.watch);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    expect(ice_view_changes(heard.view), "player|points|multiplicity\nd|4|1\n");
    ice_view_release(heard.view);
}
END_TEST

Suite *live_suite(void) {
    const TTest *tests[] = {
        names_are_listed_replaced_and_dropped,
        signed_rows_add_negate_and_multiply,
        a_batch_is_made_whole_and_reported_once,
        a_failed_view_fails_every_call,
        a_watch_can_be_waited_for,
        a_watch_on_a_loop_follows_a_log_and_leaves_nothing_open,
    };
    Suite *suite = suite_create("live");
    TCase *all = tcase_create("live");
    tcase_set_timeout(all, 60);
    tcase_add_checked_fixture(all, set_up, tear_down);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) tcase_add_test(all, tests[i]);
    suite_add_tcase(suite, all);
    return suite;
}
