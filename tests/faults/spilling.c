/* Scenarios in which memory is so nearly taken that each operator goes through temporary files. */
#include <stdio.h>
#include <stdlib.h>

#include "api/connection.h"
#include "sweep.h"

enum { LIMIT = 6 << 20, ROWS = 400, KEYS = 200 };

static ice_table *rows;
static void *ballast;

static void release_all(void) {
    ice_release(rows);
    ice__free(ballast);
    rows = ballast = NULL;
}

static void fill_memory(ice_connection *connection) {
    if (rows) return;
    FILE *file = fopen("long.csv", "w");
    fputs("k,x,note\n", file);
    for (int i = 0; i < ROWS; i++) fprintf(file, "%d,%d,n%0599d\n", i * 7 % KEYS, i, i);
    fclose(file);
    rows = ice_collect(ice_read_csv(connection, "long.csv", NULL));
    ballast = ice__alloc(connection->context.settings.memory, LIMIT / 2, 1);
    atexit(release_all);
}

/* Every way of arranging the rows keeps their number and their sum. */
static ice_table *totals(ice_table *t) {
    ice_expr *length = ice_max(ice_call("length", ice_col("note")));
    return ice_agg(t, ICE_LIST(ice_as("n", ice_count(NULL)), ice_as("x", ice_sum(ice_col("x"))),
                               ice_as("note", length)));
}

static ice_table *sort(ice_connection *connection) {
    (void)connection;
    return totals(
        ice_head(ice_distinct(ice_order_by(ice_retain(rows), ice_col("k")), ice_col("x")), ROWS));
}

static ice_table *group(ice_connection *connection) {
    (void)connection;
    return totals(ice_agg(ice_group_by(ice_retain(rows), ice_col("note")),
                          ice_as("x", ice_cast(ice_median(ice_col("x")), "int64"))));
}

static ice_table *join(ice_connection *connection) {
    (void)connection;
    ice_table *notes =
        ice_select(ice_retain(rows), ICE_LIST(ice_col("note"), ice_as("y", ice_col("x"))));
    return totals(ice_join(ice_retain(rows), notes, ice_col("note"), "left"));
}

#define SPILLING(name, run)                                                                        \
    {                                                                                              \
        name, fill_memory, run, "n|x|note\n400|79800|600\n",                                       \
            .options = {.memory_limit = LIMIT, .batch_rows = 64}, .spills = true                   \
    }

const scenario spilling_scenarios[] = {SPILLING("spill_sort", sort),
                                       SPILLING("spill_group", group),
                                       SPILLING("spill_join", join),
                                       {0}};
