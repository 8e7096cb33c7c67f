/* What the header lets threads share. CI runs these under ThreadSanitizer too. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suites.h"

enum { THREADS = 4, ROUNDS = 6, ROWS = 3000, KEYS = 700 };

static ice_connection *connection;
static ice_table *lazy, *held;
static ice_expr *shared_total;

/* The last row makes floats of `x`, so threads race to replace the source and to check again. */
static char *write_rows(void) {
    char *path = scratch_path("shared.csv");
    FILE *file = fopen(path, "w");
    fputs("k,x,name\n", file);
    for (int i = 0; i < ROWS; i++)
        fprintf(file, "%d,%d%s,a name too long to be inline %d\n", i % KEYS, i,
                i + 1 < ROWS ? "" : ".0", i % 9);
    fclose(file);
    return path;
}

static void set_up(void) {
    char *path = write_rows(), *cache = scratch_path("shared cache");
    remove_tree(cache);
    connection = ice_connect(
        &(ice_options){sizeof(ice_options), .threads = 3, .cache_dir = cache, .batch_rows = 8});
    held = ice_collect(ice_read_csv(connection, path, NULL));
    lazy = ice_read_csv(connection, path, NULL);
    shared_total = ice_sum(ice_col("x"));
    free(path), free(cache);
}

static void tear_down(void) {
    ice_expr_release(shared_total);
    ice_release(lazy), ice_release(held);
    ice_disconnect(connection);
}

/* Runs `work` on several threads at once, and checks that each gives NULL. */
static void run_together(void *(*work)(void *index)) {
    pthread_t threads[THREADS];
    size_t indexes[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        indexes[i] = i;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &indexes[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        void *complaint = NULL;
        pthread_join(threads[i], &complaint);
        ck_assert_msg(!complaint, "thread %zu: %s", i, (char *)complaint);
    }
}

/* Each of these keeps the sum of `x`. */
static ice_table *rearranged(ice_table *t, size_t way) {
    switch (way % ROUNDS) {
    case 0:
        return ice_agg(ice_group_by(t, ice_col("k")), ice_as("x", ice_expr_retain(shared_total)));
    case 1: return ice_order_by(t, ICE_COLS("name", "k"));
    case 2:
        return ice_join(t, ice_distinct(ice_select(ice_retain(held), ice_col("k")), NULL),
                        ice_col("k"), "inner");
    case 3:
        return ice_filter(ice_mutate(ice_group_by(t, ice_col("k")), ice_as("n", ice_count(NULL))),
                          ice_gt(ice_col("n"), ice_i64(0)));
    case 4:
        return ice_fold(ice_order_by(ice_group_by(t, ice_col("k")), ice_col("name")),
                        ice_step("x", ice_i64(0), ice_add(ice_state("x"), ice_col("x"))));
    default:
        return ice_filter(
            t, ice_call("re_search", ICE_LIST(ice_col("name"), ice_str("(name).*\\d$"))));
    }
}

static void *query_shared_tables(void *index) {
    for (size_t round = 0; round < 2 * ROUNDS; round++) {
        ice_table *t =
            rearranged(ice_retain(round < ROUNDS ? lazy : held), *(size_t *)index / 2 + round);
        char *total = render(ice_agg(t, ice_as("total", ice_expr_retain(shared_total))));
        if (strcmp(total, "total\n4498500.0\n") != 0) return total;
        free(total);
        ice_run_stats stats = {sizeof stats};
        ice_last_run(connection, &stats);
        if (strcmp(ice_column_name(lazy, 1), "x") != 0) return "the schema changed";
    }
    return NULL;
}

START_TEST(threads_share_a_connection_tables_and_expressions) { run_together(query_shared_tables); }
END_TEST

static void *read_and_release_arrays(void *index) {
    struct ArrowArrayStream stream;
    if (ice_to_arrow_stream(ice_retain(*(size_t *)index % 2 ? lazy : held), &stream))
        return "no stream";
    int64_t rows = 0;
    for (struct ArrowArray array; stream.get_next(&stream, &array) == 0 && array.release;) {
        rows += array.length;
        array.release(&array);
    }
    stream.release(&stream);
    return rows == ROWS ? NULL : "rows are missing";
}

START_TEST(threads_export_one_table) { run_together(read_and_release_arrays); }
END_TEST

static atomic_int running;

static void *run_until_cancelled(void *index) {
    if (!*(size_t *)index) {
        while (running) ice_cancel(connection), sched_yield();
        return NULL;
    }
    ice_table *t = ice_retain(held);
    for (int i = 0; i < 3; i++)
        t = ice_select(
            ice_join(t, ice_select(ice_retain(held), ice_as("y", ice_col("x"))), NULL, "cross"),
            ice_as("x", ice_add(ice_col("x"), ice_col("y"))));
    t = ice_collect(ice_agg(t, ice_expr_retain(shared_total)));
    bool cancelled = ice_error_status(ice_table_error(t)) == ICE_CANCELLED;
    ice_release(t);
    running--;
    return cancelled ? NULL : "the query was not cancelled";
}

START_TEST(one_thread_cancels_the_others) {
    running = THREADS - 1;
    run_together(run_until_cancelled);
    ck_assert_ptr_null(query_shared_tables(&(size_t){0}));
}
END_TEST

Suite *threads_suite(void) {
    Suite *suite = suite_create("threads");
    TCase *all = tcase_create("threads");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_set_timeout(all, 120);
    tcase_add_test(all, threads_share_a_connection_tables_and_expressions);
    tcase_add_test(all, threads_export_one_table);
    tcase_add_test(all, one_thread_cancels_the_others);
    suite_add_tcase(suite, all);
    return suite;
}
