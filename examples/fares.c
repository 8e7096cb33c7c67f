/* The main job: from a CSV file to an answer. Run it twice, and the second run parses nothing.
 *
 *     cc fares.c $(pkg-config --cflags --libs icefold) -o fares && ./fares trips.csv */
#include <inttypes.h>
#include <stdio.h>

#include <icefold.h>

int main(int argc, char **argv) {
    ice_connection *con = ice_connect(NULL);

    ice_table *t = ice_read_csv(con, argc > 1 ? argv[1] : "examples/trips.csv", NULL);
    t = ice_filter(t, ice_gt(ice_col("km"), ice_f64(2.5)));
    t = ice_group_by(t, ice_col("city"));
    t = ice_agg(
        t, ICE_LIST(ice_as("trips", ice_count(NULL)), ice_as("fare", ice_mean(ice_col("fare")))));
    t = ice_order_by(t, ice_desc(ice_col("fare")));
    t = ice_collect(t);

    /* A failure anywhere in the chain comes out here. */
    char *grid = NULL;
    ice_error *error = ice_format(t, 10, &grid);
    if (error) {
        fprintf(stderr, "%s\n", ice_error_text(error));
    } else {
        ice_run_stats run = {.size = sizeof run};
        ice_last_run(con, &run);
        printf("%s\n%" PRIu64 " bytes parsed, %" PRIu64 " nodes reused\n", grid, run.bytes_parsed,
               run.nodes_reused);
    }
    int status = error != NULL;
    ice_error_free(error);
    ice_free(grid);
    ice_release(t);
    ice_disconnect(con);
    return status;
}
