/* Scenarios for mutable tables and live views: a change that fails leaves them as they were. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "sweep.h"

#define HEADER "player,points\n"
#define LONG "a name that is too long to be inline"

static void put(const char *name, const char *text) { free(scratch_file(name, text)); }

static void put_inputs(ice_connection *connection) {
    (void)connection;
    if (access("grown", F_OK) == 0) return;
    put("grown", HEADER "a,1\n" LONG ",2\na,3\nb,4\n");
    put("rotated", HEADER "a,0.5\n");
    put("scores.csv", HEADER "a,1\n" LONG ",2\na,3\n");
    put("more.csv", HEADER "b,4\n" LONG ",5\n");
    put("gone.csv", HEADER "a,1\n" LONG ",2\n");
}

static ice_table *totals(ice_table *scores) {
    return ice_agg(ice_group_by(scores, ice_col("player")),
                   ice_as("points", ice_sum(ice_col("points"))));
}

/* What the latest run left, if its batch failed. */
static ice_view *refusing_view;

static void expect_first_totals(ice_table *table) {
    char *text = render(table);
    sort_rows(text);
    ck_assert_str_eq(text, "player|points\n" LONG "|2\na|4\n");
    free(text);
}

static void check_unchanged(ice_connection *connection) {
    if (!refusing_view) return;
    expect_first_totals(totals(ice_named_table(connection, "scores")));
    expect_first_totals(ice_view_rows(refusing_view));
    ck_assert_ptr_null(
        ice_delete(connection, "scores", ice_read_csv(connection, "scores.csv", NULL)));
    ice_view_release(refusing_view);
    refusing_view = NULL;
}

static ice_table *change_a_table(ice_connection *connection) {
    ice_table *scores = ice_read_csv(connection, "scores.csv", NULL);
    ice_view *view = ice_live(totals(ice_create_table(connection, "scores", scores, true)));
    if (!ice_view_error(view)) {
        ice_change batch[] = {{"scores", ICE_INSERT, ice_read_csv(connection, "more.csv", NULL)},
                              {"scores", ICE_DELETE, ice_read_csv(connection, "gone.csv", NULL)}};
        ice_error *error = ice_apply(connection, batch, 2);
        if (error) refusing_view = view;
        if (error) return failed_with(error);
    }
    ice_table *changes = ice_view_changes(view);
    ice_view_release(view);
    return changes;
}

/* These two calls are never made to fail. */
static void make_log(const char *file) {
    (void)unlink("log.csv");
    if (linkat(AT_FDCWD, file, AT_FDCWD, "log.csv", 0) != 0) abort();
}

/* A look at the files that fails is made good by the next. */
static ice_table *follow_a_log(ice_connection *connection) {
    make_log("scores.csv");
    ice_view *view = ice_live(totals(ice_read_csv(connection, "log.csv", NULL)));
    for (size_t i = 0; i < 2; i++) {
        make_log(i ? "rotated" : "grown");
        ice_release(ice_view_rows(view));
    }
    ice_table *changes = ice_view_changes(view);
    ice_view_release(view);
    return changes;
}

const scenario live_scenarios[] = {
    {"change_a_table", put_inputs, change_a_table,
     "player|points|multiplicity\na|3|1\nb|4|1\n" LONG "|5|1\n", check_unchanged,
     .options = {.batch_rows = 1}},
    {"follow_a_log", put_inputs, follow_a_log, "player|points|multiplicity\na|0.5|1\n"},
    {0},
};
