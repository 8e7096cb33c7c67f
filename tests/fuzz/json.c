/* The reader of JSON and JSON Lines. */
#include "fuzz.h"

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    fuzz_drain(ice_read_json(fuzz_connection(), fuzz_file("input.json", data, size), NULL));
    return 0;
}
