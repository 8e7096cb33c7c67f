/* The Parquet reader: a whole scan, and one that goes by the statistics of the first column. */
#include "fuzz.h"

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    ice_table *table =
        ice_read_parquet(fuzz_connection(), fuzz_file("input.parquet", data, size), NULL);
    if (ice_column_count(table)) {
        ice_expr *large = ice_gt(ice_col(ice_column_name(table, 0)), ice_i64(3));
        fuzz_drain(ice_filter(ice_retain(table), large));
    }
    fuzz_drain(table);
    return 0;
}
