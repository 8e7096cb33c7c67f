/* A window and a fold: each rider's smoothed fare over the last 30 days, read cell by cell. */
#include <stdio.h>

#include <icefold.h>

int main(int argc, char **argv) {
    ice_connection *con = ice_connect(NULL);
    ice_expr *smoothed = ice_add(ice_mul(ice_col("fare"), ice_f64(0.25)),
                                 ice_mul(ice_state("usual"), ice_f64(0.75)));

    ice_table *t = ice_read_csv(con, argc > 1 ? argv[1] : "examples/trips.csv", NULL);
    t = ice_window(t, ice_col("started"), ice_interval(30, "days"), "2026-12-31");
    t = ice_filter(t, ice_notnull(ice_col("fare")));
    t = ice_order_by(ice_group_by(t, ice_col("rider")), ice_col("started"));
    t = ice_fold(t, ice_step("usual", ice_col("fare"), smoothed));
    t = ice_collect(ice_order_by(t, ice_col("rider")));

    int status = ice_failed(t);
    if (status) fprintf(stderr, "%s\n", ice_error_message(t));
    for (uint64_t row = 0; row < ice_row_count(t); row++) {
        const char *rider = NULL;
        size_t length = 0;
        double usual = 0;
        if (ice_get_str(t, row, 0, &rider, &length) && ice_get_f64(t, row, 1, &usual))
            printf("%.*s usually pays %.2f\n", (int)length, rider, usual);
    }
    ice_release(t);
    ice_disconnect(con);
    return status;
}
