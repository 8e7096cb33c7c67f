/* For test_flights.py: flights FLIGHTS_CSV OUT_CSV writes a summary of each carrier and origin. */
#include <stdio.h>

#include <icefold.h>

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const char *const nulls[] = {"NA", NULL};
    ice_connection *con = ice_connect(NULL);
    ice_expr *is_late = ice_gt(ice_col("arr_delay"), ice_i64(15));

    ice_table *t =
        ice_read_csv(con, argv[1], &(ice_csv_options){sizeof(ice_csv_options), .nullstr = nulls});
    t = ice_filter(t, ice_ge(ice_col("distance"), ice_i64(200)));
    t = ice_group_by(t, ICE_COLS("carrier", "origin"));
    t = ice_agg(t, ICE_LIST(ice_as("n", ice_count(NULL)),
                            ice_as("late", ice_where(ice_count(NULL), is_late)),
                            ice_as("delay", ice_mean(ice_col("dep_delay"))),
                            ice_as("spread", ice_var(ice_col("arr_delay"))),
                            ice_as("typical", ice_median(ice_col("air_time"))),
                            ice_as("planes", ice_nunique(ice_col("tailnum")))));
    ice_error *error = ice_to_csv(t, argv[2], NULL);
    int status = error != NULL;
    fputs(ice_error_text(error), stderr);
    ice_error_free(error);
    ice_disconnect(con);
    return status;
}
