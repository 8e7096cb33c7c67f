/* The readers of PSV facts and chords. The input's size picks the type of the values. */
#include "fuzz.h"

static const char *const types[] = {
    "int64",
    "float64",
    "string",
    "boolean",
    "timestamp",
    "array<array<string>>",
    "struct<a: int64, b: string, c: array<struct<at: timestamp>>>",
};

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    const char *path = fuzz_file("input.psv", data, size);
    ice_psv_options options = {sizeof options, "x", types[size % (sizeof types / sizeof *types)]};
    fuzz_drain(ice_read_psv(fuzz_connection(), path, &options));
    fuzz_drain(ice_read_chord(fuzz_connection(), path, NULL));
    return 0;
}
