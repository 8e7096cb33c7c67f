/* What a host program plugs in: its functions, its event loop, and its display of progress. */
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "suites.h"

static ice_table *numbers(ice_connection *con) {
    char *path = scratch_file("numbers.csv", "n,s\n1,<a>\n,b\n3,&\n");
    ice_table *table = ice_read_csv(con, path, NULL);
    free(path);
    return table;
}

static void expect(ice_table *table, const char *rows) {
    char *text = render(table);
    ck_assert_str_eq(text, rows);
    free(text);
}

static ice_error *halve(void *context, ice_function_call *call) {
    (void)context;
    const int64_t *given = call->arguments.children[0]->buffers[1];
    for (size_t row = 0; row < call->rows; row++) {
        if (given[row] < 0) return ice_error_new(ICE_VALUE, "no negative numbers");
        ((double *)call->values)[row] = (double)given[row] / 2;
    }
    return NULL;
}

static void count_release(void *releases) { ++*(int *)releases; }

static ice_table *halved(ice_table *table, const char *version, int *releases) {
    ice_function *function = NULL;
    ice_function_options options = {sizeof options,
                                    "halve",
                                    version,
                                    (const char *[]){"int64", NULL},
                                    "float64",
                                    .compute = halve,
                                    .context = releases,
                                    .release = count_release};
    ck_assert_ptr_null(ice_function_create(&options, &function));
    table = ice_select(table, ice_call_function(function, ice_col("n")));
    ice_function_release(function);
    return table;
}

START_TEST(a_function_runs_fails_and_is_released) {
    ice_connection *con = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
    int releases = 0;
    ice_table *table = halved(numbers(con), NULL, &releases);
    ck_assert_int_eq(releases, 0);
    expect(table, "halve(n)\n0.5\nnull\n1.5\n");
    table = ice_mutate(numbers(con), ice_as("n", ice_i64(-1)));
    expect(halved(table, "1", &releases), "error: halve: no negative numbers\n");
    ice_function *function = NULL;
    ice_function_options wrong = {sizeof wrong,
                                  "f",
                                  .result_type = "nonsense",
                                  .compute = halve,
                                  .context = &releases,
                                  .release = count_release};
    ice_error *error = ice_function_create(&wrong, &function);
    ck_assert_ptr_nonnull(strstr(ice_error_text(error), "nonsense"));
    ck_assert_int_eq(releases, 3);
    ice_error_free(error);
    ice_disconnect(con);
}
END_TEST

START_TEST(a_functions_version_is_in_the_node_hash) {
    ice_connection *con = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
    const char *versions[] = {"1", "1", "2"};
    char *hashes[3];
    for (size_t i = 0; i < 3; i++) {
        int releases = 0;
        ice_table *table = halved(numbers(con), versions[i], &releases);
        ck_assert_ptr_null(ice_node_hash(table, &hashes[i]));
        ice_release(table);
    }
    ck_assert_str_eq(hashes[0], hashes[1]);
    ck_assert_str_ne(hashes[0], hashes[2]);
    for (size_t i = 0; i < 3; i++) ice_free(hashes[i]);
    ice_disconnect(con);
}
END_TEST

typedef struct host {
    ice_connection *con;
    uv_async_t nudge;
    int reports, endings;
    ice_status status;
} host;

static void note_progress(void *context, const ice_progress *progress) {
    host *self = context;
    ck_assert(progress->seconds > 0 && progress->fraction >= 0 && progress->fraction <= 1);
    self->endings += progress->has_ended;
    if (!self->reports++) uv_async_send(&self->nudge);
}

static void cancel_from_loop(uv_async_t *nudge) {
    ice_cancel(((host *)nudge->data)->con);
    uv_close((uv_handle_t *)nudge, NULL);
}

static void note_result(void *context, ice_table *table) {
    ((host *)context)->status = ice_error_status(ice_table_error(table));
    ice_release(table);
}

static ice_table *million(ice_connection *con, const char *name) {
    ice_expr *all = ice_call("unnest", ice_call("range", ICE_LIST(ice_i64(0), ice_i64(1000000))));
    return ice_select(ice_head(numbers(con), 1), ice_as(name, all));
}

/* The query would never end, had the loop not been free to cancel it. */
START_TEST(a_collect_reports_progress_and_leaves_its_loop_free) {
    host self = {.nudge = {.data = &self}};
    self.con = ice_connect(&(ice_options){sizeof(ice_options), .threads = 1, .no_cache = true,
                                          .progress = note_progress, .progress_context = &self});
    uv_loop_t loop;
    ck_assert(uv_loop_init(&loop) == 0 && uv_async_init(&loop, &self.nudge, cancel_from_loop) == 0);
    ice_table *pairs = ice_join(million(self.con, "a"), million(self.con, "b"), NULL, "cross");
    pairs = ice_agg(pairs, ice_max(ice_call("xor", ICE_COLS("a", "b"))));
    ck_assert_ptr_null(ice_collect_async(pairs, &loop, note_result, &self));
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    ck_assert_int_eq(self.status, ICE_CANCELLED);
    ck_assert_int_eq(self.endings, 1);
    ice_disconnect(self.con);
}
END_TEST

START_TEST(html_is_escaped) {
    ice_connection *con = ice_connect(&(ice_options){sizeof(ice_options), .no_cache = true});
    ice_table *table = numbers(con);
    char *html = NULL;
    ice_error *error = ice_format_html(table, 10, &html);
    ck_assert_int_eq(ice_error_status(error), ICE_INVALID);
    ice_error_free(error);
    ck_assert_ptr_null(ice_format_html(table = ice_collect(table), 10, &html));
    ck_assert(strstr(html, ">&#60;a&#62;<") && strstr(html, ">&#38;<") && !strstr(html, "<a>"));
    ice_free(html);
    ice_release(table);
    ice_disconnect(con);
}
END_TEST

Suite *hosting_suite(void) {
    Suite *suite = suite_create("hosting");
    TCase *all = tcase_create("hosting");
    tcase_set_timeout(all, 60);
    tcase_add_test(all, a_function_runs_fails_and_is_released);
    tcase_add_test(all, a_functions_version_is_in_the_node_hash);
    tcase_add_test(all, a_collect_reports_progress_and_leaves_its_loop_free);
    tcase_add_test(all, html_is_escaped);
    suite_add_tcase(suite, all);
    return suite;
}
