/* The CSV reader. The input's size picks the options, so that a seed is an ordinary file. */
#include "fuzz.h"

static const char *const nulls[] = {"NA", NULL};
static const ice_column_type types[] = {{"a", "decimal(9,2)"}, {"b", "timestamp"}, {0}};
static const ice_csv_options variants[] = {
    {0},
    {0},
    {0},
    {.delimiter = ';', .decimal_separator = ',', .nullstr = nulls},
    {.header = ICE_NO, .null_padding = true, .quote = ""},
    {.types = types, .keep_empty_rows = true},
    {.encoding = "cp1252", .dateformat = "%d/%m/%Y", .skip = 1},
};

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    ice_csv_options options = variants[size % (sizeof variants / sizeof *variants)];
    options.size = sizeof options;
    fuzz_drain(ice_read_csv(fuzz_connection(), fuzz_file("input.csv", data, size), &options));
    return 0;
}
