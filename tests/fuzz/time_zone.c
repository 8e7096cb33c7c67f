/* The reader of TZif files. */
#include <stdlib.h>

#include "column/zone.h"
#include "fuzz.h"

static void check_offsets(const ice__zone *zone, int64_t time) {
    enum { TWO_DAYS = 48 * 3600 };
    if (abs(ice__zone_offset_of_instant(zone, time)) > TWO_DAYS ||
        abs(ice__zone_offset_of_wall(zone, time)) > TWO_DAYS)
        abort();
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    ice__arena arena = {0};
    const ice__zone *zone = NULL;
    (void)fuzz_file("Zone", data, size);
    setenv("TZDIR", fuzz_folder(), 1);
    ice_error *error = ice__zone_load(&arena, "Zone", &zone);
    for (int bits = 0; !error && bits < 63; bits++) {
        check_offsets(zone, (int64_t)1 << bits);
        check_offsets(zone, -((int64_t)1 << bits));
    }
    ice_error_free(error);
    ice__arena_free(&arena);
    return 0;
}
